"""Trying sketches in turn, spread over the shapes and the classes, and keeping the sound ones."""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.authoring.cases.screen import Drop
from pytest_okn.authoring.cases.screen import Screen
from pytest_okn.authoring.cases.screen import Standard
from pytest_okn.authoring.cases.screen import capped
from pytest_okn.authoring.draft.english import plural
from pytest_okn.authoring.draft.routes import Hops
from pytest_okn.authoring.draft.shapes import SHAPES
from pytest_okn.authoring.draft.shapes import Shape
from pytest_okn.authoring.draft.shapes import top
from pytest_okn.authoring.draft.sketch import MOST_ROWS
from pytest_okn.authoring.draft.sketch import KeySketch
from pytest_okn.authoring.draft.sketch import Sketch
from pytest_okn.authoring.draft.sketch import as_filter
from pytest_okn.authoring.draft.survey import Survey
from pytest_okn.authoring.draft.writing import DraftedFiles
from pytest_okn.authoring.draft.writing import RecordWriter
from pytest_okn.checks.context import CheckContext
from pytest_okn.core.table import Row
from pytest_okn.graph.names import graphs_named
from pytest_okn.graph.source import QueryError
from pytest_okn.kinds.rows.record import read_rows_records
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import SUBCLASS_OF
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.tree import Unreadable
from pytest_okn.records.controls import CONTROLS
from pytest_okn.util.files import write_atomically

C = TypeVar("C")

_STANDARD = Standard(min_rows=1, max_rows=MOST_ROWS, max_f1=0.6)
_NESTING = re.compile(r"\b(?:parts?|contain\w*|within|located|includes|reports to)\b")
_MOST_COUNTED = 1000  # things in a count
_ROUTES_IN_VIEW = 200  # the plainest of a shape's, among which the next is chosen
_MOST_OF_A_ROUTE = 5  # questions, unless --count is large
_TRIES_OF_A_ROUTE = 12  # in a row, in vain
_TRIES_OF_A_SHAPE = 80


class DraftTrial(NamedTuple):
    """A sketch that was tried, and why it was dropped, if it was."""

    shape: Shape
    files: DraftedFiles
    drop: Drop | None


@dataclass
class _Route:
    """The questions that one shape can ask along some hops."""

    hops: Hops
    sketches: Iterator[Sketch]
    kept: int = 0
    misses: int = 0

    @functools.cached_property
    def topics(self) -> list[str]:
        """The classes and predicates along this path, which are tallied to vary the questions."""
        return [each for hop in self.hops for each in (hop.near.noun, hop.link.predicate.value)]

    @functools.cached_property
    def awkwardness(self) -> float:
        """A score for how badly questions along this predicate path read. Low is tried first."""
        first, last = self.hops[0], self.hops[-1]
        ends = (end for end in (first.far, last.near) if end.form == "thing")
        unclear = sum(hop.link.relation.form == "unclear" for hop in self.hops)
        is_a_value = last.near.form != "thing"
        is_vague = [*(not end.naming for end in ends), last.near.noun == "thing", is_a_value]
        unlabelled = sum(not hop.link.is_labelled for hop in self.hops) / len(self.hops)
        is_a_code = first.far.form == "text" and not first.fans_out
        is_a_loop = first.near.type == first.far.type is not None
        return (
            unclear
            + unlabelled
            + sum(is_vague)
            + is_a_loop
            + is_a_code
            + (first.far.form == "flag")
        )


def _is_hopeless(trial: DraftTrial) -> bool:
    """Return whether a top-N question was dropped for a reason that rules out its variants too.

    They all rank the same things, so any reason does, except that the deliberately wrong query
    scored too well.
    """
    return trial.shape.sketches is top and bool(trial.drop and trial.drop.reason != "weak-control")


