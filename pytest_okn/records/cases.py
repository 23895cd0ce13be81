"""``#+ cases:``, which makes one file into many questions."""

import re
import unicodedata
from collections.abc import Iterable
from collections.abc import Mapping

from pytest_okn.records.header import HeaderError
from pytest_okn.util.text import digest

_PLACEHOLDER = re.compile(r"\{([\w.-]+)\}")
_CASE_ID_LENGTH = 72


def placeholders(template: str) -> list[str]:
    """Return the distinct names of the ``{name}`` placeholders in ``template``, in order."""
    return list(dict.fromkeys(_PLACEHOLDER.findall(template)))


def fill(template: str, values: Mapping[str, str]) -> str:
    """Return ``template`` with each ``{name}`` replaced from ``values``. Other braces stay."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def as_cases(data: object, example: str) -> list[dict[str, str]]:
    """Validate and return a ``#+ cases:`` list, whose items map placeholders to their values.

    Raises ``HeaderError`` for a bad list, with ``example`` in the message to show a valid item.
    """
    if not isinstance(data, list) or not all(isinstance(case, dict) for case in data):
        raise HeaderError(f"`#+ cases:` is not a list of values. {example}")
    for number, case in enumerate(data, 1):
        if not case or not all(value and isinstance(value, str) for value in case.values()):
            raise HeaderError(
                f"case {number} has a value that is empty or is not text. {example} "
                "Quote a value with a comma."
            )
    return data


def tidied(value: str) -> str:
    """Return ``value`` stripped, and in Unicode's composed form (NFC)."""
    return unicodedata.normalize("NFC", value.strip())


def case_id(values: Iterable[str]) -> str:
    """Return a readable id for one set of a template's values, such as ``heart_attack+BRCA1``.

    A hash is added if the readable part loses something, so the id depends on no other set.
    """
    values = list(values)
    readable = "+".join(re.sub(r"[^A-Za-z0-9.-]+", "_", value) for value in values)
    is_whole = [part.replace("_", " ") for part in readable.split("+")] == values
    if is_whole and len(readable) <= _CASE_ID_LENGTH:
        return readable
    return f"{readable[: _CASE_ID_LENGTH - 8]}__{digest(values)[:6]}"
