"""Translates a PTX module into C that uses the interface in `prelude/image.h`."""
