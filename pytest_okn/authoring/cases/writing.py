"""Adding cases to a record's header, and changing no other byte of the file."""

import re
from collections.abc import Mapping
from collections.abc import Sequence
from pathlib import Path

from pytest_okn.authoring.record_text import edit_lines
from pytest_okn.authoring.record_text import scalar
from pytest_okn.records.header import HEADER_LINE
from pytest_okn.records.header import split_header
from pytest_okn.records.rq import open_rq
from pytest_okn.util.errors import InputError

_Cases = Sequence[Mapping[str, str]]

_CASES = re.compile(r"([ \t]*#\+\s*cases[ \t]*:)", re.IGNORECASE)
_ITEM = re.compile(r"[ \t]*#\+\s*- ")


def as_lines(cases: _Cases, start: str = "#+   - ") -> list[str]:
    """Return a ``#+`` header line for each case."""
    return [
        start + "{" + ", ".join(f"{name}: {scalar(value)}" for name, value in case.items()) + "}"
        for case in cases
    ]


def add_cases(path: Path, cases: _Cases) -> None:
    """Append cases to the record's ``#+ cases:`` list.

    The file is read now, so an edit that was made during the search stays.
    """

    def add(lines: list[str]) -> list[str]:
        listed, rest = _read(path, lines)
        lines = _with_cases(lines, listed, cases)
        if _read(path, lines) != ([*listed, *cases], rest):
            raise InputError(f"{path}: the cases cannot be added without changing something else.")
        return lines

    edit_lines(path, add)


def _read(path: Path, lines: list[str]) -> tuple[_Cases, object]:
    """Parse a template's lines, and return its ``#+ cases:`` list and its ``(header, query)``."""
    with open_rq(path, _text(lines)) as rq:
        cases = rq.data("cases") or []
        return cases, ({key: entry.text() for key, entry in rq.header.items()}, rq.query)


def _text(lines: list[str]) -> str:
    return "\n".join(line.rstrip("\r\n") for line in lines)


def _with_cases(lines: list[str], listed: _Cases, new: _Cases) -> list[str]:
    ending = lines[0][len(lines[0].rstrip("\r\n")) :]
    header = [at for at, line in enumerate(lines) if HEADER_LINE.match(line)]

    def spliced(start: int, stop: int, added: list[str]) -> list[str]:
        before = lines[:start]
        if before and not before[-1].endswith(("\r", "\n")):
            before[-1] += ending
        return [*before, *(line + ending for line in added), *lines[stop:]]

    entry = split_header(_text(lines))[0].get("cases")
    if entry is None:
        code = (at for at in range(header[0], len(lines)) if lines[at].strip()[:1] not in ("", "#"))
        query = next(code, len(lines))
        end = max(at for at in header if at < query) + 1
        return spliced(end, end, ["#+ cases:", *as_lines(new)])
    first, key = next((at, found[1]) for at in header if (found := _CASES.match(lines[at])))
    own = [at for at in header if at >= first][: len(entry.below) + 1]
    end = max(at for at in own if lines[at].strip() != "#+") + 1
    items = [found[0] for at in own if (found := _ITEM.match(lines[at]))]
    if items or (entry.first[:1] in ("", "#") and not listed):
        return spliced(end, end, as_lines(new, *items[:1]))
    # A list in brackets becomes one with a case on each line.
    comments = [lines[at].rstrip("\r\n") for at in range(first, end) if at not in own]
    remark = "".join(re.findall(r"(?<=\])\s+#.*", lines[end - 1].rstrip("\r\n")))
    return spliced(first, end, [key + remark, *comments, *as_lines([*listed, *new])])
