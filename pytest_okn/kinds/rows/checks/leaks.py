"""Whether the tools under test use a tier's term as an example, which shows the agent the way."""

import re
from collections.abc import Iterator

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.context import ToolTexts
from pytest_okn.checks.findings import Finding
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.graph.facts import GraphFacts
from pytest_okn.graph.facts import can_be_asked_for
from pytest_okn.graph.source import RunQuery
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import predicates
from pytest_okn.query.uses import uses
from pytest_okn.util.text import one_line
from pytest_okn.util.text import says

_IDENTIFIER = re.compile(r"[A-Za-z]+[_:][0-9]+$")


def check_leaks(expand: RowsRecord, context: CheckContext) -> Iterator[Finding]:
    """Find where the tools' own texts mention the term that ``expand`` asks about.

    ``expand`` tests whether the agent includes subclasses unprompted, so a mention is a hint.
    """
    assert expand.tier
    tools = context.tool_texts
    if tools.failure:
        yield _unchecked(f"the tools could not be read: {one_line(tools.failure)}")
        return
    phrases = [expand.case or expand.tier]
    try:
        phrases = [*_names_of_the_term(expand, context.prober.select), *phrases]
    except (SparqlError, Unreadable) as error:
        yield _unchecked(f"only the tier's name was looked for: {one_line(str(error))}")
    if leaks := _mentions(tools, phrases):
        yield Finding(
            rule="tool-leak",
            problem="the tools under test mention this tier's term, which leaks the task",
            details=leaks,
            remedy="Choose another term, or say so when you report this tier's scores.",
        )


def giveaways(record: RowsRecord, key: Table, tools: ToolTexts) -> list[str]:
    """Return a line for each of the tools' texts that gives a record's answer away.

    Such a text has every value of one of the key's columns; or it has a term that the key's query
    starts from, with one of its predicates. For an -expand or -exact record, the term is enough.
    """
    root, found = parse(record.query).root, dict[str, str]()
    links = [each.local_name for each in predicates(root) if each != RDF_TYPE]
    terms = (use.term for use in uses(root) if use.role == "entity" and use.must_occur)
    starts = [_identifier(each.value) for each in terms]
    longest = max(map(len, tools.texts.values()), default=0)  # which cannot hold more values
    columns = [
        sorted({_identifier(cell.value) if cell.kind == "iri" else cell.value for cell in cells})
        for column in map(set, zip(*key.rows, strict=True))
        if len(column) <= longest
        if (cells := [cell for cell in column if cell and can_be_asked_for(cell)])
    ]
    for place, text in tools.texts.items():
        said = [each for each in starts if says(text, each)]
        if said and (record.tier or any(says(text, link) for link in links)):
            found[place] = f"{place} shows {said[0]}, from the key's query"
        for values in columns:
            is_distinctive = len(" ".join(values).split()) > 1 or values[0].istitle()
            is_news = not all(says(record.summary, value) for value in values)
            if is_distinctive and all(says(text, value) for value in values) and is_news:
                found[place] = f"{place} shows the answer: {one_line(', '.join(values), 100)}"
    return list(found.values())


def _identifier(iri: str) -> str:
    """Return the end of an IRI if that identifies it, as GO_0046879 does, or else all of it."""
    return str(next(iter(_IDENTIFIER.findall(iri)), iri))


def tier_leaks(record: RowsRecord, tools: ToolTexts, select: RunQuery) -> list[str]:
    """Return where the tools' texts have a label or the id of the term that ``record`` is about."""
    return _mentions(tools, _names_of_the_term(record, select))


def _mentions(tools: ToolTexts, phrases: list[str]) -> list[str]:
    return [
        f"{place}: {said[0]!r}"
        for place, text in tools.texts.items()
        if (said := [phrase for phrase in phrases if says(text, phrase)])
    ]


def _names_of_the_term(expand: RowsRecord, select: RunQuery) -> list[str]:
    """Return the labels and the id of the term that the record ``expand`` asks about.

    That is the entity in the key's query that the question names, or else every entity there.
    """
    found = (
        use for use in uses(parse(expand.query).root) if use.role == "entity" and use.must_occur
    )
    names = {use.term.value: _IDENTIFIER.findall(use.term.value) for use in found}
    facts = GraphFacts(select, in_every_graph=True)
    things = filter(can_be_asked_for, (Term("iri", iri) for iri in names))
    for thing, _, label in facts.labels_of(list(things)):
        names[thing.value].insert(0, label.value)
    asked = [each for each in names.values() if any(says(expand.summary, name) for name in each)]
    return [name for each in asked or names.values() for name in each]


def _unchecked(reason: str) -> Finding:
    return Finding(
        rule="leak-unchecked",
        problem=f"a leak of this tier's term is not ruled out, since {reason}",
        remedy="Put that right and check again, or read the tools' descriptions yourself.",
    )
