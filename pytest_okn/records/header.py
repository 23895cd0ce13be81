"""The ``#+`` header of a ``.rq`` file.

It is meant to be YAML, and in the wild often is not. So each key is read apart: a summary is
taken as written, and a key that we do not use cannot spoil the file.
"""

import contextlib
import re
import textwrap
from dataclasses import dataclass
from typing import Any

import yaml

from pytest_okn.util import limits
from pytest_okn.util.text import well_formed

HEADER_LINE = re.compile(r"[ \t]*#\+(?!\+)(.*)")  # a ruler of plus signs is a plain comment
_KEY = re.compile(r"([A-Za-z_][\w-]*)[ \t]*:(?!//)(.*)")
_QUOTED = re.compile(r"""  "(?:[^"\\]|\\.)*+"  |  '(?:[^']|'')*+'  """, re.VERBOSE)
_BLOCK_SCALAR = re.compile(r"[|>][+-]?[1-9]?[+-]?(?:\s+#.*)?")
_OUR_KEYS = frozenset({"summary", "tags", "xfail", "waive", "equivalent", "ordered", "accepted"})


class HeaderError(Exception):
    """A ``.rq`` file is malformed. The message names the remedy; ``open_rq`` adds the file."""


@dataclass(frozen=True)
class HeaderEntry:
    """One key's value as written: the rest of its line, and the lines below."""

    key: str
    first: str
    below: list[str]

    def text(self) -> str:
        """Return the value as prose, in which ``#`` and ``:`` mean nothing."""
        if _BLOCK_SCALAR.fullmatch(self.first):
            block = textwrap.dedent("\n".join(self.below)).strip()
            return block if self.first[0] == "|" else _fold(block.split("\n"))
        plain = _fold([self.first, *self.below])
        if _QUOTED.fullmatch(plain):
            with contextlib.suppress(HeaderError):  # a backslash that is no YAML escape
                return str(self.data()).strip()
        return plain

    def data(self) -> Any:
        """Return the value parsed as YAML. Scalars stay strings: the gene NO is not False."""
        below = textwrap.dedent("\n".join(self.below))
        source = f"value: {self.first}\n{textwrap.indent(below, ' ')}"
        try:
            self._check_limits(source)
            return well_formed(yaml.load(source, yaml.BaseLoader)["value"])
        except (yaml.YAMLError, OverflowError, ValueError) as error:
            problem = getattr(error, "problem", None) or error
            raise HeaderError(
                f"`#+ {self.key}:` is not valid YAML ({problem}). Quote values with a colon."
            ) from error

    def nests(self, indent: int) -> bool:
        """Return whether a further line with this indent is inside a YAML block or collection."""
        if self.first.startswith(("{", "[")):
            return True
        if self.first and not _BLOCK_SCALAR.fullmatch(self.first):
            return False
        return indent >= next((_indent(line) for line in self.below if line), 0)

    def _check_limits(self, source: str) -> None:
        depth = aliases = 0
        for event in yaml.parse(source, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > limits.YAML_DEPTH or aliases > limits.YAML_ALIASES:
                raise HeaderError(
                    f"`#+ {self.key}:` is past the limit of {limits.YAML_DEPTH} levels or "
                    f"{limits.YAML_ALIASES} aliases. Write it out plainly."
                )


def split_header(text: str) -> tuple[dict[str, HeaderEntry], str]:
    """Return the header's entries by lower-case key, and the query without them."""
    header: list[str | None] = []
    query = []
    for line in text.split("\n"):
        if match := HEADER_LINE.fullmatch(line):
            header.append(match[1].replace("\t", "  ").replace("\xa0", " ").rstrip())
        else:
            query.append(line.rstrip())
            if line.strip() and not line.lstrip().startswith("#"):
                header.append(None)
    return _entries(header), "\n".join(query).strip()


def _entries(lines: list[str | None]) -> dict[str, HeaderEntry]:
    """Group header lines into entries by key.

    None stands for a line of the query, after which ``#+ 1`` continues no entry.
    """
    entries: dict[str, HeaderEntry] = {}
    current: HeaderEntry | None = None
    margin = 1
    for line in lines:
        if line is None:
            current = None
            continue
        indent = _indent(line)
        match = _KEY.fullmatch(line.lstrip())
        if match and (current is None or indent <= margin):
            margin = max(margin, indent)
            current = HeaderEntry(match[1].lower(), match[2].strip(), [])
            if entries.setdefault(current.key, current) is not current:
                raise HeaderError(f"`#+ {current.key}:` is given twice. Keep one.")
        elif current:
            if match and match[1].lower() in _OUR_KEYS and not current.nests(indent):
                raise HeaderError(
                    f"`{match[1]}:` is indented, which makes it part of `#+ {current.key}:`. "
                    "Line the keys up, or reword that line."
                )
            current.below.append(line)
    return entries


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _fold(lines: list[str]) -> str:
    """Join lines with spaces; a blank line starts a new paragraph."""
    paragraphs = "\n".join(line.strip() for line in lines).strip().split("\n\n")
    return "\n".join(paragraph.strip().replace("\n", " ") for paragraph in paragraphs)
