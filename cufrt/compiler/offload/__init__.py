"""Turns device code into something that the simulated device or a GPU can run."""
