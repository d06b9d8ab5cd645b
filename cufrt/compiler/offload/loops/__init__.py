"""Outlines parallel loops as kernels, which run in parallel wherever that is proven correct."""
