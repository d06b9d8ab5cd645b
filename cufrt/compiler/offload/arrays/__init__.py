"""Turns host statements on device arrays into calls of the core's built-in kernels."""
