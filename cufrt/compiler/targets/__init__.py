"""What device code is compiled for: the simulated device, or an NVIDIA GPU."""
