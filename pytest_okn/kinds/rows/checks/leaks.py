"""Whether the tools under test use a tier's term as an example, which shows the agent the way."""

import re
from collections.abc import Iterator

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.core.table import Term
from pytest_okn.graph.facts import GraphFacts
from pytest_okn.graph.facts import can_be_asked_for
from pytest_okn.graph.facts import is_label
from pytest_okn.graph.names import says
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import uses
from pytest_okn.util.text import one_line

_IDENTIFIER = re.compile(r"[A-Za-z]+[_:][0-9]+$")


def check_leaks(expand: RowsRecord, context: CheckContext) -> Iterator[Finding]:
    """Find the tools' texts that mention the term of a tier's -expand record."""
    assert expand.tier
    tools = context.tool_texts
    if tools.failure:
        yield _unchecked(f"the tools could not be read: {one_line(tools.failure)}")
        return
    phrases = [expand.case or expand.tier]
    try:
        phrases = [*_names_of_the_term(expand, context), *phrases]
    except (SparqlError, Unreadable) as error:
        yield _unchecked(f"only the tier's name was looked for: {one_line(str(error))}")
    leaks = [
        f"{place}: {said[0]!r}"
        for place, text in tools.texts.items()
        if (said := [phrase for phrase in phrases if says(text, phrase)])
    ]
    if leaks:
        yield Finding(
            rule="tool-leak",
            problem="the tools under test mention this tier's term, which leaks the task",
            details=leaks,
            remedy="Choose another term, or say so when you report this tier's scores.",
        )


def _names_of_the_term(expand: RowsRecord, context: CheckContext) -> list[str]:
    """Return the labels and the id of the tier's term.

    That is the one of the key's IRIs whose label is in the question, or else any of them.
    """
    found = (
        use for use in uses(parse(expand.query).root) if use.role == "entity" and use.must_occur
    )
    names = {use.term.value: _IDENTIFIER.findall(use.term.value) for use in found}
    facts = GraphFacts(context.prober.select, in_every_graph=True)
    things = filter(can_be_asked_for, (Term("iri", iri) for iri in names))
    for thing, naming, label in facts.names_of(list(things)):
        if is_label(naming):
            names[thing.value].insert(0, label.value)
    asked = [each for each in names.values() if any(says(expand.summary, name) for name in each)]
    return [name for each in asked or names.values() for name in each]


def _unchecked(reason: str) -> Finding:
    return Finding(
        rule="leak-unchecked",
        problem=f"a leak of this tier's term is not ruled out, since {reason}",
        remedy="Put that right and check again, or read the tools' descriptions yourself.",
    )
