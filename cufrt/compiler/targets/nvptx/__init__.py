"""Compiles device code to PTX."""
