"""Keeping a query to reading the graphs that it was sent to."""

import re

from pytest_okn.sparql.lexer import form_of
from pytest_okn.sparql.lexer import keywords
from pytest_okn.sparql.source import QueryError
from pytest_okn.sparql.syntax import Undecided
from pytest_okn.sparql.syntax import syntax_error

_SERVICE = re.compile("(s)e(rvice)", re.IGNORECASE)
_ESCAPE = re.compile(r"\\u([0-9A-Fa-f]{4})|\\U(000[0-9A-Fa-f]{5})")


def require_table_query(query: str) -> None:
    form = form_of(query)
    if form not in ("SELECT", "ASK", None):
        raise QueryError("refused", f"{form} is refused: only SELECT and ASK queries run here.")


def refuse_service(query: str) -> None:
    """Raise unless ``query`` is certain to hold no SERVICE clause.

    A lexer can be fooled, since SPARQL needs no space around a keyword and ``<`` has two
    meanings. So the parser is asked: if the query still parses with every "service" in it
    misspelt, none of them was the keyword.
    """
    unescaped = _ESCAPE.sub(lambda match: chr(int(match[1] or match[2], 16)), query)
    for text in filter(_SERVICE.search, {query, unescaped}):
        if "SERVICE" in keywords(text):
            raise QueryError("refused", "SERVICE is refused: query this endpoint's own graphs.")
        try:
            problem = syntax_error(_SERVICE.sub(r"\1q\2", text))
        except Undecided as error:
            problem = str(error)
        if problem:
            message = f"The query has a syntax error, or uses SERVICE, which is refused: {problem}"
            raise QueryError("bad-query", message)
