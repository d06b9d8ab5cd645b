"""Workarounds for what flang 22 lowers incorrectly, one file for each kind of bug."""
