"""The W3C's SPARQL syntax tests. OKN_RDF_TESTS names a checkout of w3c/rdf-tests."""

import os
from pathlib import Path
from urllib.parse import unquote
from urllib.parse import urlsplit

import pyoxigraph
import pytest

from pytest_okn.query.lexer import form_of
from pytest_okn.query.tree import parse

CHECKOUT = os.environ.get("OKN_RDF_TESTS")
VALID_QUERIES = """
PREFIX mf: <http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#>
PREFIX qt: <http://www.w3.org/2001/sw/DataAccess/tests/test-query#>
SELECT DISTINCT ?file {
  { ?test a ?kind ; mf:action ?file FILTER(CONTAINS(STR(?kind), "#PositiveSyntaxTest")) }
  UNION { ?test a mf:QueryEvaluationTest ; mf:action/qt:query ?file }
}"""


def valid_queries(folder):
    store = pyoxigraph.Store()
    for manifest in folder.rglob("manifest.ttl"):
        store.load(path=manifest, base_iri=manifest.as_uri())
    paths = (Path(unquote(urlsplit(row["file"].value).path)) for row in store.query(VALID_QUERIES))
    texts = {str(path): path.read_text(encoding="utf-8") for path in paths}
    return {name: text for name, text in texts.items() if form_of(text) in ("SELECT", "ASK")}


@pytest.mark.skipif(not CHECKOUT, reason="OKN_RDF_TESTS does not name a checkout of w3c/rdf-tests")
@pytest.mark.parametrize("version", ["sparql10", "sparql11", "sparql12"])
def test_every_valid_select_and_ask_is_read_whole(version):
    queries = valid_queries(Path(CHECKOUT, "sparql", version).resolve())
    assert len(queries) > 100
    assert [name for name, text in queries.items() if parse(text).unread] == []
