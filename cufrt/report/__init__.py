"""The report's data model, and the merging, comparison and gating of reports."""