class DraftSearch:
    """Finds sound questions on a surveyed graph. ``scratch`` holds each one while it is checked."""

    def __init__(
        self,
        survey: Survey,
        writer: RecordWriter,
        context: CheckContext,
        scratch: Path,
        graphs: Sequence[Iri],
        *,
        sees_all: bool,
    ) -> None:
        """List the predicate paths in ``survey`` that each type of question could be drafted along.

        ``graphs`` are the source's named graphs, and ``sees_all`` says that the survey sampled them
        all. Drafts are checked in the folder ``scratch``.
        """
        self._survey, self._writer, self._context, self._scratch = survey, writer, context, scratch
        self._screen = Screen(_STANDARD, (), context)
        self._sees_all = sees_all
        # A graph that is called after its class cannot go unnamed.
        nouns = {end.noun for link in survey.links for end in (link.subject, link.value)}
        nouns |= set(map(plural, nouns))
        self._graph_names = [g.local_name for g in graphs if g.local_name.lower() not in nouns]
        self._nestings = {
            link.predicate for link in survey.links if _NESTING.search(link.relation.singular)
        }
        self._routes = {
            shape: sorted(
                (
                    _Route(hops, shape.sketches(survey, hops))
                    for hops in survey.shuffled(shape.where(survey), shape.name)
                ),
                key=lambda route: route.awkwardness,
            )
            for shape in SHAPES
        }
        self.kept: Counter[Shape] = Counter()  # records
        self.unfinished = {shape for shape in SHAPES if self._routes[shape]}
        self._misses: Counter[Shape] = Counter()
        self._used: Counter[str] = Counter()
        self._seen: set[object] = set()
        self._tried = 0

    def trials(self, count: int) -> Iterator[DraftTrial]:
        """Draft and check questions, and yield each with the reason if it was dropped.

        Stop when ``count`` records are kept, or no type of question has more to try.
        """
        while (room := count - self.kept.total()) > 0:
            # The first shape's records come in pairs.
            shapes = [s for s in SHAPES[room < 2 :] if s in self.unfinished]
            if not shapes:
                return
            shape = min(shapes, key=self.kept.__getitem__)
            routes = self._routes[shape]
            route = min(routes[:_ROUTES_IN_VIEW], key=self._staleness)
            if trial := self._try_next(shape, route):
                yield trial
            if trial and not trial.drop:
                self.kept[shape] += len(trial.files.records)
                self._used.update(route.topics)
                route.kept, route.misses, self._misses[shape] = route.kept + 1, 0, 0
            else:
                route.misses += 1
                self._misses[shape] += bool(trial)
            # More of one route's questions would differ only in the value that they name.
            is_spent = route.kept >= max(_MOST_OF_A_ROUTE, count // 4)
            patience = _TRIES_OF_A_ROUTE * (2 if len(routes) < 5 else 1)
            if trial is None or is_spent or _is_hopeless(trial) or route.misses >= patience:
                routes.remove(route)
            if not routes or self._misses[shape] >= _TRIES_OF_A_SHAPE:
                self.unfinished.remove(shape)

    def _staleness(self, route: _Route) -> float:
        """Return a score for choosing the predicate path to draft along next. The lowest wins.

        It rises with awkward wording, with failed tries, and with questions kept on the same
        topics.
        """
        used = sum(map(self._used.__getitem__, route.topics)) / len(route.hops)
        return 3 * route.kept + used + route.misses // 3 + 5 * route.awkwardness

    def _try_next(self, shape: Shape, route: _Route) -> DraftTrial | None:
        """Draft and check the next question of type ``shape`` along a path, and return the outcome.

        Return None if the path has no more questions, or a query to draft one fails.
        """
        try:
            sketch = next(route.sketches, None)
        except (QueryError, Unreadable):
            self._survey.failures += 1
            return None
        if sketch is None:
            return None
        files = self._writer.files(sketch, shape.name)
        marks = {*files.records, sketch.question, (shape, sketch.about)}
        if marks & self._seen:
            return DraftTrial(shape, files, Drop("repeat", "a record asks about that already"))
        if graphs_named(sketch.question, self._graph_names):
            return DraftTrial(shape, files, Drop("names-graph", "the question names a graph"))
        self._tried += 1
        folder = self._scratch / f"trial-{self._tried}"
        for home, texts in (
            (folder, files.records),
            (self._scratch / CONTROLS / folder.name, files.controls),
        ):
            for name, text in texts.items():
                write_atomically(home / name, text, durable=False)
        arms = [read_rows_records(folder / name, folder.name)[0] for name in files.records]
        if not (drop := self._screen.objection(arms, doubts=self._doubts(sketch))):
            self._seen |= marks
        return DraftTrial(shape, files, drop)

    def _doubts(self, sketch: Sketch) -> Iterator[Drop]:
        """Yield reasons to drop a drafted question that ``--okn-check`` cannot find.

        They are a trivial or huge count, too few things to rank, unclear names, and another fair
        interpretation of the question that has a different answer.
        """
        key, rows = sketch.key, self._rows(sketch.key)
        if (
            key.is_a_count
            and not 1 < int(total.value if (total := rows[0][0]) else 0) <= _MOST_COUNTED
        ):
            yield Drop("bad-count", "the count is 0, 1 or too large to check")
        if key.limit and (len(rows) < key.limit or len({row[1] for row in rows}) == 1):
            yield Drop("no-ranking", "too few things differ for a ranking")
        if key.sort.form == "thing":
            audit = self._rows(key, is_audit=True)
            things, names = ({row[at] for row in audit} for at in (0, bool(key.sort.naming)))
            is_unnamed = any(name is None or name.kind == "bnode" for name in names)
            is_listed = key.sort.naming or not key.is_a_count
            if (is_unnamed and is_listed) or not len(audit) == len(things) == len(names):
                yield Drop("unclear-names", "a thing in the answer has no name, two, or another's")
        where = [*map(self._loosely, key.where)]
        where += [as_filter(self._loosely(each)) for each in key.implied]
        readings = [replace(key, where=tuple(where))]
        if self._sees_all and self._writer.graphs(key):
            readings.append(replace(key, graphs=frozenset()))
        if any(self._rows(each, MOST_ROWS) != rows for each in readings if each != key):
            yield Drop("two-readings", "another fair reading has another answer")

    def _rows(
        self, key: KeySketch, most: int | None = None, *, is_audit: bool = False
    ) -> list[Row]:
        query = self._writer.query(key, is_audit=is_audit).strip()
        table = self._context.run(capped(query, most + 1) if most else query).table
        return table.rows

    def _loosely(self, clause: C) -> C:
        """Return a triple pattern widened to match subclasses, or parts of parts, where that fits.

        For example, ``?x a ex:C`` may become ``?x a/rdfs:subClassOf* ex:C``. Other clauses stay.
        """
        if not isinstance(clause, Triple):
            return clause
        (step,) = clause.path
        if step.link == RDF_TYPE and clause.object in self._survey.open_classes:
            return replace(clause, path=(step, Step(SUBCLASS_OF, modifier="*")))
        if step.link in self._nestings:
            return replace(clause, path=(replace(step, modifier="+"),))
        return clause
