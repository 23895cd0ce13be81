"""Graders: pure functions of a key and an answer."""
