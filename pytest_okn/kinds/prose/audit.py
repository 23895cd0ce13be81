"""Checking an extraction against the prose, without a model."""

import re
import unicodedata
from typing import Any
from typing import Literal

from pydantic import BaseModel

from pytest_okn.core.stored import Frozen
from pytest_okn.kinds.prose.domain import Citation
from pytest_okn.kinds.prose.domain import Extracted
from pytest_okn.kinds.prose.objects import COLLECTIONS
from pytest_okn.kinds.prose.objects import Unfit
from pytest_okn.kinds.prose.objects import find
from pytest_okn.util.text import one_line

# Chinese, Japanese and Thai put no space between words, so each of their characters is one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ELLIPSIS = re.compile(r"\.{3,}|…")
_ID = r"\^?[A-Za-z]*-?[0-9]+"
_MARKER = re.compile(rf"[\[(]{_ID}(?:[,;] ?{_ID})*[\])]")  # [N1], (N1, N3), [^2]


class AuditFinding(Frozen):
    """A citation or a quote that the extractor gave, and that is not in the prose."""

    kind: Literal["citation", "quote"]
    object: str | None = None
    text: str

    def __str__(self) -> str:
        where = f"[{self.object}] " if self.object else ""
        return f"{where}the {self.kind} {one_line(self.text, 100)!r} is not in the text"


def audit(objects: BaseModel, prose: str) -> list[AuditFinding]:
    """Return a finding for each citation and each quote in ``objects`` that is not in ``prose``."""
    words, unmarked = _words(prose), _words(_MARKER.sub(" ", prose))
    found = list(find(objects, Extracted))
    # Outer objects come first, so each citation ends up with the innermost one.
    owners = {id(cited): each.id for each in found for cited in find(each, Citation)}
    return [
        AuditFinding(kind="citation", object=owners.get(id(cited)), text=str(cited))
        for cited in find(objects, Citation)
        if not _is_cited(cited, words)
    ] + [
        AuditFinding(kind="quote", object=each.id, text=each.quote)
        for each in found
        if not (_is_quoted(each.quote, words) or _is_quoted(each.quote, unmarked))
    ]


def without_back_filled(objects: BaseModel, prose: str) -> BaseModel:
    """Return a copy of ``objects`` without the citations that are not in ``prose``.

    Raise ``Unfit`` if such a citation fills a required field.
    """
    struck: BaseModel = _strike(objects, _words(prose))
    return struck


def _strike(value: Any, words: str) -> Any:
    if isinstance(value, BaseModel):
        fields = {name: _strike(inner, words) for name, inner in value}
        for name, field in type(value).model_fields.items():
            if field.annotation is Citation and fields[name] is None:
                raise Unfit(f"the {name} {getattr(value, name)!r} is not in the text")
        return value.model_copy(update=fields)
    if isinstance(value, dict):
        kept = (item for item in value.items() if not any(_is_back_filled(x, words) for x in item))
        return {key: _strike(inner, words) for key, inner in kept}
    if type(value) in COLLECTIONS:
        return type(value)(_strike(x, words) for x in value if not _is_back_filled(x, words))
    return None if _is_back_filled(value, words) else value


def _is_back_filled(value: Any, words: str) -> bool:
    return isinstance(value, Citation) and not _is_cited(value, words)


def _is_cited(citation: str, words: str) -> bool:
    cited = _words(citation)
    return not cited.isspace() and cited in words


def _is_quoted(quote: str, words: str) -> bool:
    """Return whether the quote's words occur in order, with gaps only at its ellipses."""
    parts = [part for part in map(_words, _ELLIPSIS.split(quote)) if not part.isspace()]
    position = 0
    for part in parts:
        if (position := words.find(part, position)) < 0:
            return False
        position += len(part) - 1
    return bool(parts)


def _words(text: str) -> str:
    """Return a text's words between single spaces, without markup, case or line breaks."""
    return f" {' '.join(_WORD.findall(unicodedata.normalize('NFKC', text).casefold()))} "
