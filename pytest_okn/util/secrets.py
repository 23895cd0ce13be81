"""Keys and tokens: read from the environment, and kept out of every file and message."""

import json
import os
import re
from secrets import token_hex
from urllib.parse import quote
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
# Local servers take placeholders such as "EMPTY"; hiding those would corrupt answers.
_SHORTEST_SECRET = 8
_LOGIN = re.compile(r"(?<=://)[^/?#]*(?=@)")
_SECRET_PARAMETER = re.compile(
    r"(?<=[?&])([\w.-]*(?:key|token|secret|passw(?:or)?d|auth(?:orization)?|sig(?:nature)?"
    r"|credentials?))=([^&#]*)&?",
    re.IGNORECASE,
)
_TOKEN_PREFIX = "okn_token_"
_TOKEN = re.compile(_TOKEN_PREFIX + "[0-9a-f]{64}")

_remembered: set[str] = set()


def new_token() -> str:
    """A secret that ``redact`` knows by its shape, so a long run has no list of them to search."""
    return _TOKEN_PREFIX + token_hex(32)


def remember(secret: str) -> None:
    """Have ``redact`` hide this value, also where it follows a scheme such as ``Bearer``."""
    _remembered.update({secret, *secret.split()[-1:]})


def read_secret(variable: str, needed_by: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise InputError(f"{needed_by} needs the environment variable {variable}. Set it.")
    remember(value)
    return value


def public_url(url: str) -> str:
    """``url`` without the credentials in it, which are remembered as secrets."""
    parts = urlsplit(url)
    parameters = (value for _, value in _SECRET_PARAMETER.findall(url))
    for written in (parts.password or parts.username or "", *parameters):
        _remembered.update({written, unquote(written), unquote_plus(written)})
    public = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return _SECRET_PARAMETER.sub("", public).rstrip("?&")


def mask_urls(text: str) -> str:
    """``text`` with the credentials of its URLs hidden by their place, however short they are."""
    text = _LOGIN.sub(REDACTED, text)
    return _SECRET_PARAMETER.sub(
        lambda found: found[0].replace(f"={found[2]}", f"={REDACTED}"), text
    )


def refuse_secrets_in(text: str, what: str) -> None:
    """Where redaction would change a name or an answer, stop before anything is spent."""
    if redact(text) != text:
        raise InputError(
            f"{what} holds the value of a key, token or password, which is hidden in all that a "
            "run saves. Change that secret, or use a placeholder of under eight characters."
        )


def redact(text: str) -> str:
    """``text``, plain or JSON, with every known secret hidden."""
    secrets = _remembered | {os.environ.get(name, "").strip() for name in MODEL_KEY_VARIABLES}
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            for spelling in {secret, json.dumps(secret)[1:-1], quote(secret, safe="")}:
                text = text.replace(spelling, REDACTED)
    return _TOKEN.sub(REDACTED, text)
