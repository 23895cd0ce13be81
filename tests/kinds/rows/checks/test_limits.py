import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_okn.kinds.rows.checks.limits import check_cuts
from support.seeded import seeded
from support.sparql_server import Reply

# By age: a | b c d | e. By count of meals: a (3) | b c (2) | d e (1).
PETS = """@prefix : <http://example.org/> .
:pets {
    :a :age 1 ; :kind "cat" ; :eats 1, 2, 3 .
    :b :age 2 ; :kind "dog" ; :eats 1, 2 .
    :c :age 2 ; :kind "dog" ; :eats 1, 2 .
    :d :age 2 ; :kind "dog" ; :eats 1 .
    :e :age 3 ; :kind "eel" ; :eats 1 .
}
:other { :z :age 1 }
"""
AGES = "FROM :pets { ?pet :age ?age ; :kind ?kind }"
MEALS = "{ ?pet :eats ?meal } GROUP BY ?pet"
INNER = "{ ?pet :age ?age } ORDER BY ?age"
ANY_NUMBER = "The top 1, 2, 3, 4 or 9."


@pytest.fixture(autouse=True)
def _pets(check):
    check.server.load(PETS)


@pytest.mark.parametrize(
    ("query", "rule"),
    [
        (f"SELECT ?pet {AGES} LIMIT 2", "limit-order"),
        (f"SELECT ?pet {AGES} OFFSET 2", "limit-order"),
        (f"SELECT ?pet {AGES} ORDER BY ?age LIMIT 1", None),
        (f"SELECT ?pet {AGES} ORDER BY ?age LIMIT 2", "limit-tie"),
        (f"select * {AGES} order by desc(-?age) # LIMIT 1\nlimit 3", "limit-tie"),
        (f"SELECT ?pet {AGES} ORDER BY ?age LIMIT 4", None),
        (f"SELECT ?pet {AGES} ORDER BY ?age LIMIT 9", None),
        (f"SELECT ?pet {AGES} ORDER BY ?age ?pet LIMIT 2", None),
        (f"SELECT ?kind {AGES} ORDER BY ?age LIMIT 2", None),  # the tied rows are identical
        (f"SELECT DISTINCT ?pet {AGES} ORDER BY ?age LIMIT 2", "limit-tie"),
        (f"SELECT ?pet {AGES} ORDER BY ?age OFFSET 1 LIMIT 3", None),
        (f"SELECT ?pet {AGES} ORDER BY ?age LIMIT 1 OFFSET 2", "limit-tie"),  # the tie's middle
        (f"SELECT ?pet {AGES} ORDER BY ?age OFFSET 2", "limit-tie"),
        (f"SELECT ?pet {AGES} ORDER BY ?age LIMIT 2 VALUES ?pet {{ :a :b :e }}", None),
        (f"SELECT ?pet {MEALS} ORDER BY DESC(COUNT(?meal)) LIMIT 2", "limit-tie"),
        (f"SELECT ?pet {MEALS} ORDER BY DESC(COUNT(?meal)) LIMIT 3", None),
        (f"SELECT ?pet (COUNT(*) AS ?n) {MEALS} ORDER BY DESC(?n) LIMIT 4", "limit-tie"),
        (f"SELECT ?pet {{ {{ SELECT ?pet {INNER} LIMIT 1 }} }}", "limit-tie"),  # :a and :z
        (f"SELECT ?pet FROM :pets {{ {{ SELECT ?pet {INNER} LIMIT 1 }} }}", None),
        (f"SELECT ?pet {{ GRAPH :pets {{ SELECT ?pet {INNER} LIMIT 1 }} }}", None),
        (f"SELECT ?pet {{ GRAPH :pets {{ SELECT * {INNER} LIMIT 2 }} }}", "limit-tie"),
        ("SELECT ?pet { { SELECT ?pet { ?pet :age ?age } LIMIT 2 } } ORDER BY ?pet", "limit-order"),
        (f"SELECT ?pet {{ {{ SELECT ?pet {INNER} }} }} LIMIT 2", "limit-order"),
        (f"SELECT (COUNT(*) AS ?n) {{ SELECT ?pet {INNER} LIMIT 3 }}", "limit-unchecked"),
        (f"ASK {{ FILTER EXISTS {{ SELECT ?pet {INNER} LIMIT 1 }} }}", "limit-unchecked"),
        ('SELECT ?limit { ?limit :age ?age FILTER (STR(?age) != "LIMIT 5") }', None),
    ],
)
def test_cuts(check, query, rule):
    assert check.ask(query, ANY_NUMBER).rules() == ([rule] if rule else [])


