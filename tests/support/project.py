"""A user's project in miniature: an invented graph, one tier with its controls, and agents."""

import json
import textwrap

import pytest

from support.driver import drive
from support.processes import run_apart

GRAPH = """\
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:terms {
    :bird rdfs:label "bird" .
    :owl rdfs:label "owl" ; rdfs:subClassOf :bird .
    :blackbird rdfs:label "blackbird" ; rdfs:subClassOf :bird .
    :ladybird rdfs:label "ladybird" .
}
:zoo {
    :ada :name "Ada" ; :kind :bird .
    :bo :name "Bo" ; :kind :owl .
    :cy :name "Cy" ; :kind :blackbird .
    :di :name "Di" ; :kind :ladybird .
}
"""
_QUERY = """\
PREFIX : <http://example.org/>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
SELECT ?name {{ {} ?animal :kind ?kind ; :name ?name }}
"""
EXPAND = _QUERY.format("?kind rdfs:subClassOf* :bird .")  # Ada, Bo, Cy
EXACT = _QUERY.format("VALUES ?kind { :bird }")  # Ada
KEYWORD = _QUERY.format('?kind rdfs:label ?label FILTER(CONTAINS(?label, "bird"))')  # Ada, Cy, Di
QUESTION = "Name the birds."

_INI = """\
[pytest]
addopts = -p no_figures
pythonpath = .
okn_profile = zoo
"""
# Drawing takes most of a small run's time. `-p no:no_figures` brings it back.
_NO_FIGURES = """\
import pytest

def pytest_configure(config):
    if config.pluginmanager.has_plugin("okn-controller"):
        patch = pytest.MonkeyPatch()
        patch.setattr("pytest_okn.report.figures.save_figure", lambda figure, folder: None)
        config.add_cleanup(patch.undo)
"""
_NO_PAGE = "For the page, run with `-p no:no_figures` or `apart=True`."
_CONFTEST = """\
import os, pathlib, signal, time
from pytest_okn.api import *

EXPAND, EXACT, KEYWORD = {queries!r}

def submit(task, *names):
    task.gateway.call("submit_answer", {{"columns": ["x"], "rows": [[name] for name in names]}})

def solve(task):
    task.gateway.call("query", {{"sparql": EXACT if "exactly" in task.prompt else EXPAND}})
    task.gateway.call("submit_answer", {{"last_result": True}})

class Scripted:
    def __init__(self, model):
        self.model = model

    def run(self, task, log):
        with open({calls!r}, "a") as calls:
            print(self.model, file=calls)
        log.cost_usd, log.cost_complete = 0.25, True
{body}

def pytest_okn_agent(model):
    return Scripted(model) if model.startswith("scripted") else None
"""


def verdicts(results):
    return [each["verdict"] for each in results]


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self.write("kg.trig", GRAPH)
        self.write("pytest.ini", _INI)
        self.write("no_figures.py", _NO_FIGURES)
        self.profile()
        self.record("zoo-expand_birds", EXPAND)
        self.record("zoo-exact_birds", EXACT, f"{QUESTION} Use the term exactly.")
        self.write("controls/zoo/birds.A.rq", f"#+ summary: root term only\n{EXACT}")
        self.write("controls/zoo/birds.B.rq", f"#+ summary: keyword matching\n{KEYWORD}")

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def profile(self, more="", sparql='data = ["../kg.trig"]'):
        text = f'corpora = ["../corpora"]\n[sparql]\n{sparql}\n{textwrap.dedent(more)}'
        return self.write("profiles/zoo.toml", text)

    def record(self, name, query, summary=QUESTION, header=""):
        text = f"#+ summary: {summary}\n#+ tags: [zoo]\n{header}\n{query}"
        return self.write(f"corpora/zoo/{name}.rq", text)

    def agent(self, body="solve(task)", more=""):
        """Give every model whose name begins with "scripted" this body for ``run``."""
        text = _CONFTEST.format(
            queries=(EXPAND, EXACT, KEYWORD),
            calls=str(self.path / "calls.txt"),
            body=textwrap.indent(textwrap.dedent(body), " " * 8),
        )
        self.write("conftest.py", text + textwrap.dedent(more))

    @property
    def agent_calls(self):
        calls = self.path / "calls.txt"
        return len(calls.read_text().splitlines()) if calls.exists() else 0

    def drive(self, *models, only="", **options):
        """Run the records whose file names contain ``only``, and return the episodes' results.

        This takes a fraction of the time of ``run``, which is for tests of pytest's part or of
        the report. ``options`` are those of ``Options``, and bad input raises ``InputError``.
        """
        options = {"profile": "zoo", "out": self.path / "run"} | options
        return list(drive(self.path, models, only, options))

    def run(self, *args, out="run", apart=False):
        """Run pytest. A string of options is split at its spaces.

        It runs in this process, unless ``apart``: that is for signals, timeouts and secrets.
        xdist's workers always need it. A test of start-up or exit needs a new Python instead:
        ``pytester.runpytest_subprocess``.
        """
        words = [word for arg in args for word in (arg.split() if arg[0] == "-" else [arg])]
        words += [f"--okn-out={out}"] if out else []
        if apart or ("-n" in words and words[words.index("-n") + 1] != "0") or "--tx" in words:
            return run_apart(self.path, words)
        with pytest.MonkeyPatch.context() as patch:
            if not any("no:no_figures" in word for word in words):
                patch.setattr("pytest_okn.report.build.Episodes", lambda *_: None)
                patch.setattr("pytest_okn.report.build.render_page", lambda *_: _NO_PAGE)
            return self.pytester.runpytest_inprocess(*words, no_reraise_ctrlc=True)

    def resume(self, *args, folder="run", apart=False):
        return self.run(*args, f"--okn-resume={folder}", out=None, apart=apart)

    def report(self, folder="run"):
        return json.loads((self.path / folder / "report.json").read_text())

    def results(self, folder="run"):
        return self.results_in(self.path / folder)

    @staticmethod
    def results_in(folder):
        """The ``okn`` properties, by item name."""
        return {
            test["nodeid"].partition("::")[2]: entry["okn"]
            for test in json.loads((folder / "report.json").read_text())["tests"]
            for entry in test.get("user_properties", [])
            if "okn" in entry
        }

    def result(self, folder="run"):
        (result,) = self.results(folder).values()
        return result

    def episode(self, result, folder="run"):
        return json.loads((self.path / folder / result["episode_file"]).read_text())
