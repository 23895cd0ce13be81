"""The lenient score, with each key's labels, rivals and ties fetched from a small graph."""

import pytest

from pytest_okn.core.table import Answer
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.store import LocalStore
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.scoring import set_f1

EX = "http://example.org/"
GRAPH = f"""\
@prefix : <{EX}> .
:ada a :Person; :name "Ada"; :age 41; :city "Paris"; :boss :bo; :team :red; :title "Dr" .
:bo a :Person; :name "Bo"; :age 52; :city "Paris"; :team :red; :firstName "Bob" .
:cy a :Person; :name "Cy"; :age 41; :city "Rome"; :boss :bo; :team :blue; :team_name "Blues" .
:di a :Person; :name "Di"; :age 41; :city "Oslo"; :boss :cy; :team :blue .
:ed a :Person; :name "Ed"; :age 30; :city "Oslo"; :boss :di; :team :blue .
:flo a :Person; :name "Sam"; :age 25; :boss :ed .
:gil a :Person; :name "Sam"@en; :age 24; :boss :flo .
<{EX}staff/3> a :Person; :name "Hal"; :age 20 .
:red a :Team; :teamName "Reds" .
:blue a :Team; :teamName "Ada" .
:rome a :City; :label "Rom"@de, "Rom"@sv, "Rome"@en .
:milan a :City; :label "Milan"@en .
:book a :Book; :title "Owls" .
:owl :name "Owl"; :eats :vole . :fox :name "Fox"; :eats :vole . :vole :name "Vole" .
:gull :uses :b1; :captain :kim . :tern :captain :lou .
:b1 a :Berth, :Root; :Root.name "East"; :on :p1; :Root.aliasName "E1" .
:b2 a :Berth, :Root; :Root.name "West" . :b3 a :Berth, :Root; :Root.name "West" .
:p1 a :Pier, :Root; :Root.name "East" . :c1 a :Crane, :Root; :Root.name "Lift" .
:kim a :Officer, :Sailor, :Root . :lou a :Cadet, :Sailor, :Root . :max a :Sailor, :Root .
"""
BOSS = "SELECT ?x { :ada :boss ?x }"
BOSS_NAME = "SELECT ?x { :ada :boss/:name ?x }"
REDS = "SELECT ?x { ?x :team :red }"
IN_TEAMS = "SELECT ?x { [] :team []; :name ?x }"
COUNT = "SELECT (COUNT(*) AS ?n) { ?x :team :blue }"
OLDEST = "SELECT ?x { [] :name ?x; :age ?age } ORDER BY DESC(?age)"
CITIES = "SELECT ?x { [] :city ?x; :age ?age } ORDER BY DESC(?age) LIMIT 2"
SECOND = (
    "SELECT ?x { { SELECT ?p { ?p :age ?a; :boss [] } ORDER BY DESC(?a) LIMIT 1 } ?p :name ?x }"
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    (path := tmp_path_factory.mktemp("graph") / "kg.ttl").write_text(GRAPH)
    store = LocalStore([path], "kg")
    yield store
    store.close()


@pytest.fixture
def expected(store):
    def expected(query, **rules):
        query = f"PREFIX : <{EX}> {query}"
        key = Key.fetch(query, Prober(store)).with_forms(query, store.select)
        key = Key.model_validate_json(key.model_dump_json())
        assert not key.forms.gaps
        return Expected(key.table, key.forms, **rules)

    return expected


def table(text):
    """Rows are parted by semicolons and cells by spaces. ``:ada`` is written out."""
    rows = [[EX + c[1:] if c[0] == ":" else c for c in row.split()] for row in text.split(";")]
    return Answer(columns=[f"c{at}" for at in range(len(rows[0]))], rows=rows)


def passing(expected, answers):
    return [answer for answer in answers if expected.lenient(table(answer)).f1 == 1]


def case(name, query, right, wrong, **rules):
    return pytest.param(query, rules, right, wrong, id=name)


LABELS = [
    case("label for IRI", REDS, ["Ada;Bo", "Ada;:bo"], ["Ada", "Ada;Bo;Cy", "ada;Cy"]),
    case("IRI for label", BOSS_NAME, [":bo", "ex:bo"], [":cy"]),
    case("namesake", "SELECT ?x { ?x :age 25 }", ["flo"], ["Sam"]),
    case("IRI of a namesake", "SELECT ?x { [] :age 25; :name ?x }", ["Sam"], [":gil", ":flo"]),
    case("namesake of another type", "SELECT ?x { :ada :name ?x }", [":ada"], [":blue"]),
    case("language dropped", "SELECT (STR(?l) AS ?x) { :milan :label ?l }", [":milan"], [":rome"]),
    case("name of its own kind", "SELECT ?x { :ada :team ?x }", ["Reds"], []),
    case("name of something else", "SELECT ?x { :di :boss ?x }", ["Cy"], ["Blues"]),
    case("first name", BOSS, ["Bo"], ["Bob"]),
    case("title beside a name", "SELECT ?x { :ada :title ?x }", ["Dr"], [":ada"]),
    case("title alone", "SELECT ?x { ?x a :Book }", ["Owls"], []),
    case("count for a name", "SELECT ?x { [] :age 20; :name ?x }", [":staff/3"], ["3", "Reds 3"]),
]
COLUMNS = [
    case("detail", BOSS, [":bo Bo 52 Paris Reds", "52 Bo", ":bo Reds;:bo Paris"], ["Cy 52"]),
    case("rival", BOSS, [], [":bo :cy", ":bo Cy", ":bo ex:cy", "Bo Cy;Bo Cy", "Bo Cy 1;Bo Cy 2"]),
    case("rival of a label", BOSS_NAME, ["Bo :bo", "Bo 3"], ["Bo Cy", "Ada Bo Cy Di", "Bo :cy"]),
    case("rival of a value", "SELECT ?x { :ada :city ?x }", ["Paris Ada"], ["Paris Rome"]),
    case("rival with no type", "SELECT ?x { :owl :name ?x }", ["Owl Vole"], ["Owl Fox"]),
    case("own other label", 'SELECT ?x { VALUES ?x { "Rom"@de } }', ["Rom Rome"], ["Rom Milan"]),
    case("own ambiguous label", "SELECT ?x { ?x :age 25 }", [":flo Sam"], [":flo :gil"]),
    case("asked about", BOSS, [":ada :bo", ":ada Ada :bo Bo"], [":cy :bo"], asked="Ada's boss?"),
    case("choice", BOSS, ["Bo"], ["Ada Bo", ":ada :bo"], asked="Who is older, Ada or Bo?"),
    case(
        "choice of unknown things",
        'SELECT ?x { BIND("up" AS ?x) }',
        ["up steadily"],
        ["up down", "up flat sideways"],
        asked="Up or down?",
    ),
    case(
        "whom each row is for",
        "SELECT DISTINCT ?x { [] :team :red; :boss ?x }",
        [":bo :ada Ada;:bo :cy Cy"],
        [":bo :ada :di;:bo :cy :ed"],
    ),
    case(
        "readings side by side",
        IN_TEAMS,
        ["Ada Bo;Bo Hal;Cy Bo;Di Cy;Ed Di"],
        ["Ada Hal Sam Bo;Bo Bo Bo Hal;Cy Cy Hal Sam;Di Di Di Di;Ed Ed Ed Ed"],
    ),
    case(
        "readings of unknown things",
        "SELECT ?x { VALUES ?x { :a :b :c :d } }",
        ["a w x y;b w x y;c w x y;d w x y"],
        ["a a a x;b b y b;c z c c;d d d d"],
    ),
    case("count", COUNT, ["Blues 3", "2019 3"], ["2 3", "3 (4)", '3 "4"'], asked="In 2019?"),
    case(
        "figures",
        "SELECT ?x ?age { :ada :name ?x; :age ?age }",
        ["Ada 41 170 60"],
        ["Ada 39 40 41 42 43", "Ada"],
    ),
    case(
        "yes", "ASK { :ada :age 41 }", ["yes Ada", "yes 0"], ["yes no", "no 1", "Ada 1", "yes;yes"]
    ),
    case("no", "ASK { :ada :age 1 }", ["false no"], ["yes 0", "true false"]),
    case(
        "both truths",
        "SELECT ?x (?age > 45 AS ?old) { [] :team :red; :name ?x; :age ?age }",
        ["Ada no yes;Bo yes yes"],
        ["Ada no yes;Bo yes no"],
    ),
    case(
        "guesses in several spellings",
        BOSS,
        ['Bo 52;:bo 52;"Bo" 52'],
        [":bo :cy;:bo Cy", "Bo Cy;:bo :cy", "Bo Cy Di;:bo :cy :di;'Bo' Cy Di;\"Bo\" Cy Di"],
    ),
    case(
        "dates in several spellings",
        'SELECT ?x { BIND("1931-05-14"^^<http://www.w3.org/2001/XMLSchema#date> AS ?x) }',
        ["1931-05-14 2001-01-01 Ada 70"],
        ["1931-05-14 15.05.1931 19310516", "1931/5/14 1931-05-15 16-May-1931"],
    ),
    case("too wide", BOSS, ["Bo" + " z" * 8], ["Bo" + " z" * 9]),
    case("rows stay whole", "SELECT ?x ?y { ?x :team :red; :age ?y }", [], ["Ada 52 z;Bo 41 z"]),
    case(
        "alike columns",
        "SELECT * { VALUES (?a ?b ?c ?d) { (1 2 3 4) (2 4 1 3) (3 1 4 2) (4 3 2 1) } }",
        ["z 1 2 3 4;z 2 4 1 3;z 3 1 4 2;z 4 3 2 1", "1 1 2 3 4;2 2 4 1 3;4 3 1 4 2;3 4 3 2 1"],
        [],
    ),
]
BERTH = "SELECT ?x { :gull :uses ?x }"
CAPTAIN = "SELECT ?x { :gull :captain ?x }"
ONE_ROOT_CLASS = [
    case("Class.name", BERTH, ["East"], ["E1", "West", "Lift"]),
    case("namesake of one class", "SELECT ?x { BIND(:b2 AS ?x) }", [":b2"], ["West"]),
    case("other classes", BERTH, [":b1 :p1 :c1", "East Lift"], [":b1 :b2", "East West", ":p1"]),
    case("superclass or same part", CAPTAIN, [":kim :b1 :p1"], [":kim :max", ":kim :lou"]),
]
NAMED = "SELECT ?x ?name ?age { ?x :team :red; :name ?name; :age ?age }"
SAMS = 'SELECT ?x ?name { ?x :name ?name FILTER(STR(?name) = "Sam") }'
GIVEN_TWICE = [
    case(
        "an IRI beside its label",
        NAMED,
        ["Ada 41;Bo 52", ":ada 41;:bo 52", "Ada 41 Paris;Bo 52 Paris"],
        ["Ada;Bo", "41;52", "Ada 52;Bo 41", "Ada 41", "Ada Cy Ed 41;Bo Di Hal 52"],
    ),
    case(
        "no second guess in its place",
        "SELECT ?x ?name { :ada :boss ?x . ?x :name ?name }",
        ["Bo", ":bo"],
        ["Bo Cy", ":cy Bo", ":bo Cy", "Bo;Cy"],
    ),
    case("another's label", "SELECT ?x ?n { ?x :age 30; :boss/:name ?n }", ["Ed Di"], ["Di", "Ed"]),
    case("namesakes", SAMS, ["Sam;Sam", ":flo;:gil"], ["Sam", ":flo Sam;:ada Sam"]),
    case(
        "a label that is missing",
        "SELECT ?x ?name { VALUES ?x { :ada :kim } OPTIONAL { ?x :name ?name } }",
        [":ada;:kim"],
        ["Ada"],
    ),
]
REPEATS = [
    case("in the answer", REDS, ["Ada;Bo;:ada"], ["Ada;Ada"]),
    case("in the key", "SELECT ?x { [] :team :red; :city ?x }", ["Paris"], ["Paris;Rome"]),
    case(
        "in two languages", "SELECT ?x { :rome :label ?x }", ["Rom;Rome", "Rom 1;Rom 2;Rome 3"], []
    ),
    case("once rounded", "SELECT ?x { VALUES ?x { 1.00001 1.00002 } }", ["1.0 a;1.0 b"], []),
]
TIES = [
    case(
        "any side", f"{OLDEST} LIMIT 2", ["Bo;Ada", "Bo;Cy", ":di;:bo"], ["Ada;Cy", "Bo;Ed", "Bo"]
    ),
    case(
        "whole tie",
        f"{OLDEST} LIMIT 2",
        ["Bo;Ada;Cy;Di"],
        ["Bo;Ada;Cy", "Ada;Cy;Di", "Bo;Ada;Cy;Di;Ed"],
    ),
    case("part of a tie", f"{OLDEST} LIMIT 3", ["Bo;Di;Cy", "Bo;Ada;Di"], ["Bo;Di", "Bo;Di;Di"]),
    case("offset", f"{OLDEST} OFFSET 3 LIMIT 2", ["Ada;Ed", "Cy;Ed", "Di;Ed"], ["Ada;Cy", "Bo;Ed"]),
    case(
        "sure and tied", CITIES, ["Paris;Paris", "Paris;Rome", "Paris;Oslo"], ["Rome", "Rome;Oslo"]
    ),
    case("no order", f"{IN_TEAMS} LIMIT 2", ["Ada;Ed", "Cy;Di"], ["Ada;Hal", "Ada", "Ada;Bo;Cy"]),
    case("sub-select", SECOND, ["Ada", "Cy", ":di", "Ada;Cy;Di"], ["Ed", "Ada;Cy", "Ada;Cy;Di;Ed"]),
    case("ordered", f"{OLDEST} LIMIT 2", ["Bo;Cy", "Bo 1;Di 2"], ["Cy;Bo"], is_ordered=True),
    case(
        "ordered, with a sub-select",
        "SELECT ?x { { SELECT ?x ?a { [] :name ?x; :age ?a } ORDER BY DESC(?a) LIMIT 2 } } "
        "ORDER BY ?a",
        ["Ada;Bo", "Cy;Bo", "Di;Bo"],
        ["Bo;Cy"],
        is_ordered=True,
    ),
]


@pytest.mark.parametrize(
    ("query", "rules", "right", "wrong"),
    LABELS + COLUMNS + ONE_ROOT_CLASS + GIVEN_TWICE + REPEATS + TIES,
)
def test_what_passes(expected, query, rules, right, wrong):
    assert passing(expected(query, **rules), right + wrong) == right


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        (f"{OLDEST} LIMIT 2", ["Bo;Ada", "Di;Bo"], ["Ada;Cy", "Bo;Ed", "Bo;Ada;Cy;Di", "Bo;:cy"]),
        (f"{OLDEST} LIMIT 3", ["Bo;Cy;Di"], ["Bo;Di;Di", "Bo;Di"]),
        (CITIES, ["Paris;Paris", "Paris;Rome", "Oslo;Paris"], ["Paris", "Rome;Oslo"]),
        (SECOND, ["Ada", "Cy", "Di"], ["Ed", "Ada;Cy;Di"]),
        (NAMED, [":ada Ada 41;:bo Bo 52"], ["Ada 41;Bo 52"]),
    ],
)
def test_strict_takes_any_side_of_a_tie_and_no_other_form(expected, query, right, wrong):
    key = expected(query)
    assert [each for each in right + wrong if key.strict(table(each)).f1 == 1] == right


