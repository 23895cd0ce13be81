"""No reply crashes the oracle, hangs it, or makes it fetch or open anything."""

import json

import pytest
from hypothesis import given
from hypothesis import settings
from hypothesis import strategies as st

from pytest_okn.kinds.rdf import structure
from pytest_okn.kinds.rdf.fences import turtle_in
from pytest_okn.util import limits
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from support.seeded import seeded
from support.sparql_server import SparqlServer

RIGHT = (
    "HGNC:11998 a biolink:Gene ; biolink:causes MONDO:0018875 .\nMONDO:0018875 a biolink:Disease ."
)
TOKENS = r"""``` ```turtle ~~~ <think> </think> @prefix PREFIX @base a . ; , [ ] ( ) << >> <<( )>>
{| |} ~ " ' ''' # ^^ @en \u0000 \ud800 % _:b : biolink: GO:1 <x> <http://a/%zz> 1 é MONDO:²"""
PIECES = [*TOKENS.split(), "\n", " ", "\r", "\x00", "\ufffd", "\x1b[2J", "biolink:Gene", RIGHT]
SLOTS = ("id", "subject", "predicate", "object", "category", "causes", "negated")
junk = st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join)
prose = st.text(st.characters(exclude_characters="`~<"), max_size=40)
nodes = st.sampled_from(
    ["_:b", "[]", "<x>", "HGNC:11998", "MONDO:0018875", "MONDO:", "HP:x%FF%20", "biolink:Gene"]
)
links = st.sampled_from(
    ["a", "rdfs:label", "owl:sameAs", "rdf:reifies", *(f"biolink:{slot}" for slot in SLOTS)]
)
strings = st.text(max_size=6).map(lambda text: json.dumps(f"MONDO:{text}", ensure_ascii=False))
values = nodes | strings | st.sampled_from(["true", "()", "<<( <x> a biolink:No )>>", '""'])
graphs = st.lists(st.tuples(nodes, links, values).map(" ".join), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def grade(question):
    return question("gene-disease", gene="TP53", disease="Li-Fraumeni syndrome").grade_reply


def assert_is_sound(result):
    assert result.score == (result.verified and result.denotes)
    assert (result.verdict == "wrong") == bool(result.violations) == bool(result.cause)
    assert "\x1b" not in result.message
    assert len(result.model_dump_json()) < 100_000


@settings(seeded, max_examples=150)
@given(junk=junk, at=st.integers(0, len(RIGHT)), cut=st.integers(0, len(RIGHT)))
def test_any_text_gets_a_grade(grade, junk, at, cut):
    assert_is_sound(grade(RIGHT[:at] + junk + RIGHT[at + cut :]))


@settings(seeded, max_examples=60)
@given(statements=graphs)
def test_any_graph_gets_a_grade_whatever_its_order(grade, statements):
    forward, backward = (grade(" .\n".join([*each, ""])) for each in (statements, statements[::-1]))
    assert_is_sound(forward)
    assert forward.parses
    assert (forward.cause, forward.denotes) == (backward.cause, backward.denotes)


@seeded
@given(prose, prose, st.sampled_from(["```", "````", "~~~"]), st.sampled_from(["", "Turtle"]))
def test_prose_around_a_fence_changes_nothing(before, after, mark, language):
    assert turtle_in(f"{before}\n{mark}{language}\n{RIGHT}\n{mark}\n{after}").turtle == RIGHT


def nested(opening, closing, depth):
    return f"<s> <p> {opening * depth} <o> {closing * depth} ."


HUGE = {
    "brackets": lambda: nested("[ <p> ", "]", 10_000),
    "lists": lambda: nested("(", ")", 10_000),
    "more lists": lambda: nested("(", ")", 1_000_000),
    "reified triples": lambda: nested("<< <s> <p> ", ">>", 5000),
    "triple terms": lambda: nested("<<( <s> <p> ", ")>>", 100),
    "more triple terms": lambda: nested("<<( <s> <p> ", ")>>", 5000),
    "annotations": lambda: "<s> <p> <o> " + "{| <p> <o> " * 5000 + "|} " * 5000 + ".",
    "backticks": lambda: "x" + "`" * 1_000_000 + "x",
    "fences": lambda: "```\nx\n" * 200_000,
    "spaces": lambda: "x" + " " * 1_000_000 + "x",
    "open string": lambda: '<s> <p> """' + 'a"' * 500_000,
    "long name": lambda: "biolink:" + "a" * 1_000_000,
    "long label": lambda: '[] a biolink:Gene ; rdfs:label "' + "( " * 200_000 + '" .',
    "growing base": lambda: f"@base <{'a' * 1000}/> . " * 5000 + "<s> <p> <o> .",
    "many inventions": lambda: "".join(f"<s> <p> MONDO:9{n} .\n" for n in range(5000)),
    "past the limit": lambda: RIGHT + " " * limits.ANSWER_BYTES,
}


@pytest.mark.parametrize("name", HUGE)
@pytest.mark.slow
def test_huge_replies_are_graded_wrong(grade, name):
    result = grade(HUGE[name]())
    assert result.verdict == "wrong"
    assert_is_sound(result)


def test_an_answer_file_past_the_limit_is_refused(question, tmp_path):
    with (tmp_path / "a.ttl").open("wb") as file:
        file.truncate(limits.ANSWER_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        question("gene-disease", gene="a", disease="b").grade_file(tmp_path / "a.ttl")


def test_a_reply_fetches_and_opens_nothing(grade, tmp_path):
    answer = tmp_path / "right.ttl"
    answer.write_text(RIGHT)
    with SparqlServer() as server:
        for place in (server.url, answer.as_uri(), str(answer)):
            imports = f"@base <{place}> . @prefix p: <{place}#> . <> owl:imports <{place}> ."
            context = json.dumps({"@context": place})
            entity = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{place}">]><r>&e;</r>'
            assert not any(grade(reply).raw for reply in (place, imports, context, entity))
    assert server.requests == []


HEADER = "#+ summary: Say something.\n#+ answer: rdf\n#+ authorities: biolink\n"


@pytest.mark.parametrize("clause", ["SERVICE <{}> {{ ?s ?p ?o }}", "?s ?p 1.service<{}>{{}}"])
def test_the_query_may_not_use_service(own_question, clause):
    with SparqlServer() as server, pytest.raises(InputError, match="SERVICE"):
        own_question(f"{HEADER}SELECT * {{ {clause.format(server.url)} }}").grade_reply(RIGHT)
    assert server.requests == []


def test_a_runaway_query_is_an_error_and_the_next_reply_is_graded(own_question, monkeypatch):
    patterns = " . ".join(f"?s{n} ?p{n} ?o{n}" for n in range(6))
    question = own_question(
        f"{HEADER}SELECT (COUNT(*) AS ?n) {{ {patterns} }} HAVING (COUNT(*) > 1)"
    )
    question.prepare()
    with monkeypatch.context() as patch:
        patch.setattr(structure, "DEFAULT_TIMEOUT_S", 0.3)
        with pytest.raises(EpisodeError, match="was stopped"):
            question.grade_reply("".join(f"<s> <p> {n} . " for n in range(200)))
    assert question.grade_reply("<s> a biolink:Gene .").verdict == "correct"
