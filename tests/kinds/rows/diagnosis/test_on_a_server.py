"""One miss for each sort of probe, on a real Oxigraph server whose default graph is empty."""

import contextlib

import pytest

from support.bookshop import FICTION
from support.bookshop import FROM_YORK
from support.bookshop import Bookshop
from support.bookshop import claimed
from support.bookshop import edited
from support.bookshop import in_named_graphs
from support.proto_okn import oxigraph_with


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "shop.trig").write_text(in_named_graphs())
    with (
        oxigraph_with(folder / "shop.trig") as url,
        contextlib.closing(Bookshop(folder, endpoint=url)) as shop,
    ):
        yield shop


@pytest.mark.parametrize(
    ("key", "old", "new", "expected"),
    [
        (FICTION, "Of*", "Of+", ("hierarchy", "rdfs:subClassOf+", "rdfs:subClassOf*")),
        (FROM_YORK, ":livesIn", ":basedIn", ("absent-term", ":basedIn", ":livesIn")),
        (FROM_YORK, ":york", ":york ; a :Person", ("dead-pattern",)),
        (FROM_YORK, ":livesIn :york", ":year ?year", ("dead-pattern",)),
    ],
)
def test_the_few_probes_of_an_endpoint_find_the_mistake(served, key, old, new, expected):
    grade = served.grade_query(key, edited(key, old, new))
    assert (claimed(grade)[0], grade.notes) == (expected, [])


def test_a_thing_that_a_total_leaves_out_is_told_with_the_graph_that_lacks_it(served):
    key = "SELECT (COUNT(?b) AS ?n) { ?b :year ?y }"
    grade = served.grade_query(key, "SELECT (COUNT(?b) AS ?n) { GRAPH :g0 { ?b :pages ?p } }")
    assert "GRAPH :g0 { ?b :pages ?p }" in grade.diagnoses[0].evidence
