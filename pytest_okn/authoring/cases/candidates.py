"""Where values come from: the author's query for them, or the like of one example."""

import re
from collections.abc import Collection
from collections.abc import Mapping
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from typing import Self

from pytest_okn.checks.context import CheckContext
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.graph.facts import is_label
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.cases.parameters import Parameter
from pytest_okn.kinds.rows.cases.parameters import parameters
from pytest_okn.kinds.rows.cases.parameters import whole_iri
from pytest_okn.kinds.rows.cases.rules import lookups_for
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Iri
from pytest_okn.query.replies import with_declared
from pytest_okn.records.header import HeaderError
from pytest_okn.records.rq import open_rq
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import digest
from pytest_okn.util.text import one_line

CaseValues = dict[str, str]


class Wanted(NamedTuple):
    """What a template's header says about the cases to find."""

    query: str | None
    like: str | None
    exclude: list[str]  # terms or labels

    @classmethod
    def read(cls, path: Path) -> Self:
        with open_rq(path) as rq:
            query, like, exclude = rq.text("candidates"), rq.text("like"), rq.names("exclude")
            if query and like:
                raise HeaderError("it has both `#+ candidates:` and `#+ like:`. Keep one.")
            if not isinstance(exclude, list) or not all(isinstance(each, str) for each in exclude):
                raise HeaderError("`#+ exclude:` is not a list. Write `#+   - <term or label>`.")
        return cls(query or None, like.partition(" #")[0].strip() if like else None, exclude)


class Candidates:
    """Finds values that could fill a template's parameters and placeholders."""

    def __init__(
        self,
        record: RowsRecord,
        others: Sequence[str],
        prefixes: Mapping[str, str],
        context: CheckContext,
    ) -> None:
        """Prepare to find values that fill the parameters of the question template ``record``.

        ``others`` are more queries that the values must fill: that of its -exact twin, and its
        deliberately wrong ones. ``prefixes`` shorten the IRIs that are found.
        """
        self._prefixes = prefixes
        self._record = record
        self._template = record.template
        self._queries = [record.query, *others]
        self._context = context
        self._graphs = context.bench.source.name

    def find(self, wanted: Wanted, seed: int) -> list[CaseValues]:
        """Return sets of values that could fill the template, from ``wanted``'s query or example.

        Their order depends on ``seed`` and not on the engine. A value that is unbound or a blank
        node is an empty string.
        """
        try:
            table = self._like(wanted.like, seed) if wanted.like else self._ask(wanted.query or "")
        except (HeaderError, SparqlError) as error:
            problem = one_line(str(error), 600)
            raise InputError(
                f"{self._record.path}: finding candidates failed: {problem}"
            ) from error
        if not table.rows:
            raise InputError(
                f"{self._record.path}: there are no candidates on {self._graphs}. Correct the "
                "query, or name the graphs with --profile, --endpoint or --data."
            )
        iris = {each.name for each in self._parameters(table.columns) if each.type == "iri"}
        places = {name: table.columns.index(name) for name in self._names(table.columns)}
        found = (
            {name: self._written(name, row[at], is_iri=name in iris) for name, at in places.items()}
            for row in table.rows
        )
        by_lot = {digest(seed, values): values for values in found}
        return [by_lot[lot] for lot in sorted(by_lot)]

    def _parameters(self, names: Collection[str]) -> list[Parameter]:
        return [each for query in self._queries for each in parameters(query, names)]

    def _names(self, columns: Sequence[str]) -> list[str]:
        """Return the ``columns`` that fill a query's parameter or a ``{placeholder}`` in the text.

        Raise ``InputError`` if the template needs a value that no column supplies.
        """
        found = self._parameters(columns)
        used = [each.name for each in found if each.name in columns or not each.is_optional]
        names = list(dict.fromkeys([*used, *self._template.placeholders]))
        if missing := [name for name in names if name not in columns]:
            raise InputError(
                f"{self._record.path}: the candidates have no ?{missing[0]}, only "
                f"{' '.join(f'?{each}' for each in columns)}. Select it under that name."
            )
        return names

    def _written(self, name: str, term: Term | None, *, is_iri: bool) -> str:
        if term is None or term.kind == "bnode":
            return ""
        is_shown = name in self._template.placeholders  # and a model never sees the prefixes
        return _shortened(term.value, {} if is_shown else self._prefixes) if is_iri else term.value

    def _ask(self, query: str) -> Table:
        """Run the author's query for candidates, which may use the record's prefixes."""
        return self._run(with_declared(query, self._prefixes))

    def _like(self, written: str, seed: int) -> Table:
        term, label = self._term_and_label()
        example, lookups = whole_iri(written, self._prefixes), lookups_for(self._record)
        roles = [int(role.value) for (role,) in self._run(lookups.roles_of(example)).rows if role]
        facts = [
            (p.value, o) for p, o in self._run(lookups.description_of(example)).rows if p and o
        ]
        types = sorted(o.value for p, o in facts if p == RDF_TYPE.value and is_iri(o.value))
        namings = {p for p, o in facts if o.kind == "literal" and is_label(Iri(p))}
        if not (roles or types):
            raise HeaderError(
                f"the key's predicates never touch <{example}> on "
                f"{self._graphs}. Give a term for which the key has rows."
            )
        if label and not namings:
            raise HeaderError(
                f"<{example}> has no label. Write `#+ candidates:` to supply {{{label}}}."
            )
        naming = min(namings, key=lambda p: (not p.lower().endswith("label"), p)) if label else None
        table = self._run(lookups.alike(example, sorted(roles), types, naming, seed))
        return Table((term, label) if label else (term,), table.rows)

    def _term_and_label(self) -> tuple[str, str | None]:
        """Return the names of the template's one IRI parameter, and of its label's placeholder.

        For ``?_term_iri`` and ``{label}``, they are "term" and "label". The second is None if there
        is no label. Raise ``HeaderError`` if the template needs any other values.
        """
        own = [each.variable[1:].strip("_").removesuffix("_iri") for each in self._template.terms]
        found = self._parameters([*own, *self._template.placeholders])
        needed = {each.name for each in found if not each.is_optional}
        labels = needed.union(self._template.placeholders).difference(own)
        if len(set(own)) != 1 or len(labels) > 1:
            raise HeaderError(
                "an example suits only a template with one term, such as ?_term_iri, and its "
                "{label}. Write a query under `#+ candidates:` in its place."
            )
        return own[0], next(iter(labels), None)

    def _run(self, query: str) -> Table:
        return self._context.run_in_order(self._context.as_run(self._record, query)).table


def _shortened(iri: str, prefixes: Mapping[str, str]) -> str:
    spellings = (
        f"{prefix}:{iri.removeprefix(namespace)}"
        for prefix, namespace in prefixes.items()
        if re.fullmatch(rf"{re.escape(namespace)}\w[\w.-]*", iri)
    )
    return min(spellings, key=len, default=iri if "://" in iri else f"<{iri}>")
