"""``pytest-okn draft``: records and controls, written from a graph alone."""
