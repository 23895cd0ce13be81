"""Loading RDF files into a pyoxigraph store, kept on disk when they are large."""

import contextlib
import gzip
import io
import json
import re
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from typing import NamedTuple
from typing import cast
from urllib.parse import quote
from xml.parsers import expat

from pyoxigraph import Quad
from pyoxigraph import RdfFormat
from pyoxigraph import Store
from pyoxigraph import parse

from pytest_okn.graph.data_files import ROBOT
from pytest_okn.graph.data_files import command_for
from pytest_okn.graph.data_files import format_of
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import locked
from pytest_okn.util.limits import MIB

_XML_DECLARATION = re.compile(r"\A<\?xml[^>]*\?>")
_UNREADABLE = (EOFError, SyntaxError, UnicodeError, gzip.BadGzipFile, zlib.error, expat.ExpatError)
_SHARES_A_TRIPLE = """ASK {
    { GRAPH ?a { ?s ?p ?o } GRAPH ?b { ?s ?p ?o } FILTER(?a != ?b) }
    UNION { ?s ?p ?o GRAPH ?a { ?s ?p ?o } }
}"""
_INVENTORY = "inventory.json"


class Dataset(NamedTuple):
    """A loaded store."""

    store: Store
    is_merged: bool = False  # whether its default graph has every graph's triples


def load_dataset(files: list[Path], cache: Path | None, *, merge: bool = False) -> Dataset:
    """Load RDF files into a store, kept in the folder ``cache`` if one is given.

    ``merge`` readies the files for queries over all their graphs at once.
    """
    if cache:
        with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
            return _cached(files, cache, merge)
    return _filled(Store(), files, merge)


def _filled(store: Store, files: list[Path], merge: bool) -> Dataset:
    _fill(store, files)
    # pyoxigraph's own union of graphs gives a triple once for each graph that has it.
    if not (merge and store.query(_SHARES_A_TRIPLE)):
        return Dataset(store)
    for graph in list(store.named_graphs()):
        quads = store.quads_for_pattern(None, None, None, graph)
        store.bulk_extend(Quad(quad.subject, quad.predicate, quad.object) for quad in quads)
    return Dataset(store, is_merged=True)


def _cached(files: list[Path], cache: Path, merge: bool) -> Dataset:
    with locked(cache.with_suffix(".lock")):
        with contextlib.suppress(OSError, RuntimeError):
            if is_intact(cache):
                return _opened(cache)
        draft = cache.with_suffix(".draft")
        for stale in (cache, draft):
            shutil.rmtree(stale, ignore_errors=True)
        is_merged = _build(files, draft, merge)
        inventory = {"is_merged": is_merged, "checksums": _checksums(draft)}
        (draft / _INVENTORY).write_text(json.dumps(inventory), encoding="utf-8")
        draft.rename(cache)
        return _opened(cache)


def _build(files: list[Path], folder: Path, merge: bool) -> bool:
    """Build a store on disk, and return whether its graphs were merged.

    Returning closes the store, so that its files are final.
    """
    dataset = _filled(Store(folder), files, merge)
    dataset.store.optimize()
    return dataset.is_merged


def _opened(cache: Path) -> Dataset:
    inventory = json.loads((cache / _INVENTORY).read_bytes())
    return Dataset(Store.read_only(str(cache)), inventory["is_merged"])


def is_intact(cache: Path) -> bool:
    """Return whether a cached store's files are as they were built.

    A damaged store may open, and just lack rows.
    """
    try:
        inventory = json.loads((cache / _INVENTORY).read_bytes())
        return "is_merged" in inventory and inventory["checksums"] == _checksums(cache)
    except (KeyError, OSError, TypeError, ValueError):
        return False


def _checksums(folder: Path) -> dict[str, int]:
    checksums = {}
    for path in folder.iterdir():
        if path.name != _INVENTORY and not path.name.startswith(("LOG", ".")):
            checksums[path.name] = 0
            with path.open("rb") as file:
                while chunk := file.read(MIB):
                    checksums[path.name] = zlib.crc32(chunk, checksums[path.name])
    return checksums


def _fill(store: Store, files: list[Path]) -> Store:
    for path in files:
        syntax = getattr(RdfFormat, format_of(path))
        base = base_of(path)
        try:
            with as_utf8(path) as stream:
                _require_whole(path, stream, syntax, base)
            with as_utf8(path) as stream:
                store.bulk_load(stream, syntax, base_iri=base)
        except _UNREADABLE as error:
            raise InputError(f"{path}: {_problem(path, syntax, error)}") from error
    return store


def base_of(path: Path) -> str:
    """Return a file's base IRI. Relative IRIs must not depend on where the file lies."""
    return f"file:///{quote(path.name)}"


def _require_whole(path: Path, stream: IO[bytes], syntax: RdfFormat, base: str) -> None:
    """Refuse what pyoxigraph would load in part, or not at all, without a word."""
    if path.suffix.lower() == ".gz" and not path.stat().st_size:
        raise EOFError("the file is empty")
    if syntax == RdfFormat.RDF_XML:
        expat.ParserCreate().ParseFile(stream)
    elif syntax == RdfFormat.JSON_LD and not next(parse(stream, syntax, base_iri=base), None):
        raise InputError(f"{path}: the JSON holds no triples. Give it a JSON-LD @context.")


def _problem(path: Path, syntax: RdfFormat, error: Exception) -> str:
    if "remote context" in str(error):
        return (
            "its @context is a URL, which is never fetched. Put the context itself in the file, "
            f"or convert it with `{command_for('riot --output=nq {0} > {1}.nq', path)}`."
        )
    remedy = "It may be cut off. Correct it, and save as UTF-8."
    if path.suffix.lower() == ".owl":
        remedy += f" If it is OWL in another syntax, use `{command_for(ROBOT, path)}`."
    return f"not valid {syntax.name}: {error}. {remedy}"


@contextlib.contextmanager
def as_utf8(path: Path) -> Iterator[IO[bytes]]:
    """Open a file as UTF-8 bytes with no byte order mark, unzipping and recoding as needed."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        head = file.read(4)
        encoding = json.detect_encoding(head)
        if encoding.startswith("utf-8"):
            file.seek(3 if encoding == "utf-8-sig" else 0)
            yield cast(IO[bytes], file)
        else:
            text = (head + file.read()).decode(encoding)
            yield io.BytesIO(_XML_DECLARATION.sub("", text).encode())
