"""What both transports to an MCP server share: watching it, and how a call can break."""

import threading
from dataclasses import dataclass
from dataclasses import field
from typing import Literal

from pytest_okn.core.tools import Fault
from pytest_okn.util import limits
from pytest_okn.util.processes import StderrTail
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import one_line

# A result comes twice, as text and as data, and the text is escaped.
OUTPUT_BYTES = 4 * limits.TOOL_RESULT_BYTES
_HEAD_BYTES = 200
_LAST_CHARS = 2000


class Broken(Exception):
    """A call got no reply, and the connection is of no further use."""

    def __init__(
        self, kind: str, message: str, party: Literal["agent", "upstream"] = "upstream"
    ) -> None:
        self.fault = Fault(party=party, kind=kind, message=one_line(redact(message)))
        super().__init__(self.fault.message)


@dataclass
class Wire:
    """A transport's record of how the connection broke, of stderr, and of the bytes received.

    The SDK's errors say none of this.
    """

    broken: Broken | None = None
    stderr: StderrTail = field(default_factory=StderrTail)
    launched: threading.Event = field(default_factory=threading.Event)  # a stdio server's process
    _received: int = 0
    _line_head: bytes = b""

    @property
    def last_words(self) -> str:
        """Return the end of a stdio server's standard error, as much as a message has room for."""
        return self.stderr.text[-_LAST_CHARS:]

    def begin_call(self) -> None:
        """Give the next call a fresh allowance of output."""
        self._received = 0

    def admit(self, chunk: bytes) -> bool:
        """Count ``chunk`` against the call's allowance of output. Return whether to read on."""
        self._received += len(chunk)
        if self._received <= OUTPUT_BYTES:
            _, newline, rest = chunk.rpartition(b"\n")
            self._line_head = (rest if newline else self._line_head + rest)[:_HEAD_BYTES]
            return True
        limit = limits.in_mib(OUTPUT_BYTES)
        if b'"result"' in self._line_head:  # one huge reply is what the agent asked for
            self.broken = Broken("too-large", f"The result is over {limit}. Ask for less.", "agent")
        else:
            self.broken = Broken("server-flooded", f"The server sent {limit} without a reply.")
        return False
