"""Explaining a miss from the trace, the two tables, the data and the two queries."""
