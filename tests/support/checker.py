"""``--okn-check`` without pytest around it."""

import contextlib
import itertools

from pytest_okn.checks.context import CheckContext
from pytest_okn.records.reader import corpus_of
from pytest_okn.records.reader import read_records
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.options import Options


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
    def context(self, **options):
        options = Options(root=self.project.path, profile="zoo", **options)
        with contextlib.closing(Bench(options)) as bench:
            yield CheckContext(bench, self.project.path / f".scratch-{next(self._runs)}")

    def questions(self, name, context):
        path = self.project.path / "corpora" / "zoo" / f"{name}.rq"
        records = read_records(path, corpus_of(path, self.project.path))
        return list(map(context.bench.question, records))

    def outcome(self, name="q", **options):
        with self.context(check=True, **options) as context:
            return context.check(self.questions(name, context))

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
