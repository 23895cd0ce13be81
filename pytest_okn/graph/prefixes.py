"""The prefixes that the data's own files bind. An endpoint does not tell its own."""

import contextlib
import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

from pytest_okn import data
from pytest_okn.graph.data_files import files_in
from pytest_okn.graph.data_files import format_of
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.util.errors import InputError

_MOST_STATEMENTS = 10_000  # read from each file, which declares its prefixes near the top


def data_prefixes(spec: SparqlSpec) -> dict[str, list[str]]:
    """Return each prefix with its namespaces: two files may bind one prefix differently."""
    if not spec.endpoint:
        # A run can be graded again after its files are gone.
        with contextlib.suppress(InputError):
            return prefixes_in(spec.data or data.federation_files())
    return {}


def prefixes_in(paths: Sequence[Path]) -> dict[str, list[str]]:
    """Return the prefixes of these files or folders. Raises ``InputError`` for a bad one."""
    bindings: set[tuple[str, str]] = set()
    for path in files_in(paths):
        try:
            bindings |= _bindings(path.absolute(), path.stat().st_mtime_ns)
        except (EOFError, OSError, SyntaxError) as error:
            raise InputError(f"{path} cannot be read: {error}. Correct it.") from error
    prefixes: dict[str, list[str]] = {}
    for prefix, namespace in sorted(bindings):
        prefixes.setdefault(prefix, []).append(namespace)
    return prefixes


@functools.cache
def _bindings(path: Path, modified: int) -> set[tuple[str, str]]:
    import pyoxigraph  # otherwise only the store's process needs it

    from pytest_okn.graph.loading import as_utf8
    from pytest_okn.graph.loading import base_of

    bindings: set[tuple[str, str]] = set()
    with as_utf8(path) as stream:
        syntax = getattr(pyoxigraph.RdfFormat, format_of(path))
        parser = pyoxigraph.parse(stream, syntax, base_iri=base_of(path))
        for _ in itertools.islice(parser, _MOST_STATEMENTS):  # a prefix may be bound anew
            bindings.update(parser.prefixes.items())
        return bindings | parser.prefixes.items()
