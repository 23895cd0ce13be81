"""Writing a review's decisions into the project, as plain records and controls.

Each decision is tried by grading the answer again, as a rescoring will. One that does not have
its effect is undone.
"""

import contextlib
import functools
import shutil
from collections.abc import Callable
from collections.abc import Iterator
from pathlib import Path

from pytest_okn.authoring.record_text import edit_lines
from pytest_okn.authoring.review.answers import WrongAnswer
from pytest_okn.authoring.review.texts import as_template
from pytest_okn.authoring.review.texts import as_written
from pytest_okn.authoring.review.texts import control_text
from pytest_okn.authoring.review.texts import query_of_rows
from pytest_okn.authoring.review.texts import with_query
from pytest_okn.core.episode import EpisodeId
from pytest_okn.graph.connect import NO_GRAPH
from pytest_okn.graph.connect import as_run
from pytest_okn.graph.keys import FrozenKey
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.readonly import refuse_service
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import Source
from pytest_okn.graph.source import SparqlError
from pytest_okn.graph.store import LocalStore
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.grade import RowsGrade
from pytest_okn.kinds.rows.question import RowsQuestion
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.records.controls import CONTROLS
from pytest_okn.records.controls import ControlFinder
from pytest_okn.records.controls import nearest_controls
from pytest_okn.records.controls import read_control
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.records.profile import BUNDLE
from pytest_okn.records.reader import corpus_of
from pytest_okn.records.reader import read_records
from pytest_okn.records.record import KeyText
from pytest_okn.report.page.views import inside
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.options import Options
from pytest_okn.runs.question import Context
from pytest_okn.runs.rescore import SavedRun
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import scratch_folder
from pytest_okn.util.files import write_atomically

_Keep = Callable[[Path], Path]


class _NoEffect(InputError):
    """A query does not give the answer that it was to stand for."""


