"""Keys, tokens and passwords: found wherever they are given, and kept out of all that is written.

A secret is hidden by its value, since a traceback or a server may repeat it anywhere.
"""

import base64
import contextlib
import functools
import html
import itertools
import json
import os
import re
import shlex
from collections.abc import Iterator
from collections.abc import Sequence
from secrets import token_hex
from urllib.parse import quote
from urllib.parse import quote_plus
from urllib.parse import unquote
from urllib.parse import unquote_plus
from urllib.parse import urlsplit

from pytest_okn.util.errors import InputError

MODEL_KEY_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENAI_API_KEY",
)
REDACTED = "[redacted]"
# A shorter value, such as the placeholder "EMPTY", may well be part of an answer. So it is hidden
# only where it follows its own name.
_SHORTEST_SECRET = 8
_LOGIN = re.compile(r"(?<=://)[^/?#]*(?=@)")
_SECRET_PARAMETER = re.compile(
    r"(?<=[?&])([\w.-]*(?:key|token|secret|passw(?:or)?d|auth(?:orization)?|sig(?:nature)?"
    r"|credentials?))=([^&#]*)&?",
    re.IGNORECASE,
)
# People leave an @ or a / in a password unescaped. Digits before a / are a port.
_URL_LOGIN = re.compile(r"\b(\w+)://([^\s/:]*?)(?::(?!\d+/)(\S*?))?@(?![^\s/?#]*@)")
# A flag, header or field that takes a secret: not --max-tokens, --token-file or --sort-key.
_SECRET_NAME = re.compile(
    r"(?!-*(?:no|use|skip|with)[-_]|-*(?:sort|primary|foreign|join|group|cache|answer|public).?key)"
    r"[\w.-]*(?:key|token|secret|passw(?:or)?d|passphrase|credentials?|authorization|cookie"
    r"|(?<![a-z])(?:o?auth|bearer|pass|pwd|pat|jwt))",
    re.IGNORECASE,
)
_SECRET_VARIABLE = re.compile(r"(?:(?:API|ACCESS|SECRET)_?KEY|TOKEN|SECRET|PASSWORD)$")
_LOGIN_FLAGS = ("-u", "--user", "--login", "--auth", "--basic-auth", "--proxy-user")
# A header, a variable, a field of JSON, or a part of a connection string.
_NAMED_VALUE = re.compile(
    r"""(?<![\w.-])(?=([\w.-]+)["']?\s*[:=]\s*["']?((?:(?i:bearer|basic|token) +)?[^\s"';&]+))"""
)
_JSON_VALUE = re.compile(r"""("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[-+.\w]+""")
_TOKEN_PREFIX = "okn_token_"
_TOKEN = re.compile(_TOKEN_PREFIX + "[0-9a-f]{64}")

_remembered: set[str] = set()
_remembered_after: set[tuple[str, str]] = set()  # a pattern for what comes before it, and a value


def new_token() -> str:
    """Return a random secret token whose prefix lets ``redact`` hide it without storing it."""
    return _TOKEN_PREFIX + token_hex(32)


def remember(secret: str, name: str) -> None:
    """Have ``redact`` hide the value of the flag, header or variable ``name``.

    After a scheme such as ``Bearer``, the token alone is hidden too, and so is a Basic password.
    """
    if not (words := secret.split()):
        return
    for value in (secret.strip(), words[-1]):
        if len(value) >= _SHORTEST_SECRET:
            _remembered.add(value)
        else:
            before = rf"(?:{re.escape(name)}|Bearer)[\\\"' ,:=]{{1,9}}"
            _remembered_after.add((before, value))
    if words[0].lower() == "basic":
        with contextlib.suppress(ValueError):
            user, _, password = base64.b64decode(words[-1]).decode().partition(":")
            _remember_login(user, password)


def remember_command(words: Sequence[str]) -> None:
    """Remember the secrets in a command's flags, headers and URLs, and in a script that it has."""
    for flag, word in itertools.pairwise(["", *words]):
        remember_within(word)
        if word.startswith("-"):
            flag, _, word = word.partition("=")
        if flag in _LOGIN_FLAGS and ":" in word:
            _remember_login(*word.split(":", 1))
        elif flag.startswith("-") and _is_secret(flag, word):
            remember(word, flag)
        elif " -" in word:
            with contextlib.suppress(ValueError):
                if (inner := shlex.split(word)) != [word]:
                    remember_command(inner)


def remember_within(text: str) -> None:
    """Remember the credentials of the URLs in ``text``, and values such as ``password=...``."""
    _remember_urls(text)
    for name, value in _NAMED_VALUE.findall(text):
        if _is_secret(name, value):
            remember(value, name)


def remember_environment() -> None:
    """Remember this process's secrets, which ``claude`` and an agent in Python can both see."""
    for name, value in os.environ.items():
        _remember_urls(value)
        if name.endswith("_HEADERS"):
            remember_within(value)
        # A plain word, in a variable that the profile does not name, is more likely an answer.
        elif _SECRET_VARIABLE.search(name) and not re.fullmatch(r".{,7}|[A-Za-z]{,15}", value):
            remember(value, name)


