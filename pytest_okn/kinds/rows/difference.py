"""Blame by difference: a miss is the server's if its query gives the key without the server.

An upstream fault excuses a miss. So wherever the server said what it did, or the call asked for
more than the query's plain result, the miss stays the agent's.
"""

import contextlib
import functools
import re
from collections import Counter
from collections.abc import Callable
from collections.abc import Sequence
from typing import Any

from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.core.episode import Episode
from pytest_okn.core.offer import Offer
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.table import format_term
from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import Tool
from pytest_okn.gateway.dialects import DIALECTS
from pytest_okn.gateway.dialects import graphs_in
from pytest_okn.gateway.dialects import queries_in
from pytest_okn.gateway.dialects.dialect import DeclaredExpansion
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.reading import names_graphs
from pytest_okn.graph.dataset import graphs_by_name
from pytest_okn.graph.dataset import has_from
from pytest_okn.graph.facts import reads_named_graphs
from pytest_okn.graph.prober import OutOfBudget
from pytest_okn.graph.prober import ProbeBudget
from pytest_okn.graph.prober import ProbeCache
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.readonly import refuse_service
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import SparqlError
from pytest_okn.graph.store import MissingData
from pytest_okn.graph.ties import cut_selects
from pytest_okn.graph.ties import find_order
from pytest_okn.graph.ties import may_cut
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.diagnosis.probes import SECONDS_FOR_A_MISS
from pytest_okn.kinds.rows.diagnosis.trace import Lookup
from pytest_okn.kinds.rows.diagnosis.trace import Trace
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.nodes import RDFS
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import parse
from pytest_okn.runs.question import Context
from pytest_okn.runs.result import Result
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

OTHER_ROWS = "other-rows"

_NO_PROBES = MissingData("no graph", "--okn-probes is 0")
_MOST_QUERIES = 20  # for one miss
_LEAVES_ROWS_ALONE = re.compile(
    r"(?:\w+_)?format|timeout\w*|analy[sz]e|compact|verbose|reason|explanation|description|comment",
    re.IGNORECASE,
)
_CAPS_ROWS = re.compile(r"(?:\w+_)?limit|page_?size|max_?(?:rows|results|records)", re.IGNORECASE)
_NO_ROWS = re.compile(r"\[\]|(?:\w+ ){0,3}(?:no|0) (?:results?|rows|matches)(?: \w+)?\.?", re.I)
_ENGINES_CHOICE = ("SAMPLE", "GROUP_CONCAT", "RAND", "NOW", "UUID", "STRUUID", "BNODE")


