"""Make each kind of mistake in the embedded keys, and see whether the diagnosis names it.

The mistakes are edits of the keys' text, and share no code with the diagnosis. No control is in
reach. Run as a module, this prints the figures of docs/tested.md.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any
from typing import NamedTuple

from tabulate import tabulate

from benchmarks.workloads import ENVIRONMENT
from benchmarks.workloads import timed
from pytest_okn.cli import main as cli
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.graph.source import QueryError
from pytest_okn.kinds.rows.grade import RowsGrade
from pytest_okn.records.reader import read_record
from pytest_okn.report.run import load_run
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.options import Options
from pytest_okn.runs.question import Question
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.groups import grouped

KEYS = sorted((Path(__file__).parent.parent / "corpora/embedded").glob("*/*.rq"))
# The challenge's files are not distributed: questions.yml, graph.ttl.gz and answers/*.json.
CK25 = Path(os.environ.get("OKN_CK25", "../shared/cases/ck25")).absolute()

_SLOW_S = 5
_GENE_LINK = r"GRAPH graph:gene-disease \{ \?gene \S+ \?disease \}"
_ONE_COLUMN = r"SELECT DISTINCT (\?\w+) WHERE"
# The diagnosis that each should get, a pattern, and what takes its place.
MISTAKES = (
    ("hierarchy", r"subClassOf\*", "subClassOf+"),
    ("hierarchy", r"subClassOf\*", "subClassOf?"),
    ("hierarchy", r"(\?\w+) rdfs:subClassOf\* (obo:\w+)", r"VALUES \1 { \2 }"),
    ("wrong-term", r"obo:HP_\d+", "obo:HP_0001638"),
    ("wrong-term", r"obo:GO_\d+", "obo:GO_0006914"),
    ("wrong-term", r"obo:MONDO_\d+", "obo:MONDO_0019200"),
    ("wrong-term", r'skos:hiddenLabel "', 'rdfs:label "'),
    ("wrong-term", r"graph:(disease-phenotype|go-annotation)", "graph:gene-ids"),
    ("reversed", r"biolink:(has_phenotype|participates_in) \?", r"^biolink:\1 ?"),
    ("reversed", r"rdfs:subClassOf\*", "^rdfs:subClassOf*"),
    ("missing-hop", r"\?entry skos:exactMatch \?gene ;", "?gene"),
    ("missing-hop", r"\?entry (skos:hiddenLabel \S+) ; skos:exactMatch \?gene", r"?gene \1"),
    ("constraint-dropped", rf"(?s)(SELECT DISTINCT .*){_GENE_LINK}", r"\1"),
    ("constraint-dropped", r", obo:\w+", ""),
    ("constraint-dropped", r"VALUES \?\w+ \{.*\}", ""),
    ("constraint-added", r"rdfs:label (\?\w+)(?= [.}])", r'\g<0> FILTER(CONTAINS(\1, "1"))'),
    ("optional", rf"(?s)(COUNT.*)({_GENE_LINK})", r"\1OPTIONAL { \2 }"),
    ("optional", r"GRAPH graph:gene-ids \{ \?entry skos:exactMatch .*\}", r"OPTIONAL { \g<0> }"),
    ("counting", r"COUNT\(DISTINCT \?\w+\)", "COUNT(*)"),
    ("counting", r"COUNT\(DISTINCT \?gene\)", "COUNT(DISTINCT ?disease)"),
    ("counting", _ONE_COLUMN, r"SELECT (COUNT(DISTINCT \1) AS ?n) WHERE"),
    ("ranking", r"DESC\(", "ASC("),
    ("ranking", r"LIMIT 10", "LIMIT 5"),
    ("ranking", r"\}\s*\Z", "} LIMIT 3"),
    ("absent-term", r"biolink:(has_phenotype|participates_in)", r"biolink:is_\1"),
    ("absent-term", r"obo:(HP|GO|MONDO)_(\d+)", r"obo:\1:\2"),
    ("absent-term", r'"ADCY3" ;', '"adcy3" ;'),
    ("dead-pattern", r"IRI\(REPLACE\(STR\((\?\w+)\).*\)\) AS", r"\1 AS"),
    ("dead-pattern", r"GRAPH graph:gene-disease \{", r"\g<0> ?disease a ?gene ."),
    (
        "extra-columns",
        r"(?s)SELECT DISTINCT (.*?) WHERE(.* \?disease )",
        r"SELECT DISTINCT \1 ?disease WHERE\2",
    ),
    ("missing-columns", r"SELECT DISTINCT (\?\w+) \?\w+", r"SELECT DISTINCT \1"),
    ("label-for-iri", r"(?s)DISTINCT \?(disease|phenotype)_label WHERE", r"DISTINCT ?\1 WHERE"),
    ("duplicates", r"SELECT DISTINCT", "SELECT"),
    ("unbound-column", r"SELECT DISTINCT (\?\w+)", r"SELECT DISTINCT \1_"),
    ("query-failed", r"PREFIX biolink: \S+", ""),
)


class Trial(NamedTuple):
    mistake: str
    record: str
    query: str
    named: list[str]  # the diagnoses' ids
    named_from_rows: list[str] | None  # without the query; None if there was no table
    seconds: float


def trials(keys: Sequence[Path] = KEYS, *, from_rows: bool = False) -> Iterator[Trial]:
    """One for each mistake that fits a key, changes its result and runs in good time."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with contextlib.closing(Bench(Options(root=folder))) as bench:
            for key in keys:
                record = read_record(Path(shutil.copy(key, folder)), {})
                if record.kind == "rows":
                    yield from _of_record(bench.question(record), from_rows)
                record.path.unlink()


