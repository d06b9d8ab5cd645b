"""Writes reports for the terminal, as JSON and as HTML."""
