"""Finds flang, reads its IR into facts, applies decisions, and builds programs."""
