"""From a sketch to the text of its files, laid out as a person would write them."""

import re
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.authoring.draft.english import plural
from pytest_okn.authoring.draft.sketch import Clause
from pytest_okn.authoring.draft.sketch import KeySketch
from pytest_okn.authoring.draft.sketch import Sketch
from pytest_okn.authoring.draft.sketch import named
from pytest_okn.authoring.draft.survey import namespace_of
from pytest_okn.authoring.record_text import folded_entry
from pytest_okn.authoring.record_text import header_entry
from pytest_okn.authoring.record_text import list_entry
from pytest_okn.core.table import Term
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Triple
from pytest_okn.query.prefixes import Prefixes
from pytest_okn.query.prefixes import standard_prefixes
from pytest_okn.query.replies import with_declared

_EXACT = "Use only the term I named, and do not expand it to narrower terms."


class DraftedFiles(NamedTuple):
    """The text of each file, by its name. The -expand arm comes first."""

    records: dict[str, str]
    controls: dict[str, str]


class RecordWriter:
    """Writes sketches with the data's own prefixes, and makes up those that it lacks."""

    def __init__(
        self, declared: Mapping[str, Sequence[str]], vocabulary: Iterable[Iri], *, is_scoped: bool
    ) -> None:
        """Take the data's ``declared`` prefixes, and make up those that ``vocabulary`` still needs.

        With ``is_scoped``, each query has FROM clauses for the named graphs that it reads.
        """
        self._is_scoped = is_scoped
        known = {prefix: each[0] for prefix, each in declared.items()}
        for prefix, namespace in standard_prefixes().items():
            if namespace not in known.values():
                known.setdefault(prefix, namespace)
        for namespace in sorted({namespace_of(Term("iri", each.value)) for each in vocabulary}):
            words = re.findall("[a-z][a-z0-9]+", namespace.lower())[1:]
            free = [w for w in words if w not in {*known, "www", "org", "com", "net", "io", "ns"}]
            if free and namespace not in known.values():
                known[free[0] if namespace.endswith("ns#") else free[-1]] = namespace
        self._namespaces, self._prefixes = known, Prefixes(known)

    def files(self, sketch: Sketch, shape: str) -> DraftedFiles:
        """Return the text of a drafted question's records, and of its deliberately wrong query.

        ``shape`` is the type of question, which becomes its category and starts its records' names.
        """
        nouns, about = _slug(plural(sketch.key.sort.noun)), _slug(sketch.about)
        tags = sorted(graph.local_name for graph in self.graphs(sketch.key))
        header = [header_entry("category", shape), *[list_entry("tags", tags)] * bool(tags)]
        name = owner = f"{shape}-{nouns}-{about}"
        arms = {name: (sketch.question, sketch.key)}
        if sketch.has_exact_arm and sketch.mistake:
            owner = f"{about}-{nouns}"
            arms = {
                f"{shape}-expand_{owner}": (sketch.question, sketch.key),
                f"{shape}-exact_{owner}": (f"{sketch.question} {_EXACT}", sketch.mistake[1]),
            }
        return DraftedFiles(
            {f"{name}.rq": self._file(*arm, header) for name, arm in arms.items()},
            {f"{owner}.A.rq": self._file(*sketch.mistake, [])} if sketch.mistake else {},
        )

    def query(self, key: KeySketch, *, is_audit: bool = False) -> str:
        """Return the SPARQL text of a drafted answer key.

        With ``is_audit``, select each thing and any name that it has, in place of the answer, so
        that missing or shared names can be found.
        """
        naming = named(key.sort, key.thing, key.shown)
        shown = list(dict.fromkeys([key.thing, key.shown])) if is_audit else [key.shown]
        if is_audit and naming:
            naming = [f"OPTIONAL {{ {' '.join(self._lines(naming))} }}"]
        measure = f"({key.count} AS {key.measure})" if key.count else key.measure
        columns = [*shown, measure] if key.limit else shown
        if key.is_a_count and not is_audit:
            columns, naming = [measure], []
        is_grouped = key.count and key.limit
        grouped = " ".join(map(str, dict.fromkeys([key.thing, key.shown])))
        form = "SELECT" if key.count and (key.limit or not is_audit) else "SELECT DISTINCT"
        dataset = [f"FROM {self._write(graph)}" for graph in self.graphs(key)]
        lines = [
            *[f"# {key.remark}"] * bool(key.remark),
            "\n".join([f"{form} {' '.join(map(str, columns))}", *dataset])
            + ("\nWHERE {" if dataset else " WHERE {"),
            *(f"  {line}" for line in self._lines([*key.where, *naming])),
            "}",
            *[f"GROUP BY {grouped}"] * bool(is_grouped),
            *[f"ORDER BY {key.order}", f"LIMIT {key.limit}"] * bool(key.limit),
        ]
        body = "\n".join(lines)
        return with_declared(f"\n{body}\n", self._namespaces).lstrip()

    def _file(self, summary: str, key: KeySketch, header: list[str]) -> str:
        return "\n".join([folded_entry("summary", summary), *header, "", self.query(key)])

    def graphs(self, key: KeySketch) -> list[Iri]:
        """Return the graphs for a key's FROM clauses.

        There are none if the data has at most one named graph, or the key needs the default graph.
        """
        if not self._is_scoped or None in key.graphs:
            return []
        return sorted(filter(None, key.graphs), key=str)

    def _write(self, node: Node) -> str:
        return "a" if node == RDF_TYPE else self._prefixes.write(node)

    def _lines(self, clauses: Sequence[Clause]) -> Iterator[str]:
        """Yield a line for each clause. Triples in a row about one subject share it."""
        subjects = [None, *(getattr(each, "subject", None) for each in clauses), None]
        for at, clause in enumerate(clauses, 1):
            if not isinstance(clause, Triple):
                yield clause if isinstance(clause, str) else self._write(clause)
                continue
            subject = " " if subjects[at - 1] == clause.subject else self._write(clause.subject)
            verb = "/".join(step.sparql(self._write) for step in clause.path)
            end = ";" if subjects[at + 1] == clause.subject else "."
            yield f"{subject} {verb} {self._write(clause.object)} {end}"


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text.lower()))[:40].rstrip("-")
