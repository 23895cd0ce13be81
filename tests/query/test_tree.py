"""Reading a query, and printing it with or without edits, judged by what pyoxigraph makes of it."""

import doctest
from collections import Counter

import pyoxigraph
import pytest
from hypothesis import given
from hypothesis import settings
from hypothesis import strategies as st

from pytest_okn.query import tree as tree_module
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Union
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import uses
from support import bookshop
from support.bookshop import GRAPH
from support.bookshop import PREFIXES
from support.seeded import seeded

STORE = pyoxigraph.Store()
STORE.load(GRAPH + ":ann :lon -1.5 ; :reads (:Maps :Kings) .", pyoxigraph.RdfFormat.TURTLE)
STORE.load(GRAPH, pyoxigraph.RdfFormat.TURTLE, to_graph=pyoxigraph.NamedNode("urn:shop"))


def rows(query):
    result = STORE.query(query)
    names = sorted(variable.value for variable in result.variables)
    return names, Counter(tuple(row[name] for name in names) for row in result)


@pytest.mark.parametrize(
    "query",
    [
        bookshop.FICTION,
        bookshop.DEAREST,
        bookshop.PHONES,
        bookshop.UNEDITED,
        bookshop.BY_TOWN,
        "select $t where { $b :title $t # a } in a comment\n ; :pages 412 }",
        "SELECT * { [ :title ?t ; :price [ :amount 30 ] ] }",
        "SELECT * { :ann :reads (?first ?second) ; :name _:any }",
        "SELECT ?b { { ?b :author :ann } UNION { ?b :editor :ann } MINUS { ?b :genre :novel } }",
        "SELECT ?b { ?b (:author|:editor)/:livesIn :bath }",
        "SELECT ?x { :york ^(:author/:livesIn) ?x }",
        "SELECT ?x { :crime (rdfs:subClassOf/rdfs:subClassOf)? ?x }",
        "SELECT ?x { :ann !(a|:name) ?x . :ann !^:author ?y }",
        "SELECT ?x { ?x :lon -1.5 }",
        'SELECT ?x { ?x :name "Ann\\u0020Oak" FILTER(CONTAINS("a\tb", "\\t")) }',
        "SELECT ?b { ?b :pages ?p ; :year ?y FILTER((?p<100)&&?y>3) }",
        "SELECT ?b { ?b :pages ?p FILTER(!(?p - (100 - 50) * -2 > 400 || ?p NOT IN (64, 80))) }",
        """SELECT ?b { ?b :title 'Maps', \'\'\'Maps\'\'\' . FILTER(?b != "} #") }""",
        "SELECT ?b FROM NAMED <urn:shop> { GRAPH ?g { ?b a :Book } }",
        "SELECT * { { SELECT (MAX(?p) AS ?most) { ?b :pages ?p } } ?book :pages ?most }",
        "SELECT ?n { VALUES (?w ?x) { (:ann UNDEF) } ?w :name ?m BIND(UCASE(?m) AS ?n) }",
        "SELECT ?n { ?w :name ?n } VALUES ?w { :cat }",
        "SELECT ?d (COUNT(*) AS ?n) { ?b :year ?y } GROUP BY (FLOOR(?y / 10) AS ?d) "
        "HAVING (COUNT(*) > 1) ORDER BY DESC(COUNT(*)) STR(?d) OFFSET 1 LIMIT 1",
        "BASE <http://example.org/> PREFIX x: <> SELECT ?n (IRI('a') AS ?i) { <ann> x:name ?n }",
    ],
)
def test_a_query_that_was_read_and_printed_gives_the_same_rows(query):
    tree, expected = parse(PREFIXES + query), rows(PREFIXES + query)
    assert (tree.unread, bool(expected[1])) == ([], True)
    assert rows(str(tree)) == rows(tree.spelt_out().text) == expected


def test_the_example_in_the_modules_docstring():
    assert doctest.testmod(tree_module) == (0, 3)


def test_spelling_makes_no_difference_to_a_node():
    one = parse("BASE <http://e/> PREFIX ex: <http://e/> select $a { $a a <b> ; ex:p 'x' }")
    other = parse(
        "PREFIX : <http://e/> SELECT ?a WHERE { "
        "?a <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> "
        ':b . ?a :p "\\u0078" . }'
    )
    assert one.query == other.query


def test_each_node_knows_its_text():
    tree = parse("SELECT ?a { ?a :p ?b FILTER (STRLEN( ?b )>2) } # why")
    assert [tree.text_of(each) for each in tree.find_all(Filter)[0].nodes] == [
        "FILTER (STRLEN( ?b )>2)",
        "STRLEN( ?b )>2",
        "STRLEN( ?b )",
        "?b",
        "2",
    ]