@pytest.mark.parametrize("query", [BOSS, BOSS_NAME, REDS, IN_TEAMS, COUNT, "ASK {}", CITIES])
def test_a_dump_of_the_graph_scores_little(expected, store, query):
    dump = store.select("SELECT * { ?s ?p ?o }").as_answer()
    assert expected(query).lenient(dump).f1 < 0.5


def test_rivals_that_are_too_heavy_to_list_cost_no_labels(store, monkeypatch):
    query, select = f"PREFIX : <{EX}> {BOSS}", store.select

    def refusing(text, deadline=None):
        if "?other" in text:
            raise QueryError("too-heavy", "Query timed out")
        return select(text)

    monkeypatch.setattr(store, "select", refusing)
    key = Key.fetch(query, Prober(store)).with_forms(query, store.select)
    assert passing(Expected(key.table, key.forms), ["Bo", ":bo :cy :di"]) == ["Bo"]


@pytest.mark.parametrize(
    ("answer", "f1"),
    [("Bo;Ada;Cy;Di;Ed", 1), ("Bo;Di;Ada;Cy;Ed", 1), ("Ed;Bo;Ada;Cy;Di", 0.8), ("Bo;Ed", 4 / 7)],
)
def test_a_row_out_of_order_is_a_miss_and_ties_have_no_order(expected, answer, f1):
    assert expected(f"{OLDEST} LIMIT 5", is_ordered=True).strict(table(answer)).f1 == f1
    assert expected(f"{OLDEST} LIMIT 5").is_reordered(table(answer)) == (f1 == 0.8)


