"""The guard that keeps a query to reading the graphs that it was sent to.

It stands apart from the query tree, on tokens and on pyoxigraph's own parser: the tree is tolerant,
and a guard must not be.
"""

import atexit
import functools
import itertools
import re
from collections.abc import Collection

from pytest_okn.graph.source import QueryError
from pytest_okn.graph.worker import Worker
from pytest_okn.query.lexer import form_of
from pytest_okn.query.lexer import keywords
from pytest_okn.query.lexer import tokens
from pytest_okn.query.lexer import with_code_points_decoded
from pytest_okn.util.deadline import Deadline

_SERVICE = re.compile("(s)e(rvice)", re.IGNORECASE)
_GAP = r"(?:\s|#[^\n\r]*+)*+"
_MAY_BE_A_CLAUSE = re.compile(
    rf"(?<![?$])service{_GAP}(?:silent{_GAP})?(?:<[^<>]*+>|(?:\\.|[^\s{{}}()<#])*+){_GAP}[{{(]",
    re.IGNORECASE,
)
_REFUSAL = "SERVICE is refused: query this endpoint's own graphs."
_WIKIBASE = "http://wikiba.se/ontology#"  # Wikidata presets this prefix, and few queries declare it


def require_table_query(query: str) -> None:
    """Raise ``QueryError`` for a query of another form than SELECT or ASK, or an update."""
    form = form_of(query)
    if form not in ("SELECT", "ASK", None):
        raise QueryError("refused", f"{form} is refused: only SELECT and ASK queries run here.")


def refuse_service(query: str) -> None:
    """Raise unless ``query`` is certain to hold no SERVICE clause.

    A lexer can be fooled, since SPARQL needs no space around a keyword and ``<`` has two
    meanings. So the parser is asked: if the query still parses with every "service" in it
    misspelt, none of them was the keyword.
    """
    for text in filter(_SERVICE.search, {query, with_code_points_decoded(query)}):
        if "SERVICE" in keywords(text):
            raise QueryError("refused", _REFUSAL)
        try:
            if syntax_error(_SERVICE.sub(r"\1q\2", text)):
                problem = syntax_error(text)
                raise (
                    QueryError("bad-query", problem) if problem else QueryError("refused", _REFUSAL)
                )
        except Undecided as error:
            raise QueryError(
                "refused", f"SERVICE is refused, and may be in it: {error}."
            ) from error


def require_tool_query(query: str, allow_service: Collection[str] = ()) -> None:
    """Raise ``QueryError`` if the built-in ``query`` tool would not send this to an endpoint.

    An endpoint may have prefixes of its own, and syntax that our parser lacks.
    """
    require_table_query(query)
    for text in {query, with_code_points_decoded(query)}:
        text = _without_services(text, allow_service)
        if _MAY_BE_A_CLAUSE.search(text):
            # A prefix that the query declares again keeps the query's meaning.
            used = {t.text.partition(":")[0] for t in tokens(text) if t.kind == "prefixed"} - {"_"}
            refuse_service("".join(f"PREFIX {prefix}: <a:> " for prefix in sorted(used)) + text)


def _without_services(query: str, allowed: Collection[str]) -> str:
    names = set(map(_in_full, allowed))
    for name, (start, end) in reversed(_service_clauses(query)):
        if name in names:
            query = f"{query[:start]}GRAPH <a:b>{query[end:]}"
    return query


def _in_full(service: str) -> str:
    return re.sub("^wikibase:", _WIKIBASE, service.strip("<> "))


def _service_clauses(query: str) -> list[tuple[str, tuple[int, int]]]:
    """Return each SERVICE clause's IRI and span. An unknown prefix stays as it is written."""
    words = [token for token in tokens(query) if token.text.upper() != "SILENT"]
    namespaces, at = {"wikibase:": _WIKIBASE}, 0
    while at + 2 < len(words) and words[at].text.upper() in ("PREFIX", "BASE"):
        if words[at].text.upper() == "PREFIX":
            at += 1
            namespaces[words[at].text] = words[at + 1].text[1:-1]
        at += 2
    if at >= len(words) or words[at].text.upper() not in ("SELECT", "ASK"):
        return []  # a declaration has been missed, so no prefix is certain
    clauses = []
    for keyword, target in itertools.pairwise(words):
        if keyword.text.upper() == "SERVICE" and target.kind in ("iri", "prefixed"):
            prefix, colon, local = target.text.partition(":")
            name = namespaces.get(prefix + colon, prefix + colon) + local
            place = keyword.start, target.start + len(target.text)
            clauses.append((target.text[1:-1] if target.kind == "iri" else name, place))
    return clauses


_PARSE_TIMEOUT_S = 10.0

# In a process apart: deep nesting crashes the parser, or takes it exponential time.
_parser = Worker({"files": [], "cache": None})
atexit.register(_parser.stop)


class Undecided(Exception):
    """The parser could not finish."""


@functools.lru_cache(maxsize=256)
def syntax_error(query: str) -> str | None:
    """Return why pyoxigraph rejects ``query``, or None. Other engines accept more."""
    try:
        _parser.ask({"parse": query}, Deadline.after(_PARSE_TIMEOUT_S))
    except QueryError as error:
        if error.fault.kind == "bad-query":
            return str(error)
        raise Undecided("the query is too complex to parse") from error
    return None


def parses(query: str) -> bool | None:
    """Return whether pyoxigraph accepts ``query``, or None if its parser could not finish."""
    try:
        return syntax_error(query) is None
    except Undecided:
        return None
