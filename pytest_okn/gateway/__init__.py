"""The agent's only door to the graphs."""
