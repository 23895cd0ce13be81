import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Term
from pytest_okn.core.table import format_term
from pytest_okn.core.table import parse_term
from pytest_okn.graph.connect import as_run
from pytest_okn.graph.endpoint import Endpoint
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import Prober
from pytest_okn.records.graph_specs import SparqlSpec
from support.project import EXPAND
from support.seeded import seeded
from support.sparql_server import SparqlServer

TEXT = st.text() | st.sampled_from(["01", "1.0", "1e3", "true", "UNDEF", '"^^<a>', "<a>"])
DATATYPES = st.sampled_from([None, *(XSD + name for name in ("integer", "decimal", "boolean"))])


@seeded
@given(
    st.none()
    | st.builds(Term, st.sampled_from(["iri", "bnode"]), TEXT, st.none(), st.none())
    | st.builds(Term, st.just("literal"), TEXT, DATATYPES, st.none())
    | st.builds(Term, st.just("literal"), TEXT, st.none(), st.just("en-GB"))
)
def test_a_term_survives_being_stored(term):
    assert parse_term(format_term(term)) == term


def test_a_key_is_saved_sorted_with_one_row_on_each_line(tmp_path):
    with SparqlServer() as server:
        key = Key.fetch(f"{EXPAND} ORDER BY DESC(?name)", Prober(Endpoint(server.url)))
    key.save(tmp_path / "key.json")
    assert '  ["\\"Ada\\""],\n  ["\\"Bo\\""],\n' in (tmp_path / "key.json").read_text()
    assert Key.load(tmp_path / "key.json").table == key.table


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT * WHERE {}", "SELECT *  FROM <x:g> WHERE {}"),
        ("SELECT ?graph { } # FROM", "SELECT ?graph  FROM <x:g> { } # FROM"),
        ("SELECT (EXISTS {} AS ?x) {}", "SELECT (EXISTS {} AS ?x)  FROM <x:g> {}"),
        ("SELECT * { GRAPH ?g {} }", "SELECT * { GRAPH ?g {} }"),
        ("SELECT * FROM <h> {}", "SELECT * FROM <h> {}"),
    ],
)
def test_scoping(query, expected):
    assert as_run(query, ["g"], SparqlSpec(graph_prefix="x:", scope_by_tags=True)) == expected
