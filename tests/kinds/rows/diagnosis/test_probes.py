"""What explaining a miss may cost, and what it must never change."""

import contextlib
import gc
import json
import weakref

import pytest

from support.bookshop import FROM_YORK
from support.bookshop import GRAPH
from support.bookshop import PREFIXES
from support.bookshop import Bookshop
from support.bookshop import claimed
from support.bookshop import edited
from support.calls import call
from support.project import EXPAND
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

TWO_MISTAKES = edited(FROM_YORK, ":author", ":editor").replace("}", 'FILTER(?title != "Maps") }')
BELOW = EXPAND.replace("Of*", "Of+")
AGENT = f"""
    task.gateway.call("query", {{"sparql": {BELOW!r}}})
    task.gateway.call("submit_answer", {{"last_result": True}})
"""


@pytest.fixture
def server():
    with SparqlServer(trig=GRAPH) as server:
        yield server


def probed(folder, server, calls=(TWO_MISTAKES,), script=None, **options):
    """The grade, and the queries that the endpoint got for it after the key's."""
    with contextlib.closing(Bookshop(folder, endpoint=server.url, **options)) as shop:
        question, episode = shop.question(FROM_YORK), shop.episode(calls, TWO_MISTAKES)
        server.queries.clear()
        server.script = script or server.script
        return question.grade(episode), server.queries


@pytest.mark.parametrize(("given", "most"), [(None, 10), (3, 3), (0, 0)])
def test_an_endpoint_gets_few_and_the_result_says_when_they_ran_out(tmp_path, server, given, most):
    grade, sent = probed(tmp_path, server, probes=given)
    assert (grade.probes, grade.probes_bounded) == (len(sent), not grade.is_proved)
    assert min(most, 1) <= len(sent) <= most


def test_a_search_that_was_cut_short_is_noted(tmp_path, server):
    grade, _ = probed(tmp_path, server, probes=1)
    assert grade.notes == ["the search for a diagnosis was cut short: it reached --okn-probes 1"]


def test_they_are_bounded_in_time(tmp_path, server, monkeypatch):
    monkeypatch.setattr("pytest_okn.kinds.rows.diagnosis.probes.SECONDS_FOR_A_MISS", 0)
    grade, sent = probed(tmp_path, server)
    assert (sent, grade.probes_bounded) == ([], True)
    assert "it reached its 0 s of queries" in grade.notes[0]


@pytest.mark.parametrize("status", [400, 403])
def test_a_failed_probe_changes_no_grade_and_proves_nothing(tmp_path, server, status):
    usual, _ = probed(tmp_path, server)
    grade, sent = probed(tmp_path, server, script=lambda query: Reply(status, "no"))
    assert sent
    assert (grade.verdict, grade.f1, grade.diagnoses) == ("wrong", usual.f1, [])
    assert grade.probes_bounded
    assert "No reason was found, but the search was cut short" in grade.message


def test_one_failed_probe_marks_the_search_as_cut_even_if_a_later_one_mends(tmp_path, server):
    usual, replies = server.script, iter([Reply(400, "no")])
    grade, _ = probed(tmp_path, server, script=lambda q: next(replies, None) or usual(q), probes=99)
    assert (bool(grade.diagnoses), grade.probes_bounded) == (True, True)


def test_a_long_result_is_judged_by_a_sample_until_it_looks_right(shop, monkeypatch):
    monkeypatch.setattr("pytest_okn.kinds.rows.diagnosis.search.MANY_ROWS", 1)
    grade = shop.grade_query(FROM_YORK, edited(FROM_YORK, ":author", ":editor"))
    assert claimed(grade) == [("wrong-term", ":editor", ":author")]


def test_a_question_that_is_done_lets_go_of_its_indexes_and_can_still_grade(shop):
    question, episode = shop.question(FROM_YORK), shop.episode([TWO_MISTAKES], TWO_MISTAKES)
    grade, held = question.grade(episode), weakref.ref(question._rubric.expected)
    question.release()
    gc.collect()
    assert (held(), question.grade(episode)) == (None, grade)


def test_service_is_never_run(tmp_path, server):
    with contextlib.closing(Bookshop(tmp_path, endpoint=server.url)) as shop:
        payload = shop.rows(TWO_MISTAKES).model_dump()
    query = edited(
        TWO_MISTAKES, "?who :livesIn :york", f"SERVICE <{server.url}> {{ ?who :livesIn :york }}"
    )
    grade, sent = probed(tmp_path, server, [call(payload, sparql=PREFIXES + query)])
    assert grade.query == PREFIXES + query
    assert [each for each in sent if "SERVICE" in each] == []


def test_they_are_shared_and_stored_and_no_part_of_an_episode(project):
    project.agent(AGENT)
    with SparqlServer() as server:
        project.profile(sparql=f'endpoint = "{server.url}"')
        project.run("-k expand --okn-model scripted --okn-repeat 2")
    logs = [json.loads(each.read_text()) for each in project.path.glob("run/probes/*")]
    (probes,) = [each["probes"] for each in logs if "probes" in each]
    assert {field for each in probes.values() for field in each} == {"showed", "duration_s"}
    edits = [each for each in server.queries if "subClassOf>*" in each and "LIMIT" in each]
    assert 0 < len(edits) == len(set(edits))

    before = project.results()
    for result in before.values():
        episode = project.episode(result)
        assert [each["tool"] for each in episode["calls"]] == ["query", "submit_answer"]
        assert (result["diagnoses"][0]["id"], result["probes"]) == ("hierarchy", len(probes))

    project.run("-k expand --okn-rescore run", out="again").assert_outcomes(failed=2)
    assert [each["diagnoses"] for each in project.results("again").values()] == [
        each["diagnoses"] for each in before.values()
    ]
