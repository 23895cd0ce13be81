"""The agents of reports/example: a pytest plugin. They are scripts, and no model is behind them.

Each starts from the record's own key, and puts in the mistake that its script gives for that
question and attempt. The tools, the data, the grades and the diagnoses are real.
"""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from pytest_okn.api import Agent
from pytest_okn.api import Log
from pytest_okn.api import Task

CORPUS = Path(__file__).parent.parent / "corpora/embedded/ontology"

# One letter for each attempt, for the records in the order of their names. A dot is no mistake.
SCRIPTS = {
    "scripted-careful": ".. .. .. .. .. .+ .. .. .. .. .c ..",
    "scripted-hasty": ".. d. .. .c rr .r +. d. .. c. rr .p",
    "scripted-guesser": "a. .v pa m. ra vr a+ rp .a vd ar rm",
}
MISTAKES: dict[str, Callable[[str], str]] = {
    ".": lambda query: query,
    "r": lambda query: re.sub(
        r"GRAPH graph:ontology \{ (\?\w+) rdfs:subClassOf\* (\S+) \}", r"VALUES \1 { \2 }", query
    ),
    "+": lambda query: query.replace("subClassOf*", "subClassOf+"),
    "c": lambda query: query.replace("SELECT DISTINCT", "SELECT DISTINCT ?gene", 1),
    "d": lambda query: query.replace("SELECT DISTINCT", "SELECT", 1),
    "a": lambda query: query.replace(":gene_associated_with_condition", ":associated_with"),
    "v": lambda query: re.sub(
        r"(\?\w+) (biolink:(?:has_phenotype|participates_in)) (\?\w+)", r"\3 \2 \1", query
    ),
    "p": lambda query: re.sub(r"PREFIX biolink:.*\n", "", query),
}


class Scripted:
    def __init__(self, script: str) -> None:
        records = sorted(path.stem for path in CORPUS.glob("*.rq"))
        self._letters = dict(zip(records, script.split(), strict=True))
        self._attempts: Counter[str] = Counter()

    def run(self, task: Task, log: Log) -> None:
        assert task.question
        assert task.gateway
        record, call = task.question.record, task.gateway.call
        letter = self._letters[record][self._attempts[record]]
        self._attempts[record] += 1
        log.cost_usd, log.cost_complete, log.agent_version = 0.0, True, "a script, not a model"
        if letter == "m":  # from memory
            log.add_turn("I know this one without the graphs.")
            call("submit_answer", {"columns": ["symbol"], "rows": [["ANOS1"], ["FGFR1"]]})
            return
        term = record.rpartition("_")[2].replace("-", " ")
        log.add_turn(f"First I need the term for {term}.")
        call("lookup_uri", {"label": term})
        text = (CORPUS / f"{record}.rq").read_text(encoding="utf-8")
        log.add_turn("The first is the one. Now I can join it to the genes.")
        if call("query", {"sparql": MISTAKES[letter](text[text.index("PREFIX") :])}).is_error:
            log.final_message = "The query failed, so I have no answer."
            return
        log.add_turn("That is the table that was asked for.")
        call("submit_answer", {"last_result": True})


_AGENTS = {name: Scripted(script) for name, script in SCRIPTS.items()}


def pytest_okn_agent(model: str) -> Agent | None:
    return _AGENTS.get(model)
