"""Detectors that read the episode's calls."""

import re
from collections.abc import Iterator

from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.kinds.rows.diagnosis.miss import editable
from pytest_okn.kinds.rows.diagnosis.trace import MOST_COMPARED
from pytest_okn.kinds.rows.diagnosis.trace import Lookup
from pytest_okn.query.lexer import form_of
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import predicates
from pytest_okn.util.text import one_line

_FEW_ROWS = 2  # a look-up of one thing gives no more


def withheld_answer(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if a call returned the key's rows, and the agent did not hand them in.

    Example: its second query gives the right table, and it submits the result of its third.
    """
    given = miss.handed_in
    if (given and miss.fit.f1 == 1 and given.rows) or not is_telling(miss.key_rows):
        return
    for each in list(reversed(miss.trace.lookups))[:MOST_COMPARED]:
        if not each.table or (given and each.table.rows == given.rows):
            continue
        # A search may list the right thing by chance; only a query is read leniently.
        fit = miss.graded.lenient(each.table) if each.query else miss.graded.strict(each.table)
        if fit.f1 == 1 and not _is_on_the_way(each, miss):
            held = f"call {each.number}, to {each.tool}, returned the right rows"
            what = "something else" if given else "nothing"
            yield Claim("not-submitted", Proof.CALLS, f"{held}, and it handed in {what}")
            return


def _is_on_the_way(lookup: Lookup, miss: Miss) -> bool:
    """Return whether a call that returned the right rows may only have been a preliminary look-up.

    That is so if the key has few rows, the agent went on asking, and the call lacks one of the
    key's predicates.
    """
    if len(miss.key_rows.rows) > _FEW_ROWS or lookup is miss.trace.lookups[-1] or not miss.key:
        return False
    query = editable(lookup.query)
    if query and set(miss.key_predicates) <= set(predicates(query.query)):
        return False
    cells = {text for row in miss.key_rows.rows for text in texts_of(row)}
    is_named = cells <= {term.value for term in miss.key.query.constants}
    return is_named or not query or miss.is_unrelated(query) or len(miss.key_rows.rows) == 1


def no_result(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the agent ran no query, or that its last one failed.

    Example: it only searches for a label, and then answers from memory.
    """
    trace = miss.trace
    if miss.source or (miss.handed_in and not trace.is_whole):
        return
    if miss.answer.rows:
        if not trace.lookups and miss.fit.f1 < 1:
            yield Claim("no-query", Proof.REMARK, "it ran no query")
    elif trace.queries:
        if (last := trace.queries[-1]).failure is not None:
            yield _failure(last.query or "", last.failure)
    elif trace.lookups and (last := trace.lookups[-1]).failure:
        yield Claim("query-failed", Proof.CALLS, f"its last call, to {last.tool}: {last.failure}")
    else:
        tools = ", ".join(dict.fromkeys(each.tool for each in trace.lookups))
        evidence = "it ran no query" + (tools and f", and only called {tools}")
        yield Claim("no-query", Proof.CALLS, evidence)


def _failure(query: str, failure: str) -> Claim:
    evidence, habit = f"its last query failed: {failure}", ""
    # An engine may know a prefix unasked, so it must be the complaint too.
    prefixes = [f"{each}:" for each in parse(query).undeclared_prefixes if each in failure]
    if form_of(query) is None:
        evidence = f"what it sent is no SPARQL query: {one_line(query, 80)!r}"
        habit = "it sends text that is no SPARQL query"
    elif prefixes and re.search("prefix|namespace", failure, re.IGNORECASE):
        noun = "prefix" if len(prefixes) == 1 else "prefixes"
        evidence = f"its last query uses the {noun} {', '.join(prefixes)}, which it did not declare"
        habit = "it uses a prefix that it did not declare"
    return Claim("query-failed", Proof.CALLS, evidence, habit=habit)
