"""Reasons to doubt a question or its key, found when an answer misses."""
