"""Scenarios for kernel loops, which must affect host variables as the serial loop does."""
