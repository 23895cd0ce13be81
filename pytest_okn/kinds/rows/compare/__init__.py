"""Comparing an answer with a key: pure functions of the two tables."""
