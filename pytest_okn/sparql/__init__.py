"""One interface to SPARQL, remote or embedded."""
