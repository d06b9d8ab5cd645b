"""Reads the ledger: the memory-mapped capture file in which the core writes its records."""
