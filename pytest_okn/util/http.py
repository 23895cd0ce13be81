"""What every HTTP client here needs: retries, a limit on a reply's size, and a total deadline.

Which failures are worth another try, and whose fault each is, stays with the caller.
"""

import functools
import re
import ssl
import time
from collections.abc import Callable
from collections.abc import Iterable
from email.utils import parsedate_to_datetime
from typing import TypeVar

from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline

CONNECT_S = 15.0  # to open a connection to a model's API or a service

T = TypeVar("T")
ErrorT = TypeVar("ErrorT", bound=Exception)


class ReplyTooLarge(Exception):
    """A reply has passed the most bytes that its reader takes."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"reply is over {limits.in_mib(limit)}")


def with_retries(
    send: Callable[[], T],
    transient: type[ErrorT],
    wait_after: Callable[[list[ErrorT], float], float | None],
) -> T:
    """Call ``send`` until it returns, waiting after each ``transient`` failure.

    ``wait_after`` is given the failures so far and the seconds that the last one took. It returns
    the seconds to wait, or None to raise that failure.
    """
    failures: list[ErrorT] = []
    while True:
        sent = time.monotonic()
        try:
            return send()
        except transient as failure:
            failures.append(failure)
            if (wait_s := wait_after(failures, time.monotonic() - sent)) is None:
                raise
        time.sleep(wait_s)


def read_body(chunks: Iterable[bytes], limit: int, deadline: Deadline) -> bytes:
    """Join the chunks of a reply. Raises ``ReplyTooLarge`` or ``TimeoutError``."""
    body = bytearray()
    for chunk in chunks:
        body += chunk
        require_room(len(body), limit, deadline)
    return bytes(body)


def require_room(size: int, limit: int, deadline: Deadline) -> None:
    """Raise if a reply that is still coming has passed its limit in bytes, or the deadline."""
    if size > limit:
        raise ReplyTooLarge(limit)
    if deadline.passed:
        raise TimeoutError


def retry_after(header: str | None) -> float | None:
    """Return the seconds that a Retry-After header asks for, or None if it says nothing usable."""
    if not header:
        return None
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except (OverflowError, ValueError):
        return None


@functools.cache
def tls_context() -> ssl.SSLContext:
    """Return one TLS context for all clients, since each takes a while to load its certificates."""
    import httpx2  # a run on an endpoint alone does without it

    return httpx2.create_ssl_context()
