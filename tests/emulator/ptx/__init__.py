"""Parses PTX text into the classes of `syntax`, without interpreting instructions."""
