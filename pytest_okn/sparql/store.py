"""RDF files, queried with pyoxigraph in a process that can be killed."""

import hashlib
import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import platformdirs

from pytest_okn.core.deadline import Deadline
from pytest_okn.core.digest import digest
from pytest_okn.core.errors import InputError
from pytest_okn.core.limits import MIB
from pytest_okn.core.table import Table
from pytest_okn.sparql.lexer import keywords
from pytest_okn.sparql.readonly import refuse_service
from pytest_okn.sparql.readonly import require_table_query
from pytest_okn.sparql.results import read_results
from pytest_okn.sparql.worker import Worker

DEFAULT_TIMEOUT_S = 30.0
_WORTH_CACHING_BYTES = MIB // 2


class LocalStore:
    def __init__(self, files: Sequence[Path], label: str, timeout: float | None = None) -> None:
        contents = digest([(path.name, _sha256(path)) for path in files])
        cache = None
        if sum(path.stat().st_size for path in files) > _WORTH_CACHING_BYTES:
            cache = str(cache_folder() / "stores" / digest(contents, version("pyoxigraph")))
        self._worker = Worker({"files": [str(path.resolve()) for path in files], "cache": cache})
        self.name = f"{label} [{contents[:8]}]"
        self.timeout = timeout or DEFAULT_TIMEOUT_S

    def open(self) -> None:
        self._worker.start()

    def select(self, query: str, deadline: Deadline | None = None) -> Table:
        require_table_query(query)
        refuse_service(query)
        self.open()
        limit = Deadline.after(self.timeout)
        # pyoxigraph's union of all graphs would override the query's own FROM.
        request = {"select": query, "union": "FROM" not in keywords(query)}
        return read_results(self._worker.ask(request, min(deadline or limit, limit)))

    def close(self) -> None:
        self._worker.stop()


def cache_folder() -> Path:
    return Path(os.environ.get("OKN_CACHE_DIR") or platformdirs.user_cache_dir("pytest-okn"))


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of an RDF file.") from error
