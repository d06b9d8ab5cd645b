"""The Python API of the runtime: descriptors, arrays, the probe and launches."""
