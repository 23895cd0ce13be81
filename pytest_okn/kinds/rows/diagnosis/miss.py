"""One miss, and its diagnoses in the order of how much they tell."""

import functools
import re
from collections.abc import Callable
from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import replace

from pytest_okn.core.grade import Diagnosis
from pytest_okn.core.grade import show_f1
from pytest_okn.core.table import Answer
from pytest_okn.graph.forms import Forms
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.diagnosis import queries
from pytest_okn.kinds.rows.diagnosis.absent import Absences
from pytest_okn.kinds.rows.diagnosis.claims import claim
from pytest_okn.kinds.rows.diagnosis.claims import found_nothing
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.claims import is_yes_or_no
from pytest_okn.kinds.rows.diagnosis.claims import unbound_columns
from pytest_okn.kinds.rows.diagnosis.dead import dead_pattern
from pytest_okn.kinds.rows.diagnosis.edits.pair import NO_QUERY
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.edits.pair import conditions
from pytest_okn.kinds.rows.diagnosis.guesses import terms_behind
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.kinds.rows.diagnosis.search import NOWHERE
from pytest_okn.kinds.rows.diagnosis.search import Chain
from pytest_okn.kinds.rows.diagnosis.search import EditSearch
from pytest_okn.kinds.rows.diagnosis.search import Nearness
from pytest_okn.kinds.rows.diagnosis.tables import Tables
from pytest_okn.kinds.rows.diagnosis.terms import QuerySpelling
from pytest_okn.kinds.rows.diagnosis.trace import Lookup
from pytest_okn.kinds.rows.diagnosis.trace import Trace
from pytest_okn.kinds.rows.diagnosis.trace import as_table
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import parse

_LONGEST_QUERY = 200_000  # characters; each edit is parsed again
_FEW_ROWS = 2  # a table this small is easily hit by chance
_WORTH_CLAIMING = 0.5  # the F1 that edits must reach, if they do not reach the key
_OBO_CURIE = re.compile(r"\b([A-Z][A-Za-z]+)[:_]([0-9]{5,})\b")