class ReviewedProject:
    """The records and controls of a run, as they are now."""

    def __init__(self, run: SavedRun, options: Options, resources: contextlib.ExitStack) -> None:
        self.written: dict[Path, None] = {}  # each file that has changed, in order
        self._run = run
        self._options = options
        self._resources = resources
        self._files: dict[str, Path] = {}  # by question
        self.ordered: set[str] = set()  # the questions whose rows' order counts
        for path in run.record_paths(options.root):
            with contextlib.suppress(InputError):  # ``record_of`` says so, if it matters
                for question, record in self._records_in(path).items():
                    self._files[question] = path
                    self.ordered |= {question} if record.ordered else set()

    def record_of(self, answer: WrongAnswer) -> RowsRecord:
        """Return the record of the question that was answered, as its file is now.

        Raise ``InputError`` if the record is gone, or its question has changed since the run.
        """
        question = answer.result.question
        path = self._files.get(question)
        if not path or not (record := self._records_in(path).get(question)):
            raise InputError(f"{question} is gone or cannot be read. Restore it.")
        if self._has_changed(record, question, "question"):
            raise InputError(f"the question of {question} has changed since the run. Run it again.")
        return record

    def is_decided(self, answer: WrongAnswer) -> bool:
        """Return whether a wrong answer has been judged, or is settled by a decision since the run.

        Raises ``InputError`` if its record has changed, so that its grade is out of date.
        """
        record = self.record_of(answer)
        if self._has_changed(record, answer.result.question, "query"):
            raise InputError(f"the key of {answer.result.question} has changed. Rescore the run.")
        if self._control_path(record, answer).exists():
            return True
        with contextlib.suppress(EpisodeError, InputError):
            then = KeyText.load(inside(self._run.folder.path, answer.result.record_file or "."))
            now = self._controls().controls_of(record)
            if {each.id for each in now if each.serves(record)} - {c.id for c in then.controls}:
                grade = self._grade(answer)
                return grade.verdict == "correct" or bool(grade.cause)
        return False

    def accept(self, answer: WrongAnswer) -> str:
        """Save an answer as another correct one for its question. Return a message for the user."""
        if not answer.table.rows:
            raise InputError(
                "an empty answer cannot be accepted, or finding nothing would pass. If nothing is "
                "right, correct the key and add `#+ waive: {empty-key: <reason>}`."
            )
        summary = f"the reading of {answer.result.model}"
        return self._write_control(answer, summary, is_accepted=True)

    def reject(self, answer: WrongAnswer) -> str:
        """Save an answer as a known mistake for its question. Return a message for the user."""
        names = [each.name for each in answer.result.diagnoses]
        return self._write_control(answer, next(iter(names), "judged wrong"), is_accepted=False)

    def replace_key(self, answer: WrongAnswer) -> str:
        """Make an answer's query the answer key of its question. Return a message for the user."""
        record, result = self._writable(answer), answer.result
        if not result.query:
            raise InputError("it has no query to make the key. Accept it, which keeps its rows.")
        query = as_template(as_written(result.query, record), record)
        name = self._options.relative(record.path)
        if query == record.template.query:
            return f"Its query is already the key of {name}."
        if self._has_changed(record, result.question, "query"):
            raise InputError(f"the key in {name} has changed since the run. Rescore the run first.")
        with self._undoing() as keep:
            self._run_once(as_written(result.query, record), record)
            if (control := self._control_path(record, answer)).exists():
                keep(control).unlink()  # an earlier decision on the same answer
            edit_lines(keep(record.path.resolve()), lambda lines: with_query(lines, query))
            cases = self._records_in(record.path).values()
            for case in cases:
                self._freeze(case, case.path, case.query, self._bench.source, keep)
            grade = self._grade(answer)
            if grade.verdict != "correct" or grade.accepted:
                raise _NoEffect("its query does not give the rows that it handed in. Accept those.")
        others = f", for all its {len(cases)} cases" if len(cases) > 1 else ""
        return f"Made its query the key of {name}{others}."

    def _write_control(self, answer: WrongAnswer, summary: str, *, is_accepted: bool) -> str:
        """Save an answer's query as an accepted alternative or a known mistake. Return a message.

        If it has no query that reproduces its rows, save the rows themselves.
        """
        record = self._writable(answer)
        path = self._control_path(record, answer)
        done = "Accepted" if is_accepted else "Recorded as wrong"
        name = self._options.relative(path)
        if path.exists() and read_control(path).accepted == is_accepted:
            return f"{done} already, in {name}."
        if (query := answer.result.query) and self._bench.source is not NO_GRAPH:
            with contextlib.suppress(_NoEffect):
                query = as_written(query, record)
                text = control_text(record, summary, query, is_accepted=is_accepted)
                self._try_control(answer, text, query, self._bench.source)
                return f"{done}: its query is in {name}."
        query = query_of_rows(answer.table, in_order=record.ordered)
        text = control_text(record, summary, query, is_accepted=is_accepted)
        with contextlib.closing(LocalStore([], "a reviewed answer")) as empty:
            self._try_control(answer, text, query, empty)
        return f"{done}: its rows are in {name}."

    def _try_control(self, answer: WrongAnswer, text: str, query: str, source: Source) -> None:
        record = self.record_of(answer)
        with self._undoing() as keep:
            self._run_once(query, record, source)
            write_atomically(path := keep(self._control_path(record, answer)), text)
            control = read_control(path)
            self._freeze(record, path, control.query, source, keep)
            try:
                grade = self._grade(answer)
            except EpisodeError as error:  # as when an ordered record's reading has no order
                if isinstance(error.__cause__, EndpointError):
                    raise
                raise _NoEffect(str(error)) from error
            if control.accepted:
                has_effect = grade.verdict == "correct"
            else:
                tested = any(each.id == control.id for each in grade.controls_tested)
                has_effect = tested and bool(grade.cause or not is_telling(answer.table))
            if not has_effect:
                raise _NoEffect(f"a control in {path.parent} would not match it, so none was kept.")

    def _run_once(self, query: str, record: RowsRecord, source: Source | None = None) -> None:
        """Run an agent's query before it is saved, and raise if it fails or has a SERVICE clause.

        A SERVICE clause would send each later run to another server.
        """
        try:
            refuse_service(query)
            Prober(source or self._bench.source).select(as_run(query, record.tags, self._spec))
        except QueryError as error:
            raise _NoEffect(f"its query fails on the graph: {error}") from error
        except EndpointError as error:
            raise InputError(f"its query could not be tried: {error}") from error

    def _freeze(
        self, record: RowsRecord, file: Path, query: str, source: Source, keep: _Keep
    ) -> None:
        """Store the rows of ``query``, the new query in ``file``, if ``record``'s key is stored.

        Rescoring would refuse the new query otherwise. ``keep`` notes the path, for undoing the
        write.
        """
        root = self._options.root
        if FrozenKey(root, record.corpus, record.path, record.case).path.exists():
            query, prober = as_run(query, record.tags, self._spec), Prober(source)
            key = (
                Key.fetch(query, prober).with_forms(query, prober.select).with_prefixes(self._spec)
            )
            key.save(keep(FrozenKey(root, record.corpus, file, record.case).path))

    @contextlib.contextmanager
    def _undoing(self) -> Iterator[_Keep]:
        """Undo the block's writes if it fails. Pass each path to the yielded function first."""
        before: dict[Path, bytes | None] = {}
        new_folders: list[Path] = []

        def keep(path: Path) -> Path:
            before.setdefault(path, path.read_bytes() if path.exists() else None)
            new_folders.extend(each for each in path.parents if not each.exists())
            return path

        try:
            yield keep
        except BaseException as error:
            for path, data in before.items():
                if data is None:
                    path.unlink(missing_ok=True)
                else:
                    path.write_bytes(data)
            for folder in new_folders:
                with contextlib.suppress(OSError):
                    folder.rmdir()
            if isinstance(error, EpisodeError | SparqlError):
                raise InputError(str(error)) from error
            raise
        self.written |= dict.fromkeys(before)

    def _grade(self, answer: WrongAnswer) -> RowsGrade:
        bench, folder = self._bench, RunFolder(self._scratch)
        graphs = bench.options, bench.profile, bench.source
        context = Context(*graphs, folder, bench.models.supporting, self._controls())
        question = RowsQuestion(self.record_of(answer), context)
        question.prepare()
        return question.grade(answer.episode)

    def _writable(self, answer: WrongAnswer) -> RowsRecord:
        record = self.record_of(answer)
        if record.path.is_relative_to(BUNDLE) and "site-packages" in record.path.parts:
            raise InputError(f"{record.path.name} is installed with pytest-okn. Run a copy of it.")
        return record

    def _control_path(self, record: RowsRecord, answer: WrongAnswer) -> Path:
        """Return the path of the file that records the decision on an answer.

        It lies with the record's other known mistakes and accepted alternatives, if it has any.
        """
        name = f"{record.name}.{answer.id(in_order=record.ordered)}.rq"
        if others := self._controls().controls_of(record):
            return others[0].path.with_name(name)
        root, corpus = self._options.root, record.path.parent
        top = root if corpus.is_relative_to(root) else corpus.parent
        controls = self._bench.profile.controls or nearest_controls(corpus) or top / CONTROLS
        base = controls.parent if corpus.is_relative_to(controls.parent) else corpus.parent
        parts = corpus.relative_to(base).parts
        return controls.joinpath(*parts[parts[:1] == ("corpora",) :], name)

    def _controls(self) -> ControlFinder:
        return ControlFinder(self._bench.profile.controls)  # a new one sees the new files

    def _records_in(self, path: Path) -> dict[str, RowsRecord]:
        records = read_records(path, corpus_of(path, self._options.root))
        return {
            EpisodeId(corpus=each.corpus, record=each.name, case=each.case, model="").question: each
            for each in records
            if isinstance(each, RowsRecord)
        }

    def _has_changed(self, record: RowsRecord, question: str, part: str) -> bool:
        return self._run.manifest.plan.questions[question][part] != record.fingerprint()[part]

    @property
    def _spec(self) -> SparqlSpec:
        return self._bench.profile.sparql

    @functools.cached_property
    def _bench(self) -> Bench:
        return self._resources.enter_context(contextlib.closing(self._run.bench(self._options)))

    @functools.cached_property
    def _scratch(self) -> Path:
        """A temporary folder with a copy of the run's keys, so that regrading leaves them alone."""
        folder = Path(self._resources.enter_context(scratch_folder()))
        with contextlib.suppress(FileNotFoundError):
            shutil.copytree(self._run.folder.path / "keys", folder / "keys")
        return folder
