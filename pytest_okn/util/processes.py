"""Child processes that cannot outlive their use, and this process's own signals."""

import contextlib
import os
import select
import selectors
import signal
import subprocess
import threading
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from pathlib import Path
from types import FrameType

from pytest_okn.util.deadline import Deadline
from pytest_okn.util.limits import MIB
from pytest_okn.util.secrets import redact

# The guard leads the child's process group. Its input closes when we die, however we die.
_GUARD = ("/bin/sh", "-c", "trap '' INT TERM HUP; read _; kill -s KILL 0")
_TAIL_CHARS = 65536
_POLL_S = 0.02  # how soon a program's end is noticed, if a child of its own holds its output open


class StderrTail:
    """The end of a program's standard error.

    The rest is dropped as it comes, so that a program that logs in a loop fills neither memory nor
    the disk, and is never blocked.
    """

    def __init__(self) -> None:
        self._kept = b""
        self._pipes: set[int] = set()
        self._lock = threading.Lock()

    @property
    def text(self) -> str:
        """Return the last of what has been written so far, with secrets hidden."""
        with self._lock:
            for pipe in self._pipes:
                self._read(pipe)
        return redact(self._kept.decode(errors="replace")).strip()[-_TAIL_CHARS:]

    @contextlib.contextmanager
    def pipe(self) -> Iterator[int]:
        """Yield a descriptor to give to a program. It is read until every writer has closed it."""
        ours, theirs = os.pipe()
        os.set_blocking(ours, False)
        with self._lock:
            self._pipes.add(ours)
        threading.Thread(target=self._follow, args=(ours,), name="okn-stderr", daemon=True).start()
        try:
            yield theirs
        finally:
            os.close(theirs)

    def _follow(self, pipe: int) -> None:
        poller = select.poll()
        poller.register(pipe, select.POLLIN)
        while poller.poll():
            with self._lock:
                if not self._read(pipe):
                    self._pipes.remove(pipe)
                    os.close(pipe)
                    return

    def _read(self, pipe: int) -> bool:
        """Take in what the pipe holds. Return False at its end."""
        try:
            chunk = os.read(pipe, MIB)
        except BlockingIOError:
            return True
        # More than is shown, so that a secret at the cut is still whole when it is redacted.
        self._kept = (self._kept + chunk)[-5 * _TAIL_CHARS :]
        return bool(chunk)


@contextlib.contextmanager
def guarded_process(
    command: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stderr: StderrTail | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Start ``command`` with piped input and output; on leaving, kill it and all it started.

    Its standard error goes to ``stderr``, or nowhere. A descendant that starts a session of its
    own is out of reach.
    """
    with subprocess.Popen(
        _GUARD,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        process_group=0,
    ) as guard:
        with stderr.pipe() if stderr else contextlib.nullcontext(subprocess.DEVNULL) as errors:
            child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=env,
                cwd=cwd,
                bufsize=0,
                process_group=guard.pid,
            )
        with child:
            try:
                yield child
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(guard.pid, signal.SIGKILL)
                child.kill()


def talk(
    process: subprocess.Popen[bytes],
    request: bytes,
    deadline: Deadline | None = None,
    *,
    is_last: bool = True,
) -> Iterator[bytes]:
    """Send ``request`` to a program, and yield its output as it comes, until the program ends.

    Its input is closed after the request, if that ``is_last``. Raises ``TimeoutError`` at the
    deadline. ``communicate`` would keep all output, and wait for any child that shares the pipe.
    """
    stdin, stdout, unsent = process.stdin, process.stdout, memoryview(request)
    assert stdin
    assert stdout
    os.set_blocking(stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(stdin, selectors.EVENT_WRITE)
        selector.register(stdout, selectors.EVENT_READ)
        while True:
            has_ended = process.poll() is not None
            ready = [key.fileobj for key, _ in selector.select(0 if has_ended else _POLL_S)]
            if stdout in ready and (chunk := os.read(stdout.fileno(), MIB)):
                yield chunk
            elif has_ended:
                return
            elif stdout in ready:
                selector.unregister(stdout)
            if stdin in ready:
                try:
                    unsent = unsent[os.write(stdin.fileno(), unsent) :]
                except BrokenPipeError:  # it may have no use for its input
                    unsent = unsent[:0]
                if not unsent:
                    selector.unregister(stdin)
                    if is_last:
                        stdin.close()
            if deadline and deadline.passed:
                raise TimeoutError


Handler = Callable[[int, FrameType | None], object]


@contextlib.contextmanager
def handling(number: signal.Signals, handler: Handler) -> Iterator[None]:
    """Handle a signal with ``handler`` inside the block. Does nothing outside the main thread."""
    if threading.current_thread() is not threading.main_thread():
        yield  # signals never interrupt this thread
        return
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


@contextlib.contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Hold back SIGINT, SIGTERM and SIGHUP until the block has finished."""
    received: list[int] = []

    def note(number: int, frame: FrameType | None) -> None:
        received.append(number)

    try:
        with contextlib.ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                stack.enter_context(handling(number, note))
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