def _of_record(question: Question[Any], from_rows: bool) -> Iterator[Trial]:
    question.prepare()
    record = question.record
    key = question.key_text().query or ""
    for mistake, pattern, replacement in MISTAKES:
        if (query := re.sub(pattern, replacement, key, count=1)) == key:
            continue
        try:
            answer = question.context.source.select(query, Deadline.after(_SLOW_S)).as_answer()
            result = ToolResult.of(answer.model_dump())
        except QueryError as error:
            if mistake != "query-failed":
                continue
            answer, result = None, ToolResult.mistake("syntax", str(error))
        call = ToolCall(tool="query", arguments={"sparql": query}, result=result)
        started = time.perf_counter()
        named = _named(question, answer, [call])
        seconds = time.perf_counter() - started
        if named is not None:
            alone = _named(question, answer, []) if from_rows and answer and answer.rows else None
            yield Trial(mistake, record.name, query, named, alone, seconds)


def _named(
    question: Question[Any], answer: Answer | None, calls: list[ToolCall]
) -> list[str] | None:
    """None for a right answer."""
    episode = Episode(
        id=EpisodeId(corpus="", record=question.record.name, model="mistaken"),
        status="finished",
        started="",
        system="",
        prompt="",
        calls=calls,
        submission=answer,
        is_replay=True,
    )
    grade = question.grade(episode)
    assert isinstance(grade, RowsGrade)
    return None if grade.verdict == "correct" else [each.id for each in grade.diagnoses]


def median_seconds() -> float:
    return median(trial.seconds for trial in trials())


def ck25_seconds(*options: str) -> float:
    """Return the processor time of a whole run of CK25's answers, with its store's."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "pytest.ini").write_text("[pytest]\n")
        with contextlib.redirect_stdout(None):
            assert cli(["import", str(CK25 / "questions.yml"), "--out", str(folder / "ck25")]) == 0
        models = [f"--okn-model=answers:{path}" for path in sorted(CK25.glob("answers/*.json"))]
        run = ["ck25", f"--okn-data={CK25 / 'graph.ttl.gz'}", *models, "--okn-out=run", *options]
        before = os.times()
        command = [sys.executable, "-m", "pytest", "-q", "--tb=no", *run]
        subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True)
        after = os.times()
        assert (folder / "run/index.html").exists()
    return sum(after[2:4]) - sum(before[2:4])


def long_miss_seconds() -> float:
    """Return the time of a whole run of one answer, with two mistakes, to a key of 100,000 rows."""
    people = (
        f':p{i} a :Person ; :name "Person {i}" ; :age {i % 90} ; '
        f":livesIn :c{i % 100} ; :worksIn :c{(i * 7 + i // 100) % 100} ."
        for i in range(100_000)
    )
    cities = (f':c{c} :name "City {c}" .' for c in range(100))
    prefix = "PREFIX : <http://example.org/>"
    query = (
        f"{prefix} SELECT ?p ?name ?city {{ ?p a :Person ; :name ?name ; :age ?age ; "
        ":livesIn ?c . ?c :name ?city FILTER(?age >= 0) }"
    )
    wrong = query.replace(":livesIn", ":worksIn").replace(">= 0", "> 3")
    files = {
        "pytest.ini": "[pytest]\n",
        "kg.ttl": "\n".join([prefix, *cities, *people]),
        "q.rq": f"#+ summary: Where does each person live?\n{query}",
        "a.jsonl": json.dumps({"id": "q", "query": wrong}),
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in files.items():
            (folder / file).write_text(text)
        run = ["--okn-data=kg.ttl", "--okn-model=answers:a.jsonl", "--okn-fail-under=0"]
        seconds = timed([sys.executable, "-m", "pytest", "q.rq", *run, "--okn-out=run"], folder)
        (result,) = load_run(folder / "run").results
        assert isinstance(result, RowsGrade)
        assert (len(result.diagnoses[0].edit), result.probes_bounded) == (2, False)
    return seconds


def main() -> None:
    done = list(trials(from_rows=True))
    rows = []
    for mistake, each in {**grouped(done, lambda trial: trial.mistake), "All": done}.items():
        blind = [(t.mistake, t.named_from_rows) for t in each if t.named_from_rows is not None]
        first = sum(trial.named[:1] == [trial.mistake] for trial in each)
        among = sum(trial.mistake in trial.named for trial in each)
        right = sum(named[:1] == [made] for made, named in blind)
        silent = sum(not named for _, named in blind)
        rows.append([mistake, len(each), first, among, len(blind), right, silent])
    header = [
        "Mistake",
        "Made",
        "Named first",
        "Named",
        "With rows",
        "Named first from them",
        "Unexplained",
    ]
    print(tabulate(rows, header, tablefmt="github"))
    print(f"\nMedian: {median(trial.seconds for trial in done):.3f} s a miss")


if __name__ == "__main__":
    main()
