"""The closed-world oracle: whether a reply's terms exist, and mean what was asked."""
