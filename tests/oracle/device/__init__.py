"""CUDA Fortran constructs that the scenarios share, each with its plain equivalent."""
