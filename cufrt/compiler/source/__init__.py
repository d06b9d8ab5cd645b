"""A Fortran source as statements, the rewrites of its dialect, and the modules that cufrt ships."""
