"""`cufrt bench`, and the harness that the comparisons in `benchmarks/` share."""
