"""What is looked up beside a key: its labels and ties, and the terms that a 0 rests on."""

import contextlib
import json

import pytest

from pytest_okn.core.condition import Condition
from pytest_okn.core.format_1 import PUBLISHED
from pytest_okn.core.table import Answer
from pytest_okn.graph.connect import EMBEDDED
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import Probe
from pytest_okn.graph.prober import SharedLookUps
from pytest_okn.kinds.rows.sections.scores import three_scores
from pytest_okn.kinds.rows.zero_keys import data_remedy
from pytest_okn.records.reader import read_record
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.options import Options
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.text import digest
from support import bookshop
from support.constructed import result
from support.sections import tables
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

IN_BATH = "SELECT ?who { ?who :livesIn :bath }"
ONE_IN_YORK = "SELECT ?who { ?who :livesIn :york, ?town } ORDER BY ?town LIMIT 1"
NO_COLUMNS = '{"head": {"vars": []}, "results": {"bindings": []}}'
CAT, ANN = "http://example.org/cat", "http://example.org/ann"


class Run:
    """Each grade is a new session on one run folder, as a resume is."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server

    def fail(self, word):
        self.server.script = lambda query: Reply(400, "Query timed out") if word in query else None

    def heal(self):
        self.server.script = lambda query: None

    @property
    def key_files(self):
        return list((self.folder / "run").glob("keys/*.json"))

    def grade(self, query, row, header="", keys="live"):
        (path := self.folder / "q.rq").write_text(
            f"#+ summary: Which?\n{header}\n{bookshop.PREFIXES}{query}"
        )
        options = Options(root=self.folder, endpoint=self.server.url, probes=0, keys=keys)
        with contextlib.closing(Bench(options)) as bench:
            question = bench.question(read_record(path, {}), RunFolder(self.folder / "run"))
            question.prepare()
            answer = Answer(columns=list("abc"[: len(row)]), rows=[row])
            episode = bookshop.Bookshop.episode(None, [])
            return question.grade(episode.model_copy(update={"submission": answer}))


@pytest.fixture
def run(tmp_path):
    with SparqlServer(trig=bookshop.GRAPH) as server:
        yield Run(tmp_path, server)


@pytest.mark.parametrize(
    ("query", "word", "row", "during", "after"),
    [
        (IN_BATH, "VALUES", ["Cat Elm"], None, 1),
        (IN_BATH, "VALUES", [CAT], 1, 1),
        (IN_BATH, "VALUES", [ANN], 0, 0),
        (IN_BATH, "?other", ["Cat Elm"], 1, 1),
        (IN_BATH, "?other", [CAT, ANN], None, 0),
        (ONE_IN_YORK, "DESC(", [CAT], None, 0),
        (f"{IN_BATH} LIMIT 1", "LIMIT 5001", [CAT], 1, 1),
    ],
)
def test_only_a_score_that_needed_a_failed_look_up_is_unknown(run, query, word, row, during, after):
    run.fail(word)
    grade = run.grade(query, row)
    assert (grade.f1_lenient, grade.f1) == (during, None if query == ONE_IN_YORK else row == [CAT])
    assert (run.grade(query, row, "#+ match: lenient").verdict == "error") == (during is None)
    run.heal()
    assert run.grade(query, row).f1_lenient == after
    run.fail("SELECT")
    assert run.grade(query, row).f1_lenient == after


@pytest.mark.parametrize("bad", [Reply(400, "Query timed out"), Reply(body=NO_COLUMNS)])
def test_a_runs_keys_share_the_look_ups_that_worked(run, bad):
    options = Options(root=run.folder, endpoint=run.server.url)
    with contextlib.closing(Bench(options)) as bench:

        def queries_sent_for(name):
            (path := run.folder / name).write_text(
                f"#+ summary: Who?\n{bookshop.PREFIXES}{IN_BATH}"
            )
            run.server.queries.clear()
            bench.question(read_record(path, {})).prepare()
            return run.server.queries[1:]  # after the key's own

        run.server.script = lambda query: bad if "VALUES" in query else None
        failed = next(each for each in queries_sent_for("first.rq") if "VALUES" in each)
        run.heal()
        assert failed in queries_sent_for("second.rq")
        assert queries_sent_for("third.rq") == []


def test_a_zero_is_checked_against_the_data_as_it_is_now(run):
    query = f"{bookshop.PREFIXES}SELECT (COUNT(*) AS ?n) {{ ?who :livesIn ?who }}"
    with contextlib.closing(Bench(Options(root=run.folder, endpoint=run.server.url))) as bench:

        def prepare(name):
            (path := run.folder / name).write_text(f"#+ summary: How many?\n{query}")
            bench.question(read_record(path, {})).prepare()

        prepare("first.rq")
        run.server.load(bookshop.GRAPH.replace(":livesIn", ":dwellsIn"))
        with pytest.raises(EpisodeError, match="livesIn"):
            prepare("second.rq")


def test_shared_look_ups_are_forgotten_once_they_are_many():
    cache, large = SharedLookUps(), Probe(duration_s=0, columns=["n"], rows=[["1"]] * 9999)
    for query in "abcd":
        assert cache.get(query, lambda: large) is large
    assert list(cache.known) == ["d"]


def test_a_timeout_that_an_earlier_release_saved_is_asked_again(run):
    run.grade(IN_BATH, [CAT])
    (path,) = run.key_files
    forms = {"columns": [], "gaps": ["its labels are unknown: timed out"], "met_outage": False}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"forms": forms}))
    assert run.grade(IN_BATH, ["Cat Elm"]).f1_lenient == 1
    assert not Key.load(path).forms.gaps


def test_a_published_answer_gets_its_labels_from_the_graph_at_hand(run):
    query = f"{IN_BATH} LIMIT 1"  # today's graph gives another row, which is no tie
    published = Key(
        query_hash=digest(bookshop.PREFIXES + query),
        endpoint=f"{PUBLISHED}qald.json",
        date="2020-01-01",
        duration_s=0,
        columns=["who"],
        rows=[[f"<{ANN}>"]],
    )
    published.save(run.folder / "keys/q.json")
    grades = [run.grade(query, [name], "#+ match: lenient", "frozen") for name in ("Ann Oak", CAT)]
    assert [each.verdict for each in grades] == ["correct", "wrong"]


def test_only_a_strict_record_asks_for_no_other_columns(tmp_path):
    with contextlib.closing(Bench(Options(root=tmp_path))) as bench:
        for match in ("strict", "lenient"):
            (path := tmp_path / "q.rq").write_text(f"#+ summary: A?\n#+ match: {match}\nASK {{}}")
            brief = bench.question(read_record(path, {})).brief(Condition())
            assert ("columns asked for" in brief.system) == (match == "strict")


def test_an_unknown_lenient_score_is_shown_as_unknown():
    scores = {"f1_strict": 0, "f1_lenient": None, "set_f1": 0}
    assert tables(three_scores([result("q", "wrong", **scores)])) == [
        [["m", "0/1", "unknown", "0.00", "unknown", "0.00"]]
    ]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT (COUNT(*) AS ?n) { ?who :called ?name }",
        "ASK { ?who :livesIn :called }",
        "SELECT (MAX(?name) AS ?n) { ?who :called ?name }",
        "SELECT ?w (COUNT(?x) AS ?n) { ?w :name [] OPTIONAL { ?w :called ?x } } GROUP BY ?w",
    ],
)
def test_a_zero_that_rests_on_an_absent_term_is_an_error_and_is_not_saved(run, query):
    with pytest.raises(EpisodeError, match=r"<http://example.org/called> does not occur"):
        run.grade(query, [0])
    assert not run.key_files


@pytest.mark.parametrize(
    ("query", "header"),
    [
        ("SELECT (COUNT(*) AS ?n) { :ann :livesIn :bath }", ""),
        ("ASK { :ann :livesIn :bath FILTER NOT EXISTS { :ann :called [] } }", ""),
        ("ASK { ?who :called [] }", "#+ waive: {zero-key: nobody is}"),
    ],
)
def test_a_true_zero_grades_and_then_needs_no_graph(run, query, header):
    assert run.grade(query, [0], header).verdict == "correct"
    asked = len(run.server.queries)
    assert run.grade(query, [0], header).verdict == "correct"
    assert len(run.server.queries) == asked


def test_a_zero_whose_terms_cannot_be_looked_up_is_not_trusted(run):
    run.fail("LIMIT 1")
    with pytest.raises(EpisodeError, match="could not be confirmed"):
        run.grade("ASK { ?who :called [] }", [0])


def test_the_embedded_data_names_the_option():
    assert "--okn-data" in data_remedy(Key.model_construct(endpoint=f"{EMBEDDED} [0]"))
    assert not data_remedy(Key.model_construct(endpoint="kg.ttl [0]"))
