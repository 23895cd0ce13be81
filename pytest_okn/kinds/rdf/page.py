"""An RDF reply on the page: what is at fault, which checks held, and its Turtle."""

from collections.abc import Iterator
from pathlib import Path

from pytest_okn.core.episode import Episode
from pytest_okn.core.grade import Cause
from pytest_okn.core.thinking import reply_of
from pytest_okn.kinds.rdf import grade
from pytest_okn.kinds.rdf.fences import turtle_in
from pytest_okn.kinds.rdf.grade import RdfResult
from pytest_okn.records.record import KeyText
from pytest_okn.report.page.views import CHECKED
from pytest_okn.report.page.views import Caps
from pytest_okn.report.page.views import Shown
from pytest_okn.report.page.views import checks
from pytest_okn.report.page.views import folded_text
from pytest_okn.report.page.views import full_text
from pytest_okn.util.text import counted

_GIVEN = {
    "right": "has that identifier",
    "wrong": "has another thing's",
    "fabricated": "has one that does not exist",
    "none": "gives no identifier",
    "unread": "was not read",
}


class TurtleViews:
    """Builds the page's view of an RDF reply."""

    episode_type = Episode

    def __init__(self, caps: Caps) -> None:
        self._caps = caps

    def view(
        self, result: RdfResult, episode: Episode | None, key: KeyText | None, folder: Path
    ) -> Shown:
        is_checked = result.verdict in CHECKED and (result.parses or bool(result.violations))
        parts = [checks(list(_checks(result)))] if is_checked else []
        if episode and (turtle := turtle_in(reply_of(episode)).turtle):
            parts.append(full_text("The answer", turtle, "code", self._caps.words))
        if key and key.reference:
            # An earlier release saved it without this case's values.
            blank = ", to be filled in by rescoring" * (".iri}" in key.reference)
            parts.append(folded_text(f"The record's own answer{blank}", key.reference, "code"))
        return Shown(list(_reasons(result)) if is_checked else (), parts)


def _reasons(result: RdfResult) -> Iterator[tuple[str, str]]:
    """Yield a heading and a message for each fault in an RDF reply.

    If the edits that would mend the reply are known, they replace the rows of the record's query,
    which are vaguer.
    """
    names = {cause.id: cause.name for cause in _causes(result)}
    for each in result.violations:
        if not (result.mends and _is_structural(each.check)):
            yield names.get(each.check, each.check), f"{each.object} {each.message}"
    for each in result.mends:
        yield f"{grade.STRUCTURE.name}: the {each.check}", f"{each.object} {each.message}"


def _causes(result: RdfResult) -> list[Cause]:
    return [each for each in (result.cause, *result.also_matches) if each]


def _is_structural(check: str) -> bool:
    """Return whether ``check`` names a rule from the record's own query, not a built-in check."""
    others = grade.SYNTAX, grade.FABRICATION, grade.DIRECTION, grade.DENOTATION, grade.NO_IDENTIFIER
    return check not in {each.id for each in others}


def _checks(result: RdfResult) -> Iterator[tuple[str, bool | None, str]]:
    """Yield each check of an RDF reply: its name, whether it held, and a remark.

    If the reply did not parse, a check that needs its graph has None.
    """
    failed = _causes(result)

    def held(*causes: Cause) -> bool | None:
        return not any(each in failed for each in causes) if result.parses else None

    real = result.terms_used - result.terms_fabricated
    found = f"{real} of {counted(result.terms_used, 'term')}"
    rows = (f"{v.object} {v.message}" for v in result.violations if _is_structural(v.check))
    identifiers = (
        f"the {name} is {term}, and the reply {_GIVEN[result.identifiers[name]]}"
        for name, term in result.wanted.items()
    )
    yield "It is Turtle", result.parses, ""
    releases = ", ".join(result.releases.values())
    yield "Its terms exist", not result.terms_fabricated, f"{found}, in {releases}"
    yield "Its predicates are the right way round", held(grade.DIRECTION), ""
    yield "It has the structure asked for", held(grade.STRUCTURE), "; ".join(rows)
    is_about = held(grade.DENOTATION, grade.NO_IDENTIFIER)
    yield "It is about the things asked for", is_about, "; ".join(identifiers)
