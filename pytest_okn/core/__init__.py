"""The shared nouns."""
