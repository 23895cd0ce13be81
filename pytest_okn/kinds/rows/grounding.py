"""Where an answer's identifiers came from, and whether its ontology terms exist.

None of this changes a score. It shows an answer that was right from memory, or invented.
"""

import re
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from functools import cached_property

from pytest_okn.core.stored import Frozen
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import ToolCall
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.records.authorities import AuthoritySpec
from pytest_okn.tables.numbers import exact_value
from pytest_okn.util.text import one_line

MOST_LISTED = 50

_WORD = re.compile(r"\w+(?:[.-]\w+)*")
_NUMBERED_CURIE = re.compile(r"\b([A-Za-z]+):(\d+)\b")
_IRI_OR_CURIE = re.compile(r"<?[A-Za-z][\w.+-]*(?::\S+|_\d+)")
_ECHOES = frozenset({"query", "error", "errors", "batch_errors"})  # the agent's own words


class Grounding(Frozen):
    """Counts of an answer's identifiers that no tool returned, and of terms that do not exist."""

    identifiers: int  # distinct IRIs, CURIEs, symbols and names; numbers may have been computed
    unseen: int  # how many of them were in no tool result
    unseen_listed: list[str]
    terms: int  # how many of them are in an ontology's namespace
    nonexistent: int
    nonexistent_listed: dict[str, str]  # each with the release that lacks it


def ground(
    answer: Answer, calls: Sequence[ToolCall], authorities: Mapping[str, AuthoritySpec]
) -> Grounding:
    """Look for an answer's identifiers in the tools' results, and in their ontologies."""
    cells = dict.fromkeys(texts_of(cell for row in answer.rows for cell in row))
    identifiers = [text for text in cells if _names_something(text)]
    evidence = _ToolOutput(calls)
    unseen = [text for text in identifiers if not evidence.shows(text)]
    terms, nonexistent = _existence(identifiers, authorities)
    return Grounding(
        identifiers=len(identifiers),
        unseen=len(unseen),
        unseen_listed=[one_line(text, 120) for text in unseen[:MOST_LISTED]],
        terms=terms,
        nonexistent=len(nonexistent),
        nonexistent_listed={one_line(t, 120): release for t, release in nonexistent[:MOST_LISTED]},
    )


def _names_something(text: str) -> bool:
    return text.lower() not in ("", "true", "false", "yes", "no") and exact_value(text) is None


def _existence(
    identifiers: Sequence[str], authorities: Mapping[str, AuthoritySpec]
) -> tuple[int, list[tuple[str, str]]]:
    candidates = list(filter(_IRI_OR_CURIE.fullmatch, identifiers))
    if not candidates:
        return 0, []
    from pytest_okn.kinds.rdf.authorities.library import ontologies

    terms = list(filter(None, map(ontologies(authorities).look_up, candidates)))
    return len(terms), [(term.curie, term.release) for term in terms if not term.exists]


class _ToolOutput:
    """All that the tools told the agent.

    An IRI or a CURIE counts as seen if its local name was. Errors do not count, but a value that
    the agent put into its own query, and got back in a row, does.
    """

    def __init__(self, calls: Sequence[ToolCall]) -> None:
        told = (c.result for c in calls if c.tool != "submit_answer" and not c.result.is_error)
        self._values = set(texts_of(text for result in told for text in _strings(result.payload)))

    def shows(self, identifier: str) -> bool:
        if identifier in self._values:
            return True
        if _IRI_OR_CURIE.fullmatch(identifier):
            spellings = (_WORD.findall(text)[-1] for text in (identifier, _as_obo(identifier)))
            return not self._words.isdisjoint(spellings)
        return (
            self._words.issuperset(_WORD.findall(_as_obo(identifier))) and identifier in self._text
        )

    @cached_property
    def _text(self) -> str:
        return "\n".join(self._values)

    @cached_property
    def _words(self) -> set[str]:
        """The words in the tools' output, with each CURIE as one word.

        Only whole words are matched, so that INS does not count as seen because INSR was.
        """
        return set(_WORD.findall(_as_obo(self._text)))


def _as_obo(text: str) -> str:
    """Return the text with each CURIE as one word, as an OBO IRI ends: GO:1 as GO_1."""
    return _NUMBERED_CURIE.sub(r"\1_\2", text)


def _strings(payload: object) -> Iterator[str]:
    pending = [payload]
    while pending:
        match pending.pop():
            case dict(fields):
                pending += fields.keys()
                pending += (value for name, value in fields.items() if name not in _ECHOES)
            case list(items):
                pending += items
            case str() | int() as value:
                yield str(value)
