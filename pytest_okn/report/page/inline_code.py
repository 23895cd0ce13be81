"""Finding the SPARQL in a sentence of evidence, so that the page can set it as code.

Evidence is stored as plain text, by earlier releases too. A mistake here changes only a font.
"""

import functools
import re
from collections.abc import Iterator

from pytest_okn.query.lexer import Token
from pytest_okn.query.lexer import token_at

_KEYWORD = re.compile(
    "SELECT|ASK|DISTINCT|WHERE|FROM|GRAPH|SERVICE|OPTIONAL|UNION|MINUS|FILTER|NOT|EXISTS|BIND|AS|"
    "VALUES|GROUP|ORDER|BY|HAVING|ASC|DESC|LIMIT|OFFSET|COUNT|SUM|AVG|MIN|MAX|IN"
)
_VERBATIM = re.compile(r"https?://\S*[^\s,;.:)]|`[^`]+`")  # a bare IRI, or a quoted fragment


@functools.lru_cache(maxsize=1024)
def code_pieces(sentence: str) -> tuple[str, ...]:
    """Cut a sentence into pieces that are prose and code by turns.

    >>> code_pieces("with ?a :b ?c added, its query returns the key")
    ('with ', '?a :b ?c', ' added, its query returns the key')
    """
    cuts: list[int] = []
    depth, is_open = 0, False
    for token in _tokens(sentence):
        is_call = token.kind == "word" and sentence.startswith("(", token.end)
        is_term = token.kind in ("iri", "variable") or (
            token.kind == "prefixed" and not token.text.endswith(":")
        )
        if is_term or is_call or _KEYWORD.fullmatch(token.text) or _opens_code(token, sentence):
            cuts += [] if is_open else [token.start, token.end]
            is_open = True
        elif not (is_open and (depth or _continues(token, sentence, cuts[-1]))):
            is_open = False
            continue
        if token.kind == "symbol":
            depth += (token.text in "({[") - (token.text in ")}]")
        cuts[-1] = token.end
    return tuple(sentence[a:b] for a, b in zip([0, *cuts], [*cuts, len(sentence)], strict=True))


def _opens_code(token: Token, sentence: str) -> bool:
    """Return whether a token begins an expression or a path, as in ``(COUNT(`` or ``^:knows``."""
    after = sentence[token.end :]
    return token.text in ("(", "^") and bool(re.match(r"\w+\(|[?(]|\w*:\w", after))


def _continues(token: Token, sentence: str, end: int) -> bool:
    """Return whether a token that could be prose belongs to the code that ends at ``end``."""
    if token.text == "(" and token.start > end:  # a remark, unless a keyword comes before it
        return sentence[:end].rpartition(" ")[2].isupper()
    if token.kind == "symbol":
        is_spaced = token.start > end or sentence[token.end : token.end + 1].strip() != ""
        return token.text not in ")]}" and (token.text not in ".,;:'" or is_spaced)
    is_type = token.text == "a" and token_at(sentence, token.end).kind in ("iri", "prefixed")
    return token.kind in ("string", "number", "language") or is_type


def _tokens(sentence: str) -> Iterator[Token]:
    """Yield SPARQL's tokens, except that an apostrophe opens no string and ``#`` no comment."""
    at = 0
    while found := re.compile(r"\S").search(sentence, at):
        at = found.start()
        if verbatim := _VERBATIM.match(sentence, at):
            token = Token("iri", verbatim[0], at)
        elif found[0] == "#" or (found[0] == "'" and sentence[at - 1 : at].isalpha()):
            token = Token("word", found[0], at)
        else:
            token = token_at(sentence, at)
        yield token
        at = token.end
