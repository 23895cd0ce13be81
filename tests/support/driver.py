"""A project's run without pytest around it, and with no report."""

import contextlib
import runpy

from pytest_okn.records.reader import corpus_of
from pytest_okn.records.reader import is_record
from pytest_okn.records.reader import read_records
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.harness import NotRun
from pytest_okn.runs.manifest import Plan
from pytest_okn.runs.options import Options
from pytest_okn.runs.start import claim_folder
from pytest_okn.runs.start import open_run
from pytest_okn.runs.start import preflight


def drive(root, models, only, options):
    """Yield the stored result of each episode that runs. Nothing interrupts an agent that hangs."""
    options = Options(root=root, model=models, **options)
    with contextlib.ExitStack() as stack:
        bench = stack.enter_context(contextlib.closing(Bench(options, _agent_hook(root))))
        preflight(bench)
        harness = Harness(bench, claim_folder(options, stack))
        paths = sorted(path for folder in bench.profile.corpora for path in folder.rglob("*"))
        questions = [
            bench.question(record, harness.folder)
            for path in paths
            if is_record(path) and only in path.name
            for record in read_records(path, corpus_of(path, root))
        ]
        episodes = [(each, id) for each in questions for id in bench.episode_ids(each)]
        plan = Plan(
            questions={id.question: each.record.fingerprint() for each, id in episodes},
            files=sorted({options.relative(each.record.path) for each in questions}),
            episodes=[id for _, id in episodes],
        )
        open_run(harness, plan, "pytest")
        for question, id in episodes:
            with contextlib.suppress(NotRun):
                yield harness.result(question, id, contextlib.nullcontext).as_stored()


def _agent_hook(root):
    conftest = root / "conftest.py"
    names = runpy.run_path(str(conftest)) if conftest.exists() else {}
    return names.get("pytest_okn_agent", lambda model: None)
