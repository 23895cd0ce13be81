"""Records whose answer is a table."""
