"""Generates Fortran types, expressions and statements, independent of launches."""
