"""Making a query that a system replied with, or that a benchmark published, ready to run."""

import re
from collections.abc import Mapping

from pytest_okn.query.lexer import form_of
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.lexer import keywords
from pytest_okn.query.tree import parse

# The last fence may be left open, and a short query may share its line.
_FENCE = re.compile(
    r"(?<!`)(`{3,}+|^~{3,}+)[ \t]*+(?:sparql\b|(?!select\b|ask\b)[\w+-]++(?=[ \t\r]*+$))?"
    r"(.*?)(?:\1|\Z)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_OPENINGS = ("PREFIX", "BASE", "SELECT", "ASK")


def without_fence(text: str) -> str:
    """Return the last query in a Markdown code fence, or ``text`` if it has none.

    Text that starts as a query keeps its backticks, which may be part of a string.
    """
    if not text.lstrip().startswith(("```", "~~~")) and _starts_as_a_query(text):
        return text
    fenced = [found[2].strip() for found in _FENCE.finditer(text)]
    return next((each for each in reversed(fenced) if form_of(each) or not fenced[1:]), text)


def _starts_as_a_query(text: str) -> bool:
    before = re.split("```|~~~", text, maxsplit=1)[0]
    return "{" in before and next(iter(keywords(before)), None) in _OPENINGS


def with_declared(query: str, prefixes: Mapping[str, str]) -> str:
    """Return ``query`` with a PREFIX line for each of ``prefixes`` that it uses and lacks."""
    lacking = sorted(parse(query).undeclared_prefixes) if prefixes else []
    known = (name for name in lacking if is_iri(prefixes.get(name, "")))
    return "".join(f"PREFIX {name}: <{prefixes[name]}>\n" for name in known) + query
