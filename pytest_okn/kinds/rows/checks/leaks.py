"""Whether the tools under test use a tier's term as an example, which shows the agent the way."""

import re
from collections.abc import Iterator

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.sparql.graph_names import says
from pytest_okn.sparql.mentions import mentions
from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.source import SparqlError
from pytest_okn.util.text import one_line

_LABELS = (
    "<http://www.w3.org/2000/01/rdf-schema#label>",
    "<http://www.w3.org/2004/02/skos/core#prefLabel>",
)
_IDENTIFIER = re.compile(r"[A-Za-z]+[_:][0-9]+$")


def check_leaks(expand: RowsRecord, context: CheckContext) -> Iterator[Finding]:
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
    """Of the key's constants, the term is one whose label is in the question. Else it is any."""
    outline = Outline(expand.query)
    names = {}
    for name in (each.name for each in mentions(outline) if each.role == "term"):
        triples = " UNION ".join(f"{{ {name} {label} ?label }}" for label in _LABELS)
        pattern = f"{triples} UNION {{ GRAPH ?graph {{ {triples} }} }}"
        rows = context.run(f"{outline.prologue}SELECT DISTINCT ?label {{ {pattern} }}").table.rows
        labels = [label.value for (label,) in rows if label]
        names[name] = labels + _IDENTIFIER.findall(outline.iri(name))
    asked = [each for each in names.values() if any(says(expand.summary, name) for name in each)]
    return [name for each in asked or names.values() for name in each]


def _unchecked(reason: str) -> Finding:
    return Finding(
        rule="leak-unchecked",
        problem=f"a leak of this tier's term is not ruled out, since {reason}",
        remedy="Put that right and check again, or read the tools' descriptions yourself.",
    )