def _is_secret(name: str, value: str) -> bool:
    is_a_place = value.startswith(("http://", "https://")) or os.path.exists(value)  # noqa: PTH110
    return bool(_SECRET_NAME.fullmatch(name)) and not is_a_place


def _remember_urls(text: str) -> None:
    for scheme, user, password in _URL_LOGIN.findall(text):
        if password or scheme.startswith("http"):  # elsewhere, a user alone is only a name
            _remember_login(user, password)
            _remember_login(unquote(user), unquote(password))
    for url in re.findall(r"://[^\s\"']+", text):
        for name, written in _SECRET_PARAMETER.findall(url):
            for value in (written, unquote(written), unquote_plus(written)):
                remember(value, name)


def _remember_login(user: str, password: str) -> None:
    """Have ``redact`` hide a login's password and its Basic encoding.

    With no password, the user is taken for a token. A password that repeats the user is hidden only
    as part of the login.
    """
    _remembered.add(base64.b64encode(os.fsencode(f"{user}:{password}")).decode())
    if password:
        _remembered_after.add((re.escape(f"{user or '//'}:"), password))
    if password != user:
        remember(password or user, "password")


def read_secret(variable: str, needed_by: str) -> str:
    """Return a required environment variable's value, and remember it as a secret."""
    value = os.environ.get(variable, "").strip()
    if not value:
        raise InputError(f"{needed_by} needs the environment variable {variable}. Set it.")
    remember(value, variable)
    return value


def public_url(url: str) -> str:
    """Return ``url`` without the credentials in it, which are remembered as secrets."""
    parts = urlsplit(url)
    _remember_urls(url.replace(" ", "%20"))
    public = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return _SECRET_PARAMETER.sub("", public).rstrip("?&")


def mask_urls(text: str) -> str:
    """Return ``text`` with its URLs' credentials hidden by position, however short they are."""
    text = _LOGIN.sub(REDACTED, text)
    return _SECRET_PARAMETER.sub(
        lambda found: found[0].replace(f"={found[2]}", f"={REDACTED}"), text
    )


def refuse_secrets_in(text: str, what: str) -> None:
    """Raise ``InputError`` if ``text`` holds a secret, since saving would redact part of it."""
    if redact(text) != text:
        raise InputError(
            f"{what} holds the value of a key, token or password, which is hidden in all that a "
            "run saves. Change that secret, or use a placeholder of under eight characters."
        )


def redact(text: str) -> str:
    """Return ``text`` with every known secret hidden. For JSON, use ``redact_json``."""
    keys = (os.environ.get(name, "").strip() for name in MODEL_KEY_VARIABLES)
    for spelling in _all_spellings(frozenset({*_remembered, *keys})):
        text = text.replace(spelling, REDACTED)
    for before, value in tuple(_remembered_after):
        if value in text:
            text = re.sub(rf"({before}){re.escape(value)}(?![\w-])", rf"\1{REDACTED}", text)
    return _TOKEN.sub(REDACTED, text)


def redact_json(text: str) -> str:
    """Return JSON, or a run of its tokens, with secrets hidden and its structure whole.

    A password may be a number, or a word such as "question" that is also the name of a field.
    """

    def hidden(token: re.Match[str]) -> str:
        string, colon = token.groups("")
        if not string:
            return json.dumps(REDACTED) if redact(token[0]) == REDACTED else token[0]
        value = json.loads(string)
        if (colon and re.fullmatch("[a-z_]+", value)) or (safe := redact(value)) == value:
            return token[0]
        return json.dumps(safe) + colon

    return text if redact(text) == text else _JSON_VALUE.sub(hidden, text)


@functools.lru_cache(maxsize=1)
def _all_spellings(secrets: frozenset[str]) -> list[str]:
    """Return every spelling of the secrets, longest first, since one may be part of another."""
    long_enough = (secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)
    spellings = {spelling for secret in long_enough for spelling in _spellings(secret)}
    return sorted(spellings, key=lambda spelling: (-len(spelling), spelling))


def _spellings(secret: str) -> Iterator[str]:
    """Yield a secret as a traceback, JSON, a page, a URL or a Basic login would have it."""
    in_json, data = json.dumps(secret)[1:-1], os.fsencode(secret)
    for written in (secret, repr(secret)[1:-1], in_json, in_json.replace("/", "\\/")):
        yield written
        yield json.dumps(written)[1:-1]
        yield json.dumps(written, ensure_ascii=False)[1:-1]
    yield from (html.escape(secret), quote(data), quote(data, safe=""), quote_plus(data))
    yield base64.b64encode(data).decode()
    for start in range(3):  # base64 takes three bytes at a time, and a user's name may come first
        end = len(data) - (len(data) - start) % 3
        yield base64.b64encode(data[start:end]).decode()
