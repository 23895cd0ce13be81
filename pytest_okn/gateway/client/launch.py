"""From a profile's ``[server]`` to a way of reaching it, and a name that is safe to publish."""

import os
import re
import shlex
import shutil

from pytest_okn.records.graph_specs import ServerSpec
from pytest_okn.util.errors import InputError
from pytest_okn.util.secrets import REDACTED
from pytest_okn.util.secrets import public_url
from pytest_okn.util.secrets import read_secret
from pytest_okn.util.secrets import redact
from pytest_okn.util.secrets import remember
from pytest_okn.util.secrets import remember_command
from pytest_okn.util.secrets import remember_within

_INHERITED = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER")
_SECRET_NAME = re.compile(r"(?:key|token|secret|passw(?:or)?d|auth|credential)s?(?![a-z])", re.I)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def headers_for(spec: ServerSpec) -> dict[str, str]:
    """Return the server's HTTP headers, with values from the variables that the profile names."""
    headers = {}
    for name, variable in spec.headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise InputError(f"[server] headers: {name!r} is not a header's name. Fix the profile.")
        if not variable.isidentifier():  # most likely the secret itself, so it is not shown
            raise InputError(f"[server] headers: give {name} the name of an environment variable.")
        value = headers[name] = read_secret(variable, f"the server's {name} header")
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"{variable} cannot be a header's value. Set it to one line of ASCII.")
    return headers


def environment_for(spec: ServerSpec) -> dict[str, str]:
    """Return a stdio server's whole environment: a few basic variables, and ``[server] env``.

    The model's keys are not inherited.
    """
    for name in spec.env:
        if name not in os.environ:
            raise InputError(f"[server] env names the environment variable {name}. Set it.")
        # Hiding every value would also cut a graph's IRI, say, out of the saved answers.
        if _SECRET_NAME.search(name) or name.upper().endswith(("_PASS", "_PWD", "_PAT")):
            remember(os.environ[name], name)
        remember_within(os.environ[name])
    return {name: os.environ[name] for name in (*_INHERITED, *spec.env) if name in os.environ}


def command_for(spec: ServerSpec) -> list[str]:
    """Return the server's command, with its program found on PATH, or raise ``InputError``."""
    program, *arguments = spec.command
    if not (found := shutil.which(program)):
        where = "an executable file" if os.sep in program else "on PATH"
        raise InputError(
            f"the server's command {program!r} is not {where}. Install it, or change `command` "
            "under [server] in the profile."
        )
    return [found, *arguments]


def public_name(spec: ServerSpec) -> str:
    """Return the server's address or command without its secrets, which are remembered.

    It is the same on every machine, so that runs can be resumed and compared elsewhere.
    """
    if spec.url:
        return public_url(spec.url)
    remember_command(spec.command)
    return redact(shlex.join(map(_public_word, ["", *spec.command], spec.command)))


def _public_word(previous: str, word: str) -> str:
    option = match[0] if (match := re.match(r"[\w-]+=", word)) else ""
    value = word.removeprefix(option)
    names_it = option or (previous if previous.startswith("-") and "=" not in previous else "")
    if _SECRET_NAME.search(names_it) and not value.startswith("-"):
        return option + REDACTED
    if re.match(r"https?://[^\[\]]+$", value):
        return option + public_url(value)
    if value.startswith((os.sep, "~")):
        return option + value.rstrip(os.sep).rpartition(os.sep)[2]
    return word
