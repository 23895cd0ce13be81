import json
import shlex
from pathlib import Path

import pytest

from pytest_okn.agents.answers import Answers
from pytest_okn.agents.models import short_names
from pytest_okn.cli import main
from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.core.table import Answer
from pytest_okn.util.errors import InputError
from support.project import EXACT
from support.project import EXPAND
from support.project import QUESTION

ASKED = QuestionInfo("birds", "Who flies?", id="7", dataset="http://zoo/", language="de")


def lines(*replies):
    return "\n".join(map(json.dumps, replies))


@pytest.fixture
def answers(tmp_path):
    def read(*replies, fields=()):
        (tmp_path / "a.jsonl").write_text(lines(*replies))
        return Answers(tmp_path / "a.jsonl", fields)

    return read


@pytest.mark.parametrize(
    ("right", "other"),
    [
        ({"id": 7, "question": "Reworded?"}, {"id": 8, "question": "Who flies?"}),
        ({"id": 7.0, "language": "de-CH"}, {"id": 7.5}),
        ({"id": 9, "question": " who  FLIES? "}, {"id": 70}),
        ({"id": 7, "question": "Who flies?"}, {"id": 7, "question": "Another?"}),
        ({"id": 7, "dataset": "http://zoo"}, {"id": 7, "dataset": "http://farm/"}),
        ({"question": "Who flies?", "dataset": "an echo"}, {"id": 7, "language": "en"}),
        ({"qname": "z:7-de", "uri": "http://zoo/7-de", "dataset": "an echo"}, {"qname": "z:7-en"}),
    ],
)
def test_which_reply_a_record_gets(answers, right, other):
    file = answers(other | {"query": "other"}, right | {"query": "right"})
    assert file.reply_to(ASKED).content == "right"


@pytest.mark.parametrize(
    ("reply", "rows"),
    [
        ({"columns": ["a"], "rows": [[1]], "query": "ASK {}"}, [[1]]),
        ({"columns": ["a"], "rows": []}, []),
        ({"answer": False}, [[False]]),
        ({"answer": 0}, [[0]]),
        ({"answer": ["Ada", "Bo"]}, [["Ada"], ["Bo"]]),
        ({"answer": []}, []),
        ({"answer": [{"a": "x"}]}, [["x"]]),
        ({"answers": [{"head": {"vars": ["a"]}, "results": {"bindings": []}}]}, []),
    ],
)
def test_a_reply_may_be_a_table(answers, reply, rows):
    assert answers({"id": 7, **reply}).reply_to(ASKED).content.rows == rows


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([{"id": 7, "text": "x"}], "holds no reply"),
        ([{"query": "x"}], "does not say what it answers"),
        ([{"id": 7, "columns": ["a"], "rows": [[1, 2]]}], "row 1 does not fit"),
        ([{"id": 7, "query": "a"}, {"id": 7, "query": "b"}], "line 1 and line 2 are different"),
        ([{"qname": "z:7-en", "query": "a"}], "fits none.* to id 7 in en; .* is id 7 in de"),
    ],
)
def test_a_bad_file_is_refused(answers, replies, message):
    with pytest.raises(InputError, match=message):
        answers(*replies).check([ASKED])


@pytest.mark.parametrize(
    ("reply", "queries"),
    [
        ({"sparql": "A", "answer": "Ada and Bo fly."}, ("A",)),
        ({"sparql": "A", "answer": "Yes."}, ("A",)),
        ({"queries": ["A", {"sparql": "B"}], "answer": "Ada does"}, ("A", "B")),
        ({"queries": ["A", "B"], "query": "B"}, ("A", "B")),
        ({"queries": ["A"], "query": "B"}, ("A", "B")),
    ],
)
def test_queries_outrank_words(answers, reply, queries):
    assert answers({"id": 7, **reply}).reply_to(ASKED).queries == queries


def test_a_value_is_an_answer_and_an_apology_is_none(answers):
    assert answers({"id": 7, "query": "", "answer": "Ada Oak"}).reply_to(ASKED).content.rows
    sorry = {"id": 7, "queries": [], "answer": "I could not find that."}
    assert answers(sorry).reply_to(ASKED).content is None


