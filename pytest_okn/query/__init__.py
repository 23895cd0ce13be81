"""One tree for a SPARQL query: read it, search it, edit it and print it."""