@dataclass
class Miss:
    expected: Expected
    key_query: str
    answer: Answer | None
    trace: Trace
    probes: Probes
    as_graded: Callable[[str, Answer], Answer]  # reads a query's result as an answer would be read

    is_proved: bool = False  # whether the first diagnosis was shown on the agent's own query
    _is_mended: bool = False  # whether edits of that query gave the key's rows

    def diagnoses(self) -> list[Diagnosis]:
        found: dict[str, Diagnosis] = {}
        for each in self._diagnoses():
            found.setdefault(each.id, each)
        return list(found.values())

    @functools.cached_property
    def source(self) -> Lookup | None:
        """The query that the answer came from, if one did."""
        return self.trace.source_of(self.answer) if self.answer else None

    @property
    def lookup(self) -> Lookup | None:
        """The agent's query."""
        return self.source or next(reversed(self.trace.queries), None)

    def shows_mistake_of(self, control: str) -> bool:
        query, other = self.source and _read(self.source.query), _read(control)
        if not (query and other and self._key):
            return self.source is not None and self.source.query == control
        return queries.makes_the_mistake(query, self._key, other)

    def _diagnoses(self) -> Iterator[Diagnosis]:
        answer, lookup = self.answer, self.lookup
        tables = answer and Tables(self.expected, answer)
        if tables and tables.fit.f1 == 1 and not tables.fit.hedge:
            yield from tables.of_order()
            yield from tables.of_form()
            return
        if withheld := list(self.trace.not_submitted(self.expected, answer)):
            self.is_proved = True
            yield from withheld
        elif tables and (tables.answer.rows or self.source):
            found = list(self._of_rows(tables))
            yield from found
            if not found and self.trace.is_whole and not self.trace.lookups:
                yield from self.trace.why_no_rows()
        elif lookup and lookup.table:
            # Nothing was handed in, so its last result is the nearest thing to an answer.
            self.source = lookup
            yield from self._of_rows(Tables(self.expected, lookup.table))
        elif self.trace.is_whole or not answer:
            yield from self.trace.why_no_rows()

    def _of_rows(self, tables: Tables) -> Iterator[Diagnosis]:
        if tables.fit.f1 == 1:
            yield from tables.of_form()
            return
        query = self.source and _read(self.source.as_run)
        answer_may_round = not (self.source and self.source.query) or queries.rounds(
            self.source.query
        )
        key_rounds = queries.rounds(self.key_query)
        if shape := list(tables.of_shape(key_rounds=key_rounds, answer_may_round=answer_may_round)):
            yield from shape
        elif query:
            yield from self._of_query(query, tables)
        else:
            yield from tables.rows_for_boolean()
            yield from tables.unbound()
            yield from self._from_key(None, tables)
        yield from tables.too_narrow()
        if tables.fit.f1 >= _WORTH_CLAIMING:
            yield from tables.of_form()

    def _of_query(self, query: Tree, tables: Tables) -> Iterator[Diagnosis]:
        answer, key, spell = tables.answer, self._key, self._spell
        own = [read.query for each in self.trace.queries if (read := _read(each.query))]
        is_all_read = len(own) == len(self.trace.queries)
        unrelated = list(queries.unrelated(key.query, own, spell)) if key and is_all_read else []
        absences = Absences(query.query, key.query if key else None, self.probes, spell)

        if found_nothing(answer) and not found_nothing(self.expected.table.as_answer()):
            yield from self._of_nothing(query, tables, absences)
        elif self.expected.is_yes_or_no:
            if is_yes_or_no(answer) and (chain := self._repair(query, tables, first_only=True)):
                yield from self._proved(chain, tables)
            elif is_yes_or_no(answer):
                yield from absences.in_optional()
                yield from absences.in_negation()
        else:
            chain = self._repair(query, tables, first_only=True, is_unrelated=bool(unrelated))
            if chain and chain.outcome.f1 == 1:
                yield from self._proved(chain, tables)
                yield from tables.unbound(queries.never_bound(query.query))
                return
            certain = [
                *tables.unbound(queries.never_bound(query.query)),
                *(absences.in_optional() if unbound_columns(answer) else ()),
                *(absences.in_negation() if tables.fit.comparison.extra else ()),
            ]
            if not unrelated:
                yield from self._of_several_mistakes(query, tables, chain, certain)
            yield from unrelated
            yield from certain
            yield from queries.cut_short(query.query, answer, len(self.expected.table.rows))
            if key:
                yield from queries.other_aggregate(
                    key.query, query.query, tables.differ_only_in, spell
                )
            if key and len(own) == 1 and not self._is_mended:
                yield from queries.no_aggregate(key.query, query.query, tables.lacking, spell)
        yield from () if self._is_mended else unrelated
        yield from tables.rows_for_boolean()

    def _of_nothing(self, query: Tree, tables: Tables, absences: Absences) -> Iterator[Diagnosis]:
        if tables.answer.rows and (never_bound := queries.never_bound(query.query)):
            yield from tables.unbound(never_bound)
        absent = list(absences.fatal({}))
        dead = None if absent else dead_pattern(query, self.probes, self._spell)
        chain = self._repair(query, tables, first_only=bool(absent))
        self.is_proved = bool(absent or dead)
        if chain and chain.outcome.f1 == 1:
            swaps = dict(edit.swap for edit in chain.edits if edit.swap)
            yield from absences.fatal(swaps) if absent else ()
            # Taking out a pattern that matches nothing hides what was wrong with it.
            is_removal = chain.edits[0].id == "constraint-added"
            if dead and (len(chain.edits) > 1 or (is_removal and dead.is_one_pattern)):
                yield dead.diagnosis
            yield from self._proved(chain, tables)
        yield from absent
        yield from [dead.diagnosis] if dead else ()

    def _of_several_mistakes(
        self, query: Tree, tables: Tables, start: Chain | None, certain: list[Diagnosis]
    ) -> Iterator[Diagnosis]:
        """No one edit of the agent's query gives the key."""
        if from_key := list(self._from_key(query, tables)):
            yield from from_key
            return
        chain = start and self._repairs(query, tables).more_edits(start)
        if chain and chain.outcome.f1 == 1:
            yield from self._proved(chain, tables)
        yield from certain
        # With a column left out of the reckoning, an edit can come nearer by chance.
        if chain and chain.outcome.f1 >= _WORTH_CLAIMING and not unbound_columns(tables.answer):
            yield from self._proved(chain, tables)

    def _repair(
        self, query: Tree, tables: Tables, *, first_only: bool, is_unrelated: bool = False
    ) -> Chain | None:
        """Edits that bring the agent's query to the key's rows, or nearer to them."""
        if not self._key:
            return None
        search = self._repairs(query, tables)
        start = Chain((), self._nearness_to_key(tables.answer))
        if start.outcome.f1 == 1:  # the columns that it has are right, so any edit would pass
            return None
        # A server may have rewritten the query, or sent it to other graphs.
        again = search.run(query)
        if again is None or not self._is_result(query, again, search.most_rows):
            return None
        if not is_telling(self.expected.table.as_answer()):
            return search.edit_into_the_other()
        chain = search.one_edit(0.6, start)
        if chain and is_unrelated and _rewrites(query, chain):
            return None  # enough of the key's patterns would mend any query
        return search.more_edits(chain) if chain and not first_only else chain

    def _repairs(self, query: Tree, tables: Tables) -> EditSearch:
        assert self._key
        rows = len(self.expected.table.rows)
        pair = QueryPair(query, self._key, False, self._spell, self._same_columns(tables))
        most_rows = 3 * max(rows, min(len(tables.answer.rows), 10 * rows + 1000)) + 200
        return EditSearch(
            pair, self.probes, self.as_graded, self._nearness_to_key, most_rows, rows <= _FEW_ROWS
        )

    def _is_result(self, query: Tree, table: Answer, most_rows: int) -> bool:
        given = self.source and self.source.table
        if not given or len(table.rows) != min(len(given.rows), most_rows + 1):
            return False
        is_cut = len(table.rows) > most_rows or query.query.limit is not None
        return is_cut or Expected(as_table(table)).lenient(given).f1 == 1

    def _nearness_to_key(self, table: Answer) -> Nearness:
        """A table with too few columns is held only to those that it has."""
        expected = self._in_substance
        width = len(table.columns) - len(unbound_columns(table))
        if table.rows and width < len(expected.table.columns):
            shared = list(Tables(expected, table).shared)
            if len(shared) < width or not is_telling(
                (expected := expected.only(shared)).table.as_answer()
            ):
                return NOWHERE
        comparison = expected.lenient(table).comparison
        return Nearness(comparison.f1, comparison.recall)

    def _proved(self, chain: Chain, tables: Tables) -> Iterator[Diagnosis]:
        self.is_proved = True
        changes = " and ".join(edit.change for edit in chain.edits)
        if chain.outcome.f1 < 1:
            before = show_f1(self._nearness_to_key(tables.answer).f1)
            result = f"comes nearer, from F1 {before} to {show_f1(chain.outcome.f1)}"
        else:
            self._is_mended = True
            result = self._how_it_ends(chain.edits[-1], tables)
        for at, edit in enumerate(chain.edits):
            own = f"{edit.change}, as one of {len(chain.edits)} edits" if at else changes
            evidence = f"{own}, its query {result}"
            yield claim(edit.id, f"{edit.remark}: {evidence}" if edit.remark else evidence)

    def _how_it_ends(self, edit: Edit, tables: Tables) -> str:
        table = self._repairs(edit.tree, tables).run(edit.tree)
        if table and self.expected.strict(table).f1 == 1:
            return "returns the key"
        if table and self._in_substance.lenient(table).f1 < 1:
            return "returns the key's rows, in the columns that it fills"
        return "returns the key's rows, in another form"

    def _from_key(self, query: Tree | None, tables: Tables) -> Iterator[Diagnosis]:
        """An edit of the key that gives the agent's rows."""
        answer, key = tables.answer, self._key
        if not (key and is_telling(answer)):
            return
        given = Expected(as_table(answer), is_generous=True)

        def nearness(table: Answer) -> Nearness:
            result = replace(self._in_substance, table=as_table(table), forms=Forms())
            is_same = is_telling(table) and 1 in (result.lenient(answer).f1, given.strict(table).f1)
            return Nearness(1.0, 1.0) if is_same else NOWHERE

        same = {own: other for other, own in self._same_columns(tables).items()}
        pair = QueryPair(key, query or NO_QUERY, True, self._spell, same, self._terms_given())
        pair = replace(pair, rows_given=len(answer.rows))
        is_small = len(answer.rows) <= _FEW_ROWS
        search = EditSearch(
            pair, self.probes, self.as_graded, nearness, 3 * len(answer.rows) + 200, is_small
        )
        chain = search.one_edit(0.6 if query else 1)
        if not chain and not query and not is_small:
            terms, relations = terms_behind(key, self.expected.table, answer, self.probes)
            search.pair = replace(pair, more_terms=terms, more_predicates=relations)
            chain = search.one_edit(1)
        if chain and not (is_small and search.rivals(chain.edits[0])):
            (edit,) = chain.edits
            evidence = f"the key gives its rows {edit.change}"
            yield claim(edit.id, f"{evidence}: as if {edit.remark}" if edit.remark else evidence)

    def _same_columns(self, tables: Tables) -> dict[Var, Var]:
        """The key's variables that the agent's query has too, going by their values."""
        key, answer = self.expected.table, tables.answer
        direct = Tables(replace(self.expected, forms=Forms()), answer).shared
        return {Var(key.columns[own]): Var(answer.columns[at]) for own, at in direct.items()}

    def _terms_given(self) -> list[Iri]:
        """IRIs that the agent gave to other tools, such as one that lists descendants."""
        text = self.trace.arguments
        iris = [each for each in (word.strip("<>") for word in text.split()) if "//" in each]
        iris += [f"http://purl.obolibrary.org/obo/{a}_{b}" for a, b in _OBO_CURIE.findall(text)]
        return [Iri(iri) for iri in dict.fromkeys(iris) if is_iri(iri)]

    @functools.cached_property
    def _in_substance(self) -> Expected:
        return replace(self.expected, is_generous=True)

    @functools.cached_property
    def _key(self) -> Tree | None:
        return _read(self.key_query)

    @functools.cached_property
    def _spell(self) -> QuerySpelling:
        return QuerySpelling(self.key_query, (self.lookup and self.lookup.query) or "")


def _rewrites(query: Tree, chain: Chain) -> bool:
    """Whether the edit does more than to put one condition of the key's in."""
    (edit,) = chain.edits
    before, after = (len(conditions(each.query)) for each in (query, edit.tree))
    return edit.id.startswith("constraint") and (after - before != 1 or chain.outcome.f1 < 1)


@functools.lru_cache(maxsize=128)
def _read(text: str | None) -> Tree | None:
    """Return the query ready for editing, or None if not even its outline can be read."""
    tree = parse(text) if text and len(text) <= _LONGEST_QUERY else None
    return tree.spelt_out() if tree and isinstance(tree.root, Select) else None
