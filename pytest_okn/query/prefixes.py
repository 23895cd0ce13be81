"""Writing IRIs as prefixed names, and reading them back."""

import functools
import re
from collections.abc import Mapping

from pytest_okn.core.table import XSD
from pytest_okn.query.nodes import RDF
from pytest_okn.query.nodes import RDFS
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node

BASIC = {"rdf": RDF, "rdfs": RDFS, "xsd": XSD}


@functools.cache
def standard_prefixes() -> dict[str, str]:
    """Return the usual prefixes of the W3C's and other standard vocabularies, from rdflib."""
    import rdflib  # slow to import

    return {prefix: str(namespace) for prefix, namespace in rdflib.Graph().namespaces()}


class Prefixes:
    """Writes nodes with prefixed names. Where several namespaces fit, the longest is used."""

    local_name = re.compile(r"\w[\w-]*(?:\.[\w-]+)?", re.ASCII)  # what every engine reads alike

    def __init__(self, namespaces: Mapping[str, str]) -> None:
        self._longest_first = sorted(namespaces.items(), key=lambda each: -len(each[1]))

    def write(self, node: Node) -> str:
        """Return the node's SPARQL on one line, with each IRI as short as the prefixes allow."""
        if not isinstance(node, Iri) or node.is_prefixed:
            return node.sparql(self.write)
        for prefix, namespace in self._longest_first:
            if node.value.startswith(namespace):
                local = node.value[len(namespace) :]
                if self.local_name.fullmatch(local):
                    return f"{prefix}:{local}"
        return str(node)
