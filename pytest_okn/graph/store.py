"""RDF files, queried with pyoxigraph in a process that can be killed."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import platformdirs

from pytest_okn.core.table import Table
from pytest_okn.graph.data_files import Snapshot
from pytest_okn.graph.data_files import files_in
from pytest_okn.graph.dataset import has_from
from pytest_okn.graph.names import store_name
from pytest_okn.graph.readonly import refuse_service
from pytest_okn.graph.readonly import require_table_query
from pytest_okn.graph.results import read_results
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.worker import Worker
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Var
from pytest_okn.query.prefixes import Prefixes
from pytest_okn.query.tree import parse
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import StopRun
from pytest_okn.util.limits import MIB
from pytest_okn.util.text import digest

DEFAULT_TIMEOUT_S = 30.0
# Queries run about five times as fast in memory as on disk. This much loads in about 2 s, and
# takes some 350 MB.
_MOST_BYTES_IN_MEMORY = 10 * MIB
_GZIP_RATIO = 20


class LocalStore:
    """RDF files as a source. A query with no GRAPH or FROM sees each of their triples once."""

    def __init__(self, paths: Sequence[Path], label: str, timeout: float | None = None) -> None:
        files = files_in(paths)
        self._snapshot = Snapshot(files)
        contents = digest([(path.name, sha) for path, sha in self._snapshot.hashes.items()])
        self._cache = None
        if sum(map(_unzipped_size, files)) > _MOST_BYTES_IN_MEMORY:
            self._cache = str(cache_folder() / "stores" / digest(contents, version("pyoxigraph")))
        named = [str(path.absolute()) for path in files]
        self._worker = Worker({"files": named, "cache": self._cache, "merge": True})
        self.name = store_name(label, contents)
        self.timeout = timeout or DEFAULT_TIMEOUT_S

    def require_same_data(self) -> None:
        self._snapshot.require_unchanged()

    def open(self) -> None:
        self.require_same_data()
        if self._worker.is_running:
            return
        self._worker.start()
        try:
            self.require_same_data()
        except StopRun:  # what was loaded is not what the cache's name says
            self._worker.stop()
            if self._cache:
                shutil.rmtree(self._cache, ignore_errors=True)
            raise

    def select(self, query: str, deadline: Deadline | None = None) -> Table:
        require_table_query(query)
        refuse_service(query)
        try:
            return self._select(query, deadline)
        except QueryError as error:
            if error.fault.kind == "timeout":
                raise QueryError("timeout", f"{error} {_how_to_finish(query)}") from error
            if error.fault.kind != "damaged":
                raise
        self._worker.stop()  # starting again rebuilds the cache
        try:
            return self._select(query, deadline)
        except QueryError as error:
            if error.fault.kind not in ("damaged", "timeout"):
                raise
            message = (
                f"The store's cache was damaged, and rebuilding it did not help in time: {error}"
            )
            raise EndpointError("server-error", message) from error

    def _select(self, query: str, deadline: Deadline | None) -> Table:
        if not self._worker.is_running:  # one that runs still has the data that the keys had
            self.open()
        # pyoxigraph's union of all graphs would override the query's own FROM.
        request = {"select": query, "union": not has_from(query)}
        return read_results(self._worker.work(request, self.timeout, deadline))

    def close(self) -> None:
        self._worker.stop()


def _unzipped_size(path: Path) -> int:
    return path.stat().st_size * (_GZIP_RATIO if path.suffix.lower() == ".gz" else 1)


def cache_folder() -> Path:
    return Path(os.environ.get("OKN_CACHE_DIR") or platformdirs.user_cache_dir("pytest-okn"))


def _how_to_finish(query: str) -> str:
    """Return advice on rewriting a query that timed out, by moving a ``*`` or ``+`` path first.

    The store follows such a path anew for each row that it has matched so far.
    """
    tree = parse(query)
    for triple in tree.find_all(Triple):
        is_closure = triple.path[-1].modifier in ("*", "+") and isinstance(triple.object, Iri)
        pattern = Prefixes(tree.prefixes).write(triple).removesuffix(" .")
        if is_closure and isinstance(triple.subject, Var) and len(pattern) < 300:
            sub_select = f"{{ SELECT DISTINCT {triple.subject} {{ {pattern} }} }}"
            return f"Put the path first, in a sub-select of its own: {sub_select}"
    return "Put the most selective pattern, or any path with * or +, first, in a sub-select."


@dataclass(frozen=True)
class MissingData:
    """Stands for RDF files that are gone. Only a query fails."""

    name: str
    reason: str
    timeout: float = DEFAULT_TIMEOUT_S

    def open(self) -> None:
        """Do nothing, since there is no data to load."""

    def select(self, query: str, deadline: Deadline | None = None) -> Table:
        raise EndpointError("unreachable", self.reason)

    def close(self) -> None:
        """Do nothing, since nothing was opened."""
