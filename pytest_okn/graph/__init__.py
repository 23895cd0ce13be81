"""Graphs: where they are, how to ask them within bounds, and facts about them."""
