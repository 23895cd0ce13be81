import contextlib
import itertools

import pytest

from pytest_okn.checks.bench import Bench
from pytest_okn.checks.record import check_file
from pytest_okn.records.reader import corpus_of
from pytest_okn.records.reader import read_records
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.options import Options
from support.sparql_server import SparqlServer


class Checker:
    """Checks the project's records in this process, against an endpoint on loopback."""

    def __init__(self, project, server):
        self.project = project
        self.server = server
        self._runs = itertools.count()
        self.sparql()

    def sparql(self, more=""):
        self.project.profile(sparql=f'endpoint = "{self.server.url}"\n{more}')

    @contextlib.contextmanager
    def bench(self, **options):
        options = Options(root=self.project.path, profile="zoo", **options)
        with contextlib.closing(Harness(options)) as harness:
            yield Bench(harness, self.project.path / f".scratch-{next(self._runs)}")

    def exams(self, name, bench):
        path = self.project.path / "corpora" / "zoo" / f"{name}.rq"
        records = read_records(path, corpus_of(path, self.project.path))
        return list(map(bench.harness.exam, records))

    def outcome(self, name="q", **options):
        with self.bench(check=True, **options) as bench:
            return check_file(self.exams(name, bench), bench)

    def rules(self, name="q", **options):
        return [finding.rule for finding in self.outcome(name, **options).findings]

    def finding(self, name="q", **options):
        (finding,) = self.outcome(name, **options).findings
        return finding

    def ask(self, query, summary="Name them.", header="", name="q"):
        self.project.record(name, f"PREFIX : <http://example.org/>\n{query}", summary, header)
        return self

    def control(self, name, query, header=""):
        text = f"#+ summary: a mistake\n{header}\nPREFIX : <http://example.org/>\n{query}"
        self.project.write(f"controls/zoo/{name}.rq", text)


@pytest.fixture
def check(project):
    with SparqlServer() as server:
        yield Checker(project, server)
