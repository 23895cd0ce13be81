"""Writing a record's text: its header's entries, the query below them, and a user's own file."""

import contextlib
import json
import re
import stat
import textwrap
from collections.abc import Callable
from collections.abc import Iterable
from pathlib import Path

import yaml

from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Span
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import parse
from pytest_okn.records.header import HeaderError
from pytest_okn.records.header import split_header
from pytest_okn.util.files import write_atomically

_BOM = "\ufeff"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PLAIN = re.compile(r"\w(?:[\w/.+'() -]|:(?=[\w/]))*(?<! )")


def header_entry(key: str, value: str) -> str:
    """Return a header entry in the plainest spelling that reads back as ``value``.

    Both our header's reader and any YAML parser must read it so.
    """
    value = value.strip()
    if value.replace("\n", "").isprintable():
        spelling = f"|-\n{textwrap.indent(value, '  ')}" if "\n" in value else value
        entry = f"{key}: {spelling}"
        lines = "\n".join(f"#+ {line}".rstrip() for line in entry.split("\n"))
        with contextlib.suppress(HeaderError, yaml.YAMLError, RecursionError, ValueError):
            read = split_header(lines)[0][key].text()
            if read == value and yaml.load(entry, yaml.BaseLoader) == {key: value}:
                return lines
    return f"#+ {key}: {_quoted(value)}"


def folded_entry(key: str, sentences: str) -> str:
    """Return a header entry whose text is wrapped over several lines, unless it is short."""
    if re.fullmatch(r"\w[\w ,]{0,80}", sentences):
        return header_entry(key, sentences)
    lines = textwrap.wrap(sentences, 90, break_long_words=False, break_on_hyphens=False)
    return "\n".join([f"#+ {key}: >-", *(f"#+   {line}" for line in lines)])


def list_entry(key: str, values: Iterable[str]) -> str:
    """Return a header entry that lists some values in brackets."""
    return f"#+ {key}: [{', '.join(map(scalar, values))}]"


def scalar(value: str) -> str:
    """Return a string spelt for a YAML list or mapping, quoted unless it is safe without."""
    return value if _PLAIN.fullmatch(value) else _quoted(value)


def _quoted(value: str) -> str:
    escaped = (c if c.isprintable() and c not in '"\\' else _escape(c) for c in value)
    return f'"{"".join(escaped)}"'


def _escape(character: str) -> str:
    code = ord(character)
    return json.dumps(character)[1:-1] if code <= 0xFFFF else f"\\U{code:08x}"


def below_a_header(query: str) -> str:
    """Return an equivalent query that survives being saved in a record's file and read back.

    The file's reader takes ``#+`` lines for the header, and trims the ends of the others.
    """
    tree = parse(query.replace("\r\n", "\n"))
    texts = ((span, tree.text[span.start : span.end]) for span in literal_spans(tree))
    query = tree.spliced(
        (span, text.replace("\n", "\\n").replace("\r", "\\r"))
        for span, text in texts
        if re.search(r"[^\S\n]\n|\n\s*#\+|\r", text)
    )
    query = re.sub(r"(?m)^([ \t]*)#\+", r"\1# +", query.replace("\r", "\n"))
    return "\n".join(line.rstrip() for line in query.strip().split("\n"))


def literal_spans(tree: Tree) -> list[Span]:
    """Return where each literal stands in a query's text."""
    return [term.span for term in tree.terms() if isinstance(term, Literal) and term.span]


def edit_lines(path: Path, edit: Callable[[list[str]], list[str]]) -> None:
    """Rewrite a user's file, keeping its encoding and its mode. Each line has its own ending."""
    data = path.read_bytes()
    encoding = _encoding(data)
    before = data.decode(encoding)
    bom = _BOM if before.startswith(_BOM) else ""
    lines = edit(_LINE.findall(before.removeprefix(_BOM)))
    target = path.resolve()
    mode = stat.S_IMODE(target.stat().st_mode)
    write_atomically(target, bom + "".join(lines), encoding=encoding)
    target.chmod(mode)


def _encoding(data: bytes) -> str:
    """Return the file's codec, in a form that leaves the byte order mark in the text."""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if data.startswith(b"\xff\xfe") else "-be")
    return encoding
