"""``pytest-okn draft`` from start to end, and what it tells the author."""

import contextlib
import os
import shlex
import signal
import tempfile
from collections import Counter
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_okn.authoring.draft.search import DraftSearch
from pytest_okn.authoring.draft.search import DraftTrial
from pytest_okn.authoring.draft.shapes import SHAPES
from pytest_okn.authoring.draft.shapes import Shape
from pytest_okn.authoring.draft.survey import Survey
from pytest_okn.authoring.draft.writing import DraftedFiles
from pytest_okn.authoring.draft.writing import RecordWriter
from pytest_okn.authoring.narrator import Narrator
from pytest_okn.authoring.narrator import say
from pytest_okn.checks.context import CheckContext
from pytest_okn.graph.dataset import named_graphs
from pytest_okn.graph.prefixes import data_prefixes
from pytest_okn.graph.prober import OutOfBudget
from pytest_okn.graph.prober import ProbeBudget
from pytest_okn.graph.source import SparqlError
from pytest_okn.query.nodes import Iri
from pytest_okn.records.controls import CONTROLS
from pytest_okn.records.controls import nearest_controls
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.options import Options
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest
from pytest_okn.util.files import write_atomically
from pytest_okn.util.processes import handling
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

_MOST_GRAPHS = 12
_LONGEST_QUERY_S = 15  # a slower key would be a poor one, and a slower sample is no sample


@dataclass(frozen=True)
class DraftRequest:
    """What the author asked for."""

    out: Path
    count: int
    seed: int
    graphs: Sequence[str]  # IRIs or local names; empty for all
    budget: ProbeBudget
    is_verbose: bool
    pytest_options: Sequence[str]  # that name the same data, for the next command


def draft_records(options: Options, request: DraftRequest) -> int:
    """Write records into ``request.out``, say what came of it, and return how many there are."""
    if request.out.exists() and not request.out.is_dir():
        raise InputError(f"--out: {request.out} is a file. Name a folder.")
    with (
        tempfile.TemporaryDirectory(prefix="okn-draft-") as scratch,
        handling(signal.SIGTERM, signal.default_int_handler),
    ):
        for_trials = options.model_copy(update={"controls": Path(scratch, CONTROLS)})
        Path(scratch, CONTROLS).mkdir()
        with contextlib.closing(Bench(for_trials)) as bench:
            context = CheckContext(
                bench, Path(scratch), request.budget._replace(each_s=_LONGEST_QUERY_S)
            )
            drafting = _Drafting(request, context, options.load_profile().controls)
            try:
                drafting.run(Path(scratch))
            except (OutOfBudget, KeyboardInterrupt) as reason:
                drafting.stopped = str(reason) or "it was interrupted"
            except SparqlError as error:
                raise InputError(f"the graph cannot be sampled: {one_line(str(error))}") from error
            say(*drafting.summary())
    return drafting.kept.total()


