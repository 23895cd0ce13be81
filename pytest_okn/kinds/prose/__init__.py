"""Records whose answer is prose, and the typed relation checks that grade them."""
