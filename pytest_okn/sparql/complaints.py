"""How engines word a query's own trouble, often under a status that otherwise means an outage."""

import re

CUT_OFF = "!!!!>>#"  # what QLever appends to a result that failed on the way

TOO_HEAVY = re.compile(
    r"Operation timed out|Tried to allocate|Read-only file system"  # QLever
    r"|Transaction timed out|estimated execution time|ANYTIME timeout"  # Virtuoso
    r"|Query timed out"  # Fuseki
    r"|Query evaluation took too long"  # RDF4J and GraphDB
    r"|concurrent\.TimeoutException|QueryTimeoutException"  # Blazegraph
    r"|memory limit",
    re.IGNORECASE,
)
MALFORMED = re.compile(r"Invalid SPARQL|SPARQL compiler|MalformedQueryException", re.IGNORECASE)
