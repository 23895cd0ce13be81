"""Loading RDF files into a pyoxigraph store, kept on disk when they are large."""

import contextlib
import gzip
import io
import re
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from typing import cast
from urllib.parse import quote

from pyoxigraph import RdfFormat
from pyoxigraph import Store

from pytest_okn.core.errors import InputError
from pytest_okn.core.files import encoding_of
from pytest_okn.core.locks import locked

FORMATS = {
    ".ttl": RdfFormat.TURTLE,
    ".trig": RdfFormat.TRIG,
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".rdf": RdfFormat.RDF_XML,
    ".owl": RdfFormat.RDF_XML,
    ".xml": RdfFormat.RDF_XML,
}
_XML_DECLARATION = re.compile(r"\A<\?xml[^>]*\?>")


def load_store(files: list[Path], cache: Path | None) -> Store:
    if cache:
        with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
            return _cached(files, cache)
    return _fill(Store(), files)


def _cached(files: list[Path], cache: Path) -> Store:
    with locked(cache.with_suffix(".lock")):
        with contextlib.suppress(OSError, RuntimeError):  # absent or damaged
            return Store.read_only(str(cache))
        draft = cache.with_suffix(".draft")
        for stale in (cache, draft):
            shutil.rmtree(stale, ignore_errors=True)
        _fill(Store(draft), files).optimize()
        draft.rename(cache)
        return Store.read_only(str(cache))


def _fill(store: Store, files: list[Path]) -> Store:
    for path in files:
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix not in FORMATS:
            raise InputError(f"{path}: unknown format. Name it {', '.join(FORMATS)}, or those .gz.")
        try:
            with _as_utf8(path) as stream:
                # Relative IRIs must not depend on where the file lies.
                store.bulk_load(stream, FORMATS[suffix], base_iri=f"file:///{quote(path.name)}")
        except (EOFError, SyntaxError, UnicodeError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(
                f"{path}: not valid {FORMATS[suffix].name}: {error}. Correct it, and save as UTF-8."
            ) from error
    return store


@contextlib.contextmanager
def _as_utf8(path: Path) -> Iterator[IO[bytes]]:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        head = file.read(4)
        encoding = encoding_of(head)
        if encoding == "utf-8-sig":
            file.seek(3 if head.startswith(b"\xef\xbb\xbf") else 0)
            yield cast(IO[bytes], file)
        else:
            text = (head + file.read()).decode(encoding)
            yield io.BytesIO(_XML_DECLARATION.sub("", text).encode())