class Bypass:
    """Sends an episode's queries straight to the graphs, around the server that ran them."""

    def __init__(
        self,
        episode: Episode,
        offer: Offer | None,
        tags: Sequence[str],
        key_duration_s: float,
        context: Context,
    ) -> None:
        self._episode = episode
        self._offer = offer
        self._tags = tags
        self._context = context
        self.notes: list[str] = []
        seconds = SECONDS_FOR_A_MISS + 3 * key_duration_s
        cache = ProbeCache(context.probes_folder)
        source = _NO_PROBES if context.options.probes == 0 else context.source
        self._prober = Prober(source, ProbeBudget(_MOST_QUERIES, seconds, each_s=seconds), cache)

    @classmethod
    def of(
        cls, episode: Episode, tags: Sequence[str], key_duration_s: float, context: Context
    ) -> "Bypass | None":
        """Return a ``Bypass`` that reruns the episode's queries without its server.

        Return None if the episode had no server, or is a baseline's.
        """
        offer = context.folder.offer_of(episode) if context.folder else None
        # The first release saved no offers.
        has_server = offer.server if offer else context.profile.server
        if not has_server or names_a_baseline(episode.id.model):
            return None
        return cls(episode, offer, tags, key_duration_s, context)

    def with_graphs(self, trace: Trace) -> Trace:
        """Return the trace with the IRIs of the graphs that each query's call named."""
        scoped = Trace(trace.calls, trace.is_whole)
        scoped.lookups = [
            each._replace(graphs=self._graphs_of(each) or ()) if each.query else each
            for each in trace.lookups
        ]
        return scoped

    def faults(self, trace: Trace, is_key: Callable[[str, Answer], bool]) -> dict[int, Fault]:
        """Blame the server if a query of the agent's gives the key only when sent to the graphs.

        Return ``{call index: fault}`` for the latest such call, or ``{}``. ``is_key`` says whether
        a query's result is the key, leniently compared. Earlier queries are tried too: an agent
        whose right query finds nothing goes on to wrong ones.
        """
        try:
            for lookup in reversed(trace.queries):
                with contextlib.suppress(QueryError, Unreadable):
                    if fault := self._fault_of(lookup, trace, is_key):
                        return {lookup.number - 1: fault}
        except (EndpointError, OutOfBudget) as error:
            if found := self._found_before():
                return found
            why = "it had too many" if isinstance(error, OutOfBudget) else one_line(str(error), 200)
            self.notes.append(
                f"the server may be at fault for a miss whose queries could not all be sent "
                f"straight to the graphs: {why}"
            )
        return {}

    def _fault_of(
        self, lookup: Lookup, trace: Trace, is_key: Callable[[str, Answer], bool]
    ) -> Fault | None:
        reading = self._reading(lookup)
        served = lookup.table
        if served is None and _NO_ROWS.fullmatch(reading.call.result.text.strip()):
            served = Answer.model_construct(columns=[], rows=[])
        expansion = next(filter(None, (dialect.expansion(reading) for dialect in DIALECTS)), None)
        declared_in = [expansion.field] if expansion else []
        if served is None or lookup.failure or reading.says_rows_differ(declared_in):
            return None
        if served.rows and len(queries_in(reading)) > 1:  # they are those of several queries
            return None
        if not self._names_its_graphs(lookup, trace):
            return None
        query = lookup.as_run or ""
        refuse_service(query)
        if expansion:
            query = self._expanded(query, expansion, found_nothing=not served.rows) or ""
        if not query:
            return None
        table = self._prober.select(query)
        direct = table.as_answer()
        if not is_key(query, direct) or not self._asks_for_all(reading, len(direct.rows)):
            return None
        if any(
            each.table and len(each.table.rows) == len(direct.rows) and is_key(query, each.table)
            for each in trace.queries
        ):
            return None  # the agent was given the key, by this call or another
        if len(served.rows) == len(direct.rows) and self._is_engines_choice(query, table, served):
            return None
        noun = "other row" if len(served.rows) == len(direct.rows) else "row"
        how = "the same query" if query == lookup.as_run else "with its terms expanded, the query"
        message = (
            f"The server gave {counted(len(served.rows), noun)}. Sent straight to the graphs, "
            f"{how} gives the key's {counted(len(direct.rows), 'row')}."
        )
        return Fault(party="upstream", kind=OTHER_ROWS, message=message)

    def _reading(self, lookup: Lookup) -> CallReading:
        return CallReading(self._episode.calls[lookup.number - 1])

    def _tool(self, name: str) -> Tool | None:
        return self._offer.tool(name) if self._offer else None

    def _graphs_of(self, lookup: Lookup) -> tuple[str, ...] | None:
        """Return the IRIs of the graphs that a call named, or None if one of them is unknown."""
        prefix, iris = self._context.profile.sparql.graph_prefix, []
        for name in graphs_in(self._reading(lookup)):
            iri = name if ":" in name else prefix + name if prefix else self._by_name.get(name, "")
            if not is_iri(iri) or ":" not in iri:
                return None
            iris.append(iri)
        return tuple(iris)

    @functools.cached_property
    def _by_name(self) -> dict[str, str]:
        try:
            return graphs_by_name(self._prober.select)
        except (SparqlError, OutOfBudget):
            return {}

    def _names_its_graphs(self, lookup: Lookup, trace: Trace) -> bool:
        """Return whether the call left no doubt about the graphs that the server was to read."""
        if names := graphs_in(self._reading(lookup)):
            if not lookup.graphs and not self._by_name:
                graphs_by_name(self._prober.select)  # raises, if that is why none is known
            # Data with no named graph may be served under the name that the record gives it.
            return bool(lookup.graphs) or (not self._by_name and set(names) <= set(self._tags))
        if _has_a_dataset(lookup):
            return True
        tool = self._tool(lookup.tool)
        if tool and any(map(names_graphs, tool.arguments)):
            return False
        # A server that found rows only where it was told the graphs has an empty default graph.
        found = [each for each in trace.queries if each.table and each.table.rows]
        return not (found and all(map(_has_a_dataset, found)))

    def _expanded(
        self, query: str, expansion: DeclaredExpansion, found_nothing: bool
    ) -> str | None:
        """Return the query with the expansion that the server declared.

        Return None if the hierarchy does not give that expansion, as when it stopped at a depth.
        But no depth explains finding nothing where the bare term has rows.
        """
        variables: dict[Iri, Node] = {}
        lists: list[Values] = []
        for iri, size in expansion.sizes.items():
            if not is_iri(iri):
                return None
            below = self._prober.select(
                f"SELECT DISTINCT ?term FROM <{expansion.hierarchy}> "
                f"WHERE {{ ?term <{RDFS}subClassOf>+ <{iri}> }}"
            )
            terms = sorted({iri, *(t.value for (t,) in below.rows if t and t.kind == "iri")})
            if size == 1 and (len(terms) == 1 or expansion.is_steered):
                continue
            is_declared = size in (1, len(terms))  # 1 is also how a failed look-up is reported
            if not is_declared and (
                expansion.is_steered or not found_nothing or not self._prober.select(query).rows
            ):
                return None
            variables[Iri(iri)] = variable = Var(expansion.bound_to or f"okn_term{len(lists)}")
            lists.append(Values.of(variable, map(Iri, terms)))
        if not expansion.sizes or not lists:
            return query if expansion.sizes else None
        tree = parse(query).substitute(variables)
        where = tree.query.where
        return tree.change(where, clauses=(*lists, *where.clauses)).text

    def _asks_for_all(self, reading: CallReading, rows: int) -> bool:
        """Return whether no argument of a tool call, beside query and graphs, could alter rows.

        ``rows`` is the size of the full result, so a row limit of at least that is harmless.
        """
        tool = self._tool(reading.call.tool)
        known = {name for dialect in DIALECTS for name in dialect.arguments}

        def is_harmless(name: str, value: Any) -> bool:
            if name in known or name == reading.query_argument or names_graphs(name):
                return True
            if _CAPS_ROWS.fullmatch(name) and str(value).isdecimal():
                return int(value) >= rows
            schema = tool.arguments.get(name) if tool else None
            is_default = isinstance(schema, dict) and value == schema.get("default")
            is_a_start = name in ("offset", "skip") and not value
            return (
                is_default
                or is_a_start
                or value in self._tags
                or bool(_LEAVES_ROWS_ALONE.fullmatch(name))
            )

        return all(is_harmless(name, value) for name, value in reading.call.sent.items())

    def _is_engines_choice(self, query: str, direct: Table, served: Answer) -> bool:
        """Return whether ``query`` lets the engine choose rows or order, as a tied LIMIT does.

        The server's result, ``served``, may then fairly differ from the graphs' own, ``direct``.
        """
        tree = parse(query)
        if not tree.query.order_by and _as_a_bag(served) == _as_a_bag(direct.as_answer()):
            return True
        cut = [each for each in cut_selects(tree) if may_cut(each, len(direct.rows))]
        if tree.root.calls(*_ENGINES_CHOICE) or not all(each.order_by for each in cut):
            return True
        if not cut:
            return False
        rows = [list(map(format_term, row)) for row in direct.rows]
        order = find_order(query, direct.columns, rows, self._prober.select)
        return bool(order.ties or order.other_results)

    def _found_before(self) -> dict[int, Fault]:
        """Return the calls in which the episode's earlier grade found that the server changed rows.

        The result maps each call's index to its fault, and is empty unless this is a rescoring.
        """
        earlier = self._context.earlier.get(self._episode.id)
        return {
            each.call: Fault(party="upstream", kind=each.kind, message=each.message)
            for each in (earlier.upstream if isinstance(earlier, Result) else ())
            if each.kind == OTHER_ROWS and each.call is not None
        }


def _has_a_dataset(lookup: Lookup) -> bool:
    return has_from(lookup.query or "") or reads_named_graphs(parse(lookup.query or "").root)


def _as_a_bag(table: Answer) -> Counter[tuple[str, ...]]:
    return Counter(tuple(texts_of(row)) for row in table.rows)
