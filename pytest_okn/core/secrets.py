"""Keys and tokens: read from the environment, and kept out of every file and message."""

import json
import os
from urllib.parse import parse_qsl
from urllib.parse import quote
from urllib.parse import urlsplit

from pytest_okn.core.errors import InputError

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
_SECRET_PARAMETERS = ("key", "token", "secret", "password", "auth", "sig")

_remembered: set[str] = set()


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
    remember(parts.password or parts.username or "")
    public = []
    for name, value in parse_qsl(parts.query, keep_blank_values=True):
        if any(word in name.lower() for word in _SECRET_PARAMETERS):
            remember(value)
        else:
            public.append(f"{name}={value}")
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="&".join(public)).geturl()


def redact(text: str) -> str:
    """``text``, plain or JSON, with every known secret hidden."""
    secrets = _remembered | {os.environ.get(name, "").strip() for name in MODEL_KEY_VARIABLES}
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            for spelling in {secret, json.dumps(secret)[1:-1], quote(secret, safe="")}:
                text = text.replace(spelling, REDACTED)
    return text