@pytest.mark.parametrize(
    "reply",
    [
        {"qid": 7, "gold": "ASK {1}", "predicted": "ASK {2}"},
        {"id": 7, "query": "ASK {1}", "answer": [True], "Generated SPARQL": "ASK {2}"},
        {"utterance": "Who flies?", "output": {"sparql": "ASK {2}"}},
    ],
)
def test_a_refusal_suggests_the_fields_that_mend_it(answers, reply):
    with pytest.raises(InputError) as refusal:
        answers(reply)
    fields = shlex.split(str(refusal.value).partition("Try ")[2])[1::2]
    assert answers(reply, fields=fields).reply_to(ASKED).content == "ASK {2}"


def test_a_named_column_never_falls_back_on_the_key_beside_it(answers):
    reply = {"id": 7, "sparql": "ASK {}", "pred": ""}
    assert answers(reply, fields=["query=pred"]).reply_to(ASKED).content is None
    with pytest.raises(InputError, match="has no such column, only id, sparql, pred"):
        answers(reply, fields=["query=typo"])


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ('ID;Query\n7;"ASK {\n}"', "ASK {\n}"),
        (",id,queries\n0,7,\"['A', 'B']\"", ("A", "B")),
        ('id,answer\n7,"[""Ada"", 3]"', Answer(columns=["answer"], rows=[["Ada"], [3]])),
        ("id,answer\n7,[]", Answer(columns=["answer"], rows=[])),
        ("id,query,answer\n7,,Ada Oak", Answer(columns=["answer"], rows=[["Ada Oak"]])),
    ],
)
def test_replies_as_csv(tmp_path, text, content):
    (tmp_path / "a.csv").write_text(text)
    assert Answers(tmp_path / "a.csv").reply_to(ASKED).content == content


def test_a_trace_with_fences_and_the_prefixes_that_are_taken_as_given(project):
    keys = {"a": "SELECT ?x { BIND(wd:Q1 AS ?x) }", "b": "PREFIX own: <urn:> ASK { FILTER(true) }"}
    keys |= dict.fromkeys("cd", "SELECT ?x { BIND(<http://www.wikidata.org/entity/Q1> AS ?x) }")
    project.write("q.jsonl", lines(*({"id": n, "question": n, "query": keys[n]} for n in keys)))
    assert main(["import", "q.jsonl", "--out", "bench"]) == 0
    project.write("p.toml", '[sparql]\nprefixes = { w = "http://www.wikidata.org/entity/" }')
    replies = [
        {"id": "a", "pred": ["ASK {}", f"Here:\n```sparql\n{keys['a']}\n```", "SELECT {"]},
        {"id": "b", "pred": ["ASK { FILTER(isIRI(own:x)) }"]},
        {"id": "c", "pred": [keys["a"]]},
        {"id": "d", "pred": [keys["a"].replace("wd:", "w:")]},
    ]
    project.write("a.jsonl", lines(*replies))
    options = "--okn-profile=p.toml --okn-data=kg.trig --okn-probes 0 --okn-field queries=pred"
    project.run("bench", "--okn-model answers:a.jsonl", options)
    got = {r["record"]: (r["verdict"], r["tool_calls"]) for r in project.results().values()}
    assert got == {"a": ("correct", 4), "b": ("no_answer", 1)} | dict.fromkeys("cd", ("correct", 2))


def test_another_benchmarks_file_is_refused_though_it_has_the_id(answers):
    def file(wording, count=3, **more):
        return answers(
            *({"id": 7 + n, "question": wording, "query": "a", **more} for n in range(count))
        )

    qald = {"dataset": {"id": "farm"}, "questions": [{"id": 7, "question": "Moo?", "query": "a"}]}
    for read in (lambda: file("Who is the mayor?"), lambda: answers(qald)):
        with pytest.raises(InputError, match="shares some ids with them, but no question"):
            read().check([ASKED])
    edited, translated = file("Who flies? Give IRIs."), file("Wer fliegt?", count=1)
    for same in (edited, translated, file("Wer fliegt?", dataset="http://zoo/")):
        (warning,) = same.check([ASKED])
        assert "words 1 of 1 questions otherwise" in warning


def test_beside_results_a_query_with_none_is_not_run(answers):
    bare = {"id": 7, "query": "ASK {}", "answers": []}
    assert answers(bare, bare | {"id": 8}).reply_to(ASKED).content == "ASK {}"
    assert answers(bare, {"id": 8, "answers": [{"boolean": True}]}).reply_to(ASKED).content is None


