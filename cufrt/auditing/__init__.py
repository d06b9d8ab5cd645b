"""Turns the ledger and the decisions into findings."""
