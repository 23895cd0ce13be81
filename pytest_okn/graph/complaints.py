"""pyoxigraph's syntax errors, put so that a model or an author can act on them.

Its own message lists Unicode ranges, and points past the mistake: it notices that a keyword is
absent only after reading as many characters as the keyword has.
"""

import itertools
import re
from collections.abc import Callable

from pytest_okn.query.lexer import Token
from pytest_okn.query.lexer import tokens
from pytest_okn.query.tree import Tree

Parse = Callable[[str], str | None]  # gives the parser's own complaint, if it has one

_COMPLAINT = re.compile(r"error at (\d+):(\d+): expected (?:one of )?(.*)", re.DOTALL)
_KEYWORD = re.compile(r"[A-Za-z_0-9]+")
_SENTENCE = re.compile(r"[A-Z][A-Za-z]* [A-Za-z *]+")
_PADDING = " " * 20  # longer than any keyword
_SHOWN = 40
_PLAINER = {
    "The SELECT contains a variable that is unbound": (
        "With an aggregate or GROUP BY, each selected variable must be grouped or aggregated"
    ),
    "IRI parsing failed": "An IRI must be absolute, with no spaces",
}


def complaint(query: str, parse: Parse) -> str | None:
    """Return what is wrong with ``query``, in a sentence or two; None if it parses."""
    message = parse(query + "\n" + _PADDING)
    if message is None:
        return None
    words = list(tokens(query))
    if prefixes := [f"{each}:" for each in Tree(query).undeclared_prefixes]:
        names = ", ".join(prefixes[:10])
        subject = f"The prefixes {names} are" if prefixes[1:] else f"The prefix {names} is"
        return f"{subject} not declared. Add a line such as PREFIX {prefixes[0]} <...>."
    if not (found := _COMPLAINT.match(message)):
        return message
    place = _place(query, found)
    culprit = next((word for word in words if word.start + len(word.text) > place), None)
    # At the end of the text no keyword can be read, so nothing hides the rule that was broken.
    ends = [culprit.start, culprit.start + len(culprit.text)] if culprit else [len(query)]
    causes = [cause for end in ends for cause in _broken_rules(parse(query[:end]))]
    cause = next(iter(_broken_rules(message) + causes), None) or _common_slip(words, culprit)
    return f"Syntax error {_where(query, culprit)}." + (f" {cause}." if cause else "")


def _place(query: str, found: re.Match[str]) -> int:
    lines = (query + "\n").split("\n")[: int(found[1]) - 1]
    place = sum(len(line) + 1 for line in lines) + int(found[2]) - 1
    expected = found[3].split(", ")
    if all(map(_KEYWORD.fullmatch, expected)):
        place -= min(map(len, expected))
    return place


def _broken_rules(message: str | None) -> list[str]:
    found = _COMPLAINT.match(message or "")
    rules = filter(_SENTENCE.fullmatch, found[3].split(", ") if found else [])
    return [_PLAINER.get(rule, rule) for rule in rules if rule != "Prefix not found"]


def _common_slip(words: list[Token], culprit: Token | None) -> str | None:
    texts = [word.text for word in words]
    for word, following in itertools.pairwise([*words, *words[-1:]]):
        if word.kind == "string" and word.text[0] != word.text[1:][-1:]:
            return f"The string {word.text[:_SHOWN]} is not closed"
        if word.kind == "prefixed" and word.text.endswith(":") and following.text == "/":
            return "Write a full IRI between < and >, with no spaces"
    for opening, closing in ("{}", "()"):
        if (opened := texts.count(opening)) != (closed := texts.count(closing)):
            return f"The query has {opened} {opening} and {closed} {closing}"
    if culprit and culprit.kind == "word":
        before = {word.text.upper() for word in words if word.start < culprit.start}
        rest = texts[words.index(culprit) + 1 :]
        if rest[:1] == ["("] and "SELECT" in before and "{" not in before:
            return "Write a selected expression as (... AS ?name)"
    if "BASE" not in map(str.upper, texts):
        for word in words:
            if word.kind == "iri" and ":" not in word.text and "?" not in word.text:
                return f"{word.text[:_SHOWN]} is not an absolute IRI"
    return None


def _where(query: str, culprit: Token | None) -> str:
    if culprit is None:
        return "at the end of the query"
    line = query.count("\n", 0, culprit.start) + 1
    text = query[culprit.start :][:_SHOWN].splitlines()[0].rstrip()
    return f"on line {line}, near `{text}`"