@pytest.mark.parametrize("direction", ["ASC", "DESC"])
def test_values_within_the_tolerance_of_each_other_are_in_order_as_they_come(expected, direction):
    query = f"SELECT ?x {{ VALUES ?x {{ 1.0001 1.0002 1.0003 2.5 }} }} ORDER BY {direction}(?x)"
    ordered, values = expected(query, is_ordered=True), ["1.0", "1.0", "1.0", "2.5"]
    scores = [ordered.strict(table(";".join(each))).f1 == 1 for each in (values, values[::-1])]
    assert scores == [direction == "ASC", direction == "DESC"]


@pytest.mark.parametrize(
    ("rows", "f1"),
    [
        ([["Ada", "2.5"], ["Bo", None]], 1),
        ([["Bo", 2.5], ["Ada", ""], ["Ada", ""]], 1),
        ([["Ada", "2.50"]], 0.4),
        ([], 0),
    ],
)
def test_set_f1_is_over_the_texts_of_all_cells(expected, rows, f1):
    key = expected('SELECT * { VALUES (?x ?y) { ("Ada" 2.5) ("Bo" UNDEF) } }').table
    assert set_f1(key, Answer(columns=["a", "b"], rows=rows)) == f1


def test_set_f1_takes_a_json_number_in_the_keys_spelling(expected):
    assert set_f1(expected(COUNT).table, Answer(columns=["a"], rows=[[3.0]])) == 1
