"""Records whose answer is RDF, and the closed-world oracle that grades them."""