def test_an_edit_keeps_the_rest_of_the_text_and_uses_the_querys_prefixes():
    text = "PREFIX e: <urn:e:>\n# Who?\nselect ?a {\n  ?a e:p ?b  # so\n  filter(?b*2>1)\n} limit 3"
    tree = parse(text)
    b = tree.find_all(Filter)[0].find_all(Var)[0]
    edited = tree.replace(b, Operation("+", (b, FunctionCall(Iri("urn:e:f"), (Literal('"'),)))))
    assert edited.text == text.replace("?b*2", '(?b + e:f("\\""))*2')
    assert "{\n  ?a e:p ?b  # so\n  filter(?b*2>1)\n}" in tree.change(tree.query, limit=5).text


def test_a_term_does_not_run_into_its_neighbour():
    tree = parse(f"{PREFIXES}SELECT ?t {{ ?b :author?w.:ann :name ?n. ?b :title ?t }}")
    edited = tree.substitute({Var("w"): Iri("http://example.org/cat")})
    assert sum(rows(edited.text)[1].values()) == 2


@pytest.mark.parametrize(
    ("query", "unread"),
    [
        ('DEFINE input:inference "x" SELECT ?a { ?a :p ?b }', 'DEFINE input:inference "x"'),
        ("SELECT ?a { ?a :p ?b OPTION (TRANSITIVE, t_max (2)) }", "OPTION (TRANSITIVE, t_max (2))"),
        ("SELECT ?a { ?a :p ?b FILTER (?b LIKE 1) }", "?b LIKE 1"),
        ("SELECT ?a { INCLUDE %named . ?a :p ?b }", "INCLUDE %named"),
        ("SELECT ?a { ?a :p ?b } LIMIT ?_most", "LIMIT ?_most"),
        ("SELECT ?a, COUNT(?b) { ?a :p{1,3} ?b }", None),
    ],
)
def test_an_engines_own_syntax_is_kept_and_the_rest_is_read(query, unread):
    tree = parse(query)
    (triple,) = tree.find_all(Triple)
    assert (tree.what_is_unread, tree.undeclared_prefixes[-1]) == (unread, "")
    for printed in (str(tree), tree.replace(triple, triple.reversed()).text):
        assert (unread or "COUNT(?b)") in printed


@pytest.mark.parametrize(
    "text",
    ["", "No query.", "SELECT ?x { ?x :p ?y", "SELECT ?x", "DESCRIBE :a", f"ASK {'{' * 5000}"],
)
def test_what_is_no_query_still_has_its_prefixes(text):
    tree = parse(PREFIXES + text)
    assert tree.prefixes[""] == "http://example.org/"
    with pytest.raises(Unreadable):
        _ = tree.query


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (":s :p :o ; a :C", "predicate entity entity predicate entity class"),
        ("?s :p/^:q* 'x'^^:type", "predicate literal"),
        ("[ :p [ a :C ] ]", "predicate predicate class"),
        ("FILTER (?a = :x || :y = ?b || ?a IN (:z, :f(1)))", "entity entity entity"),
        ("FILTER (?a != :x && ?a NOT IN (:y) && DATATYPE(?a) = :z && !(?a = :w) && ?a > 1)", ""),
        ("FILTER (?a || EXISTS { ?a :p ?b })", "predicate"),
        ("VALUES (?a ?b) { (:x :y) } BIND (:z AS ?c)", "entity entity entity"),
        ("{ SELECT (:f(?s) AS ?n) { ?s :p ?o } ORDER BY :g(?s) }", "predicate"),
        ("SERVICE SILENT :far { ?s :p ?o } GRAPH :g { ?s :q ?o }", "graph predicate"),
    ],
)
def test_the_terms_that_must_be_in_the_data(pattern, expected):
    found = uses(parse(f"PREFIX : <x:> SELECT * {{ {pattern} }}").query)
    assert " ".join(use.role for use in found if use.must_occur) == expected


# A random query is a list of clauses, which the test can edit and print for itself.

PATHS = [":author", ":editor", "(:author|:editor)", ":author/:livesIn", "^:editor", ":genre", "a"]
TESTS = ["BOUND(?c)", "?a != ?b", "!(?b = :ann) && (?a<?b || true)", "NOT EXISTS { ?a :year 2004 }"]
_triples = st.tuples(
    st.just("triple"),
    st.sampled_from(["?a", "?a", "?b", ":Maps"]),
    st.sampled_from(PATHS),
    st.sampled_from(["?b", "?c", ":ann"]),
)
_filters = st.tuples(st.just("filter"), st.sampled_from(TESTS))


def _groups(clause):
    body = st.lists(clause, min_size=1, max_size=3)
    keyword = st.sampled_from(["", "OPTIONAL", "MINUS", "FILTER EXISTS", "SELECT"])
    return st.tuples(keyword, body) | st.tuples(st.just("UNION"), body, body)


_clauses = st.lists(
    st.recursive(_triples | _triples | _filters, _groups, max_leaves=3), min_size=1, max_size=4
)


