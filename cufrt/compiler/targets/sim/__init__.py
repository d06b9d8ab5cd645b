"""Compiles device code for the simulated device."""
