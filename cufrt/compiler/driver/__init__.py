"""Parses a command line, and compiles and links its inputs."""