def written(clauses, stop=" .", shorthand=False):
    text, subject = "", None
    for kind, *parts in clauses:
        if kind == "triple":
            is_short = shorthand and parts[0] == subject
            text += (" ;" if is_short else " ." * bool(subject)) + f" {' '.join(parts[is_short:])}"
            subject = parts[0]
            continue
        text, subject = text + stop * bool(subject), None
        if kind == "filter":
            text += f" FILTER({parts[0]}){stop} # a }} comment\n"
            continue
        bodies = [f"{{ {written(each, stop, shorthand)} }}" for each in parts if each]
        if kind == "SELECT":
            text += f" {{ SELECT DISTINCT ?a {bodies[0] if bodies else '{}'} }}"
        elif bodies:
            text += f" {' UNION '.join(bodies)}" if kind == "UNION" else f" {kind} {bodies[0]}"
    return text


def edited(clauses, counter, target, edit):
    """The clauses with one triple edited, and without the groups that this leaves empty."""
    result = []
    for clause in clauses:
        kind, *parts = clause
        if kind == "triple":
            result += edit(clause) if next(counter) == target else [clause]
        elif kind == "filter":
            result.append(clause)
        elif any(bodies := [edited(each, counter, target, edit) for each in parts]) or (
            kind == "SELECT"
        ):
            result.append((kind, *bodies))
    return result


EDITS = {
    "removed": (lambda t: [], lambda t: []),
    "reversed": (lambda t: [(t[0], t[3], t[2], t[1])], lambda t: [t.reversed()]),
    "optional": (lambda t: [("OPTIONAL", [t])], lambda t: [Group((t,), "OPTIONAL")]),
    "doubled": (lambda t: [("UNION", [t], [t])], lambda t: [Union((Group((t,)),) * 2)]),
    "nested": (
        lambda t: [("SELECT", [t]), t],
        lambda t: [
            Select(parse("SELECT ?a {}").query.columns, where=Group((t,)), form="SELECT DISTINCT"),
            t,
        ],
    ),
}


def test_printing_keeps_the_meaning_of_an_unedited_or_an_edited_tree():
    def query(clauses, *style):
        return f"{PREFIXES}SELECT ?a ?b ?c {{ {written(clauses, *style)} }} # the end"

    @settings(seeded, max_examples=60)
    @given(_clauses, st.sampled_from(["", " ."]), st.booleans(), st.integers(0, 20))
    def holds(clauses, stop, shorthand, number):
        tree = parse(query(clauses, stop, shorthand))
        assert rows(str(tree)) == rows(tree.spelt_out().text) == rows(query(clauses))
        triples = [t for t in tree.find_all(Triple) if "year" not in str(t)]
        for of_list, of_tree in EDITS.values() if triples else ():
            target = number % len(triples)
            new = tree.replace(triples[target], *of_tree(triples[target]))
            expected = rows(query(edited(clauses, iter(range(100)), target, of_list)))
            assert rows(new.text) == rows(str(new)) == expected
            assert (new.text[: len(PREFIXES)], new.text[-9:]) == (PREFIXES, "# the end")
        for test in tree.find_all(Filter):
            assert rows(tree.replace(test, test, test).text) == rows(tree.text)
            assert len(tree.replace(test).find_all(Filter)) == len(tree.find_all(Filter)) - 1

    holds()


_WORDS = "SELECT ASK FROM GRAPH SERVICE VALUES FILTER LIMIT ORDER BY PREFIX AS 1 ?x :p ; ^ . ' << a"
_TEXT = st.recursive(
    st.sampled_from([*_WORDS.split(), "{", ")"]),
    lambda inner: st.tuples(
        st.sampled_from(["{{ {} }}", "( {} )", "[ {} ]", "{}"]), st.lists(inner, max_size=5)
    ).map(lambda pair: pair[0].format(" ".join(pair[1]))),
    max_leaves=15,
)


def test_any_text_has_a_tree_whose_terms_can_be_found():
    @seeded
    @given(_TEXT, st.sampled_from(["{}", "SELECT {}", "SELECT * {{ {} }}", "ASK {{}} {}"]))
    def survives(text, frame):
        tree = parse(frame.format(text))
        assert ("?x" in str(tree)) == (Var("x") in tree.terms())
        assert all(tree.text_of(term) == "?x" for term in tree.terms() if term == Var("x"))
        assert "?x" not in map(str, tree.substitute({Var("x"): Var("y")}).find_all(Var))

    survives()


@pytest.mark.parametrize("gap", ["\n", " ", "\r\n  "])
@pytest.mark.parametrize("body", ["ASK { ?s b:p 'a:x'^^:t }", "CONSTRUCT WHERE { ?s b:p :t }"])
def test_unused_prefixes_can_be_left_out(gap, body):
    a, b, c, own = (f"PREFIX {name}: <urn:{name}>" for name in ("a", "b", "c", ""))
    tree = parse(gap.join([a, b, "BASE <urn:>", own, c, body]))
    assert tree.without_unused_prefixes() == gap.join([b, "BASE <urn:>", own, body])
