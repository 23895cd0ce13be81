"""The store's process. Each request is a line of JSON; a reply is a line too.

A reply has the processor seconds that the process has used so far, a status, and JSON.
"""

import contextlib
import io
import json
import re
import resource
import signal
import sys
import time
import uuid
from pathlib import Path
from typing import Any

import pyoxigraph

from pytest_okn.graph.casts import CASTS
from pytest_okn.graph.loading import is_intact
from pytest_okn.graph.loading import load_dataset
from pytest_okn.query.lexer import tokens
from pytest_okn.util import limits
from pytest_okn.util.errors import InputError


class _TooLarge(Exception):
    pass


class _Damaged(Exception):
    pass


class _BoundedBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() > limits.ENDPOINT_REPLY_BYTES:
            limit = limits.in_mib(limits.ENDPOINT_REPLY_BYTES)
            raise _TooLarge(f"The result is over {limit}. Ask for less.")
        return super().write(data)


class Engine:
    """A pyoxigraph store that answers requests to load, parse and select."""

    store: pyoxigraph.Store
    is_merged = False
    cache: Path | None = None

    def answer(self, request: dict[str, Any]) -> bytes:
        if "load" in request:
            self._load(**request["load"])
        elif "parse" in request:
            self._parse(_respelt(request["parse"]))
        else:
            query = _respelt(request["select"])
            try:
                return self._select(query, request["union"] and not self.is_merged)
            except (OSError, RuntimeError) as error:
                if self.cache and not is_intact(self.cache):
                    raise _Damaged(str(error)) from error
                raise
        return b"null"

    def _load(self, files: list[str], cache: str | None, merge: bool = False) -> None:
        self.cache = Path(cache) if cache else None
        self.store, self.is_merged = load_dataset(list(map(Path, files)), self.cache, merge=merge)
        if self.cache and not self.cache.exists():  # it could not be written
            self.cache = None
        _cap_memory()

    def _parse(self, query: str) -> None:
        if self._parser_says(query):
            from pytest_okn.graph.complaints import complaint  # it would treble every start

            if problem := complaint(query, self._parser_says):
                raise SyntaxError(problem)

    def _parser_says(self, query: str) -> str | None:
        # There is no parse-only call. But substituting a variable that the query lacks fails
        # after parsing and before anything is evaluated, SERVICE included.
        absent = pyoxigraph.Variable(f"v{uuid.uuid4().hex}")
        try:
            with contextlib.suppress(RuntimeError):
                self.store.query(query, substitutions={absent: pyoxigraph.Literal("")})
        except SyntaxError as error:
            return str(error)
        return None

    def _select(self, query: str, union: bool) -> bytes:
        try:
            results = self.store.query(
                query, use_default_graph_as_union=union, custom_functions=CASTS
            )
        except SyntaxError:
            self._parse(query)  # raises the same, in plainer words
            raise
        if isinstance(results, pyoxigraph.QueryTriples):
            raise SyntaxError("only SELECT and ASK queries run here")
        buffer = _BoundedBuffer()
        results.serialize(buffer, pyoxigraph.QueryResultsFormat.JSON)
        return buffer.getvalue()


def _respelt(query: str) -> str:
    """Return ``query`` with the valid tokens that pyoxigraph misreads in spellings that it takes.

    It refuses ``TRUE``, and ends a name such as ``ec:1.1.1.353`` at its second dot.
    """
    pieces, done = [], 0
    for token in tokens(query):
        prefix, _, local = token.text.partition(":")
        if token.text.lower() in ("true", "false"):
            spelling = token.text.lower()
        # With a later colon, an Oxigraph endpoint could find a SERVICE clause where we see a name.
        elif (
            token.kind == "prefixed" and local.count(".") > 1 and ":" not in local.partition(".")[2]
        ):
            spelling = f"{prefix}:" + re.sub(r"(\\.)|\.", lambda found: found[1] or r"\.", local)
        else:
            continue
        pieces += [query[done : token.start], spelling]
        done = token.start + len(token.text)
    return "".join([*pieces, query[done:]])


def _cap_memory() -> None:
    """Limit this process's memory, so that a runaway query ends it and not some other process."""
    with contextlib.suppress(OSError, ValueError):  # macOS refuses, and so does a lower cap
        resource.setrlimit(resource.RLIMIT_DATA, (limits.STORE_BYTES, limits.STORE_BYTES))


def main() -> None:
    engine = Engine()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        # SIGPROF ends the process once the request has had this much processor time.
        signal.setitimer(signal.ITIMER_PROF, request.get("cpu_s", 0))
        try:
            reply = b"ok " + engine.answer(request)
        except (InputError, RuntimeError, SyntaxError, ValueError, _Damaged, _TooLarge) as error:
            status = {_Damaged: "damaged", _TooLarge: "too-large"}.get(type(error), "bad-query")
            reply = f"{status} {json.dumps(str(error))}".encode()
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.buffer.write(b"%f %b\n" % (time.process_time(), reply))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
