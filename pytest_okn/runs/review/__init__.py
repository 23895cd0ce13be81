"""What other models make of a piece of prose: the extractor's objects and the judge's scores."""