def test_a_tie_shows_its_rows(check):
    finding = check.ask(f"SELECT ?pet {AGES} ORDER BY ?age LIMIT 2", ANY_NUMBER).finding()
    assert finding.details == ["either <http://example.org/b>", "or     <http://example.org/d>"]


def test_a_search_for_ties_that_fails_is_a_warning(check):
    check.server.script = lambda query: Reply(400, "too slow") if "ASC(" in query else None
    check.ask(f"SELECT ?pet {AGES} ORDER BY ?age LIMIT 1", ANY_NUMBER)
    finding = check.outcome().findings[0]
    assert (finding.rule, finding.severity) == ("limit-unchecked", "warning")
    assert "too slow" in finding.problem


def test_a_dialect_that_no_local_parser_reads_is_still_checked(check):
    check.server.script = lambda query: check.server.answer(query.replace("OPTION (FAST)", ""))
    query = "SELECT ?pet { ?pet :age ?age OPTION (FAST) } ORDER BY ?age LIMIT 3"
    assert check.ask(query, ANY_NUMBER).rules() == ["limit-tie"]


def test_a_comparison_that_looks_like_an_iri_is_read(check):
    query = "SELECT ?pet FROM :pets { ?pet :age ?age FILTER ((?age<9)&&1>0) } ORDER BY ?age LIMIT 2"
    assert check.ask(query, ANY_NUMBER).rules() == ["limit-tie"]


@pytest.mark.parametrize(
    ("window", "summary", "is_stated"),
    [
        ("LIMIT 10", "The top 10.", True),
        ("LIMIT 10", "Ten pets, please.", True),
        ("LIMIT 10", "A top-10 list.", True),
        ("LIMIT 25", "The first twenty-five.", True),
        ("LIMIT 1000", "At most 1,000.", True),
        ("LIMIT 1", "Which is the oldest?", True),
        ("OFFSET 1 LIMIT 3", "Ranks 2 to 4.", True),
        ("LIMIT 10", "The top 100, often.", False),
        ("LIMIT 10", "Pets over 10.5 kg, or 0.10 m, in OSD10.", False),
        ("LIMIT 2", "The oldest pets. Return two columns.", False),
        ("LIMIT 20", "The first twenty-five.", False),
        ("LIMIT 5", "The first twenty-five.", False),
    ],
)
def test_the_summary_states_the_limit(check, window, summary, is_stated):
    rules = check.ask(f"SELECT ?pet {AGES} ORDER BY ?pet {window}", summary).rules()
    assert rules == ([] if is_stated else ["limit-unstated"])


def test_ties_are_found_just_where_plain_sorting_finds_them(check):
    row = st.tuples(st.integers(0, 2), st.integers(0, 2))

    @seeded
    @given(st.lists(row, min_size=1, max_size=6), st.integers(0, 3), st.integers(1, 4))
    def agrees(rows, offset, limit):
        ranks = sorted(rank for rank, _ in rows)
        cuts = [cut for cut in (offset, offset + limit) if 0 < cut < len(rows)]
        split = [ranks[cut] for cut in cuts if ranks[cut - 1] == ranks[cut]]
        is_tied = any(len({name for rank, name in rows if rank == each}) > 1 for each in split)
        values = " ".join(f"({rank} {name})" for rank, name in rows)
        query = (
            f"SELECT ?name {{ VALUES (?rank ?name) {{ {values} }} }} "
            f"ORDER BY ?rank OFFSET {offset} LIMIT {limit}"
        )
        assert [each.rule for each in check_cuts(query, context)] == ["limit-tie"] * is_tied

    with check.context(data=[check.project.path / "kg.trig"]) as context:
        agrees()


def test_tied_rows_differ_by_the_records_tolerance(check):
    query = "SELECT ?v { VALUES (?rank ?v) { (1 10.001) (1 10.002) } } ORDER BY ?rank LIMIT 1"
    assert check.ask(query, ANY_NUMBER).rules() == []
    assert check.ask(query, ANY_NUMBER, "#+ tolerance: 0.00001").rules() == ["limit-tie"]
