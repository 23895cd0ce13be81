"""The store's process. Each request is a line of JSON; each reply is a status and JSON."""

import contextlib
import io
import json
import resource
import sys
import uuid
from pathlib import Path
from typing import Any

import pyoxigraph

from pytest_okn.core import limits
from pytest_okn.core.errors import InputError
from pytest_okn.sparql.loading import load_store


class _TooLarge(Exception):
    pass


class _BoundedBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() > limits.ENDPOINT_REPLY_BYTES:
            limit = limits.in_mib(limits.ENDPOINT_REPLY_BYTES)
            raise _TooLarge(f"The result is over {limit}. Ask for less.")
        return super().write(data)


class Engine:
    store: pyoxigraph.Store

    def answer(self, request: dict[str, Any]) -> bytes:
        if "load" in request:
            files, cache = request["load"]["files"], request["load"]["cache"]
            self.store = load_store(list(map(Path, files)), cache and Path(cache))
            _cap_memory()
        elif "parse" in request:
            self._parse(request["parse"])
        else:
            return self._select(request["select"], request["union"])
        return b"null"

    def _parse(self, query: str) -> None:
        # There is no parse-only call. But substituting a variable that the query lacks fails
        # after parsing and before anything is evaluated, SERVICE included.
        absent = pyoxigraph.Variable(f"v{uuid.uuid4().hex}")
        with contextlib.suppress(RuntimeError):
            self.store.query(query, substitutions={absent: pyoxigraph.Literal("")})

    def _select(self, query: str, union: bool) -> bytes:
        results = self.store.query(query, use_default_graph_as_union=union)
        if isinstance(results, pyoxigraph.QueryTriples):
            raise SyntaxError("only SELECT and ASK queries run here")
        buffer = _BoundedBuffer()
        results.serialize(buffer, pyoxigraph.QueryResultsFormat.JSON)
        return buffer.getvalue()


def _cap_memory() -> None:
    """Have a runaway sort end this process before the system picks another to end."""
    with contextlib.suppress(OSError, ValueError):  # macOS refuses, and so does a lower cap
        resource.setrlimit(resource.RLIMIT_DATA, (limits.STORE_BYTES, limits.STORE_BYTES))


def main() -> None:
    engine = Engine()
    for line in sys.stdin.buffer:
        try:
            reply = b"ok " + engine.answer(json.loads(line))
        except (InputError, RuntimeError, SyntaxError, ValueError, _TooLarge) as error:
            status = "too-large" if isinstance(error, _TooLarge) else "bad-query"
            reply = f"{status} {json.dumps(str(error))}".encode()
        sys.stdout.buffer.write(reply + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