def test_one_reply_never_serves_two_questions(answers):
    with pytest.raises(InputError, match="fits both birds and fish"):
        answers({"id": 7, "query": "a"}).check([ASKED, QuestionInfo("fish", "Who swims?", id="7")])


def test_queries_without_the_benchmarks_graph_get_a_warning(answers):
    assert answers({"id": 7, "answer": 1}).check([ASKED], has_graphs=False) == []
    (warning,) = answers({"id": 7, "query": "ASK {}"}).check([ASKED], has_graphs=False)
    assert "run on the embedded data" in warning


def test_names_keep_only_the_folders_that_tell_files_apart():
    names = ["answers:/x/a/run.json", "answers:b/run.json", "answers:../c/one.json", "openai:a/b"]
    assert short_names(names) == [
        "answers:a/run.json",
        "answers:b/run.json",
        "answers:one.json",
        "openai:a/b",
    ]


def test_a_run(project):
    project.record("broken", EXPAND, "Which fail?")
    project.record("unanswered", EXPAND, "Which are left out?")
    replies = [
        {"question": QUESTION, "query": EXPAND},
        {"id": "zoo-exact_birds", "question": "Reworded?", "columns": ["x"], "rows": [["Ada"]]},
        {"id": "broken", "query": "| name |\n|---|\n| Ada |"},
    ]
    project.write("made/mine.jsonl", lines(*replies))
    run = project.run("--okn-model answers:made/mine.jsonl --okn-max-usd 1")
    run.stdout.fnmatch_lines(["*words 1 of 3 questions otherwise*first zoo-exact_birds*"])
    results = {each["record"]: each for each in project.results().values()}
    assert {name: (each["verdict"], each["tool_calls"]) for name, each in results.items()} == {
        "zoo-expand_birds": ("correct", 2),
        "zoo-exact_birds": ("correct", 1),
        "broken": ("no_answer", 1),
        "unanswered": ("no_answer", 0),
    }
    assert project.episode(results["broken"])["calls"][0]["result"]["is_error"]
    assert {(r["model"], r["cost_usd"], r["wall_s"], r["server_s"]) for r in results.values()} == {
        ("answers:mine.jsonl", None, None, None)
    }

    project.write("made/mine.jsonl", lines(*replies, {"id": "unanswered", "query": EXACT}))
    resumed = project.resume("--okn-model answers:made/mine.jsonl")
    resumed.stderr.fnmatch_lines(["*models.answers:mine.jsonl.replies: was *"])
    (project.path / "made/mine.jsonl").unlink()
    project.run("--okn-rescore=run", out="again").assert_outcomes(passed=2, failed=2)


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_file_that_fits_no_record_stops_the_run_before_it_begins(project, workers):
    project.agent()
    project.write("a.jsonl", lines({"id": 1, "query": EXPAND}))
    run = project.run(f"--okn-model scripted --okn-model answers:a.jsonl -n {workers}")
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    run.stderr.fnmatch_lines(["*a.jsonl fits none of the records*"])
    assert "interrupted" not in run.stdout.str()
    assert project.agent_calls == 0


def test_qald_is_graded_with_no_endpoint(project):
    def write(name, *values):
        rows = [{"uri": {"type": "uri", "value": f"http://example.org/{v}"}} for v in values]
        question = {
            "id": "1",
            "question": [{"language": "en", "string": "Who?"}],
            "query": {"sparql": "SELECT ?uri { ?uri dbo:absent ?o }"},
            "answers": [{"head": {"vars": ["uri"]}, "results": {"bindings": rows}}],
        }
        project.write(name, json.dumps({"questions": [question]}))

    write("gold.json", "a", "b", "c")
    write("system.json", "a")
    assert main(["import", "gold.json", "--out", "first"]) == 0
    Path("first").rename("moved")
    Path("pytest.ini").write_text(Path("pytest.ini").read_text().replace("okn_profile = zoo", ""))
    run = project.run(
        "moved", "--okn-keys frozen --okn-model answers:gold.json --okn-model answers:system.json"
    )
    assert [each["f1"] for each in project.results().values()] == [1, 0.5]
    for each in (run, project.run("--okn-rescore=run", out="again")):
        each.stdout.fnmatch_lines(
            ["*frozen from the answers in gold.json, and no graph was searched"]
        )
        each.stdout.no_fnmatch_line("*embedded*")