class _Drafting:
    """One run of the command. Each record is written when it is found, so none is lost."""

    def __init__(self, request: DraftRequest, context: CheckContext, controls: Path | None) -> None:
        self._request, self._context, self._prober = request, context, context.prober
        out = request.out.absolute()
        root = controls or nearest_controls(out) or out / CONTROLS
        self._controls = root if root.parent == out else root / out.name
        self._survey = Survey(self._prober.select, request.seed)
        self._search: DraftSearch | None = None
        self._drops: dict[Shape, Counter[str]] = defaultdict(Counter)
        self._files: Counter[str] = Counter()
        self._notes: list[str] = []
        self._narrator = Narrator(self._prober)
        self.kept: Counter[Shape] = Counter()
        self.stopped: str | None = None

    def run(self, scratch: Path) -> None:
        survey, request = self._survey, self._request
        self._narrator.tell(f"Sampling {self._prober.name}")
        every = [Iri(each) for each in named_graphs(self._prober.select)]
        graphs = self._chosen(every)
        for graph in graphs:
            self._narrator.tell(f"  the graph {graph.local_name}")
            survey.sample(graph)
        if sees_all := len(graphs) == len(every):
            survey.sample(None)
        survey.conclude()
        ends = (end.type for link in survey.links for end in (link.subject, link.value))
        classes, predicates = set(filter(None, ends)), {link.predicate for link in survey.links}
        self._narrator.tell(f"Classes to ask about: {len(classes)}. Predicates: {len(predicates)}.")
        declared = data_prefixes(self._context.bench.profile.sparql)
        writer = RecordWriter(declared, classes | predicates, is_scoped=len(every) > 1)
        self._search = DraftSearch(survey, writer, self._context, scratch, every, sees_all=sees_all)
        for trial in self._search.trials(request.count):
            self._add(trial)

    def _chosen(self, every: list[Iri]) -> list[Iri]:
        wanted = self._request.graphs
        names = {name for graph in every for name in (graph.value, graph.local_name)}
        for name in wanted:
            if name not in names:
                advice = suggest(name, names) if names else "The data has no named graphs."
                raise InputError(f"--graph: there is no graph {name!r}. {advice}")
        if wanted:
            return [each for each in every if {each.value, each.local_name} & set(wanted)]
        if len(every) > _MOST_GRAPHS:
            sampled = f"{_MOST_GRAPHS} of the {len(every)} named graphs were sampled"
            self._notes.append(f"Only {sampled}. Choose others with --graph.")
        return sorted(self._survey.shuffled(every)[:_MOST_GRAPHS], key=str)

    def _add(self, trial: DraftTrial) -> None:
        names = ", ".join(trial.files.records)
        if trial.drop is None:
            outcome = self._save(trial.files)
            self._files[outcome] += len(trial.files.records)
            self.kept[trial.shape] += len(trial.files.records)
            self._narrator.tell(f"{self._place()} {outcome} {names}")
            return
        self._drops[trial.shape][trial.drop.reason] += 1
        if self._request.is_verbose:
            self._narrator.tell(f"{self._place()} dropped {names}: {one_line(trial.drop.detail)}")
        elif self._narrator.is_overdue:
            self._narrator.tell(
                f"{self._place()} trying {trial.shape.name}, after {self._narrator.spent}"
            )

    def _save(self, files: DraftedFiles) -> str:
        """Write a question's files and return "wrote", or "kept" if one of its records exists.

        No file is overwritten.
        """
        records = {self._request.out / name: text for name, text in files.records.items()}
        if any(map(os.path.lexists, records)):
            return "kept"
        controls = {self._controls / name: text for name, text in files.controls.items()}
        for path, text in (records | controls).items():
            with contextlib.suppress(FileExistsError):
                write_atomically(path, text, overwrite=False)
                self._files["control"] += path in controls
        return "wrote"

    def summary(self) -> Iterator[str]:
        """Yield the last lines: what was written, what was not found, and what to do next."""
        request, files, out = self._request, self._files, os.path.relpath(self._request.out)
        where = f" in {os.path.relpath(self._controls)}" if files["control"] else ""
        yield (
            f"Wrote {counted(files['wrote'], 'record')} in {out} and "
            f"{counted(files['control'], 'control')}{where}, after {self._narrator.spent}."
        )
        if files["kept"]:
            yield f"Left {counted(files['kept'], 'record')} that {out} had already, untouched."
        yield from (f"{self.kept[s]:6}  {s.name}" for s in SHAPES if self.kept[s])
        if self._search:
            yield from self._not_found(self._search)
        if self._survey.failures:
            yield f"{counted(self._survey.failures, 'sample')} failed, so a trap may be missed."
        yield from self._notes
        if self.kept.total() < request.count:
            reason = self.stopped or "the graph gave no more questions that are fair"
            if self._search and not (self._survey.links or self.stopped):
                reason = (
                    "the samples have no other predicate than names, types and unlabelled codes"
                )
            yield f"Stopped at {self.kept.total()} of {request.count} records: {reason}."
        if self.kept:
            command = shlex.join(["pytest", out, *request.pytest_options, "--okn-model", "opus"])
            yield f"Read the questions, reword any that you like, and then run:\n  {command}"

    def _not_found(self, search: DraftSearch) -> Iterator[str]:
        missing = [shape for shape in SHAPES if not self.kept[shape]]
        if absent := [shape for shape in missing if shape not in search.unfinished]:
            yield "Looked for, and not found:"
        for shape in absent:
            drops = ", ".join(f"{n} {reason}" for reason, n in self._drops[shape].most_common())
            yield f"  {shape.name}: {shape.trap}" + (f" (dropped: {drops})" if drops else "")
        if unreached := [shape.name for shape in missing if shape in search.unfinished]:
            yield f"Not reached: {', '.join(unreached)}."

    def _place(self) -> str:
        return f"[{self.kept.total()}/{self._request.count}]"
