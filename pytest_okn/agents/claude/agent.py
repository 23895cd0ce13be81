"""The agent that is ``claude -p``: no settings, no built-in tools, and an empty folder."""

import contextlib
import copy
import functools
import json
import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass
from dataclasses import replace
from pathlib import Path

from pytest_okn.agents import refusals
from pytest_okn.agents.claude.events import Events
from pytest_okn.agents.claude.events import Refused
from pytest_okn.agents.pace import Pace
from pytest_okn.agents.prices import Pricing
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Task
from pytest_okn.gateway.serving import SERVER_NAME
from pytest_okn.gateway.serving import serve
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import OverBudget
from pytest_okn.util.files import scratch_folder
from pytest_okn.util.processes import StderrTail
from pytest_okn.util.processes import guarded_process
from pytest_okn.util.processes import talk
from pytest_okn.util.secrets import redact

_OPTIONS = (
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--include-partial-messages",  # shows whether a request is in flight
    "--tools=",
    "--setting-sources=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--permission-mode=dontAsk",
    f"--allowedTools=mcp__{SERVER_NAME}",
)
_SETTINGS = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # The model that was asked for answers, from one context window.
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "DISABLE_COMPACT": "1",
    # It sees the server's tools and instructions at once and uncut, and waits for each call.
    "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH": str(limits.MIB),
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "ENABLE_TOOL_SEARCH": "false",
    "MCP_TIMEOUT": "60000",
    # As long as a timer can be. The gateway ends a slow call, so the trace has what the model saw.
    "MCP_TOOL_TIMEOUT": "2000000000",
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": "2000000000",
}
# Of the user's variables that steer claude, only those that say how to reach the API are kept.
_STEERING = re.compile(r"CLAUDE|MCP_|MAX_(THINKING|MCP)_|DISABLE_\w*(THINKING|CACHING)")
_ACCESS = re.compile(
    r"CLAUDE_\w*CONFIG_DIR|CLAUDE_CODE_(OAUTH_|CLIENT_(CERT|KEY)|CERT_|\w*PROXY|MAX_RETRIES"
    r"|DISABLE_EXPERIMENTAL_BETAS|SKIP_\w+_AUTH|USE_(ANTHROPIC_|BEDROCK|FOUNDRY|GATEWAY|MANTLE|VERTEX))"
)
# The reply has the effort that claude will really send.
_WHICH_SETTINGS = {
    "type": "control_request",
    "request_id": "settings",
    "request": {"subtype": "get_settings"},
}
_VERBATIM_SINCE = (2, 1, 248)  # the first version that honours client_composed
_GRACE_S = 3.0  # for claude to report its cost and leave
_LINE_BYTES = 2 * limits.ANSWER_BYTES


@dataclass(frozen=True)
class ClaudeAgent:
    """Runs each episode in a new ``claude -p`` process, with the gateway as its only tools."""

    executable: str
    model: str
    pace: Pace | None = None
    pricing: Pricing | None = None  # the profile's, which outranks claude's own

    def run(self, task: Task, log: Log) -> None:
        stand_in = Log(cost_usd=0.0, cost_complete=True)
        try:
            self._run_once(task, log, limits.TURNS)
        except Refused as refusal:
            has_submitted = task.gateway and task.gateway.submission
            if has_submitted or not self._takes_a_stand_in(task, stand_in):
                raise
            if log.turns:  # claude cannot take up a conversation again
                log.stopped = refusals.ending(refusal.said)
            else:
                self._start_again(task, log)
        finally:
            _add_cost(log, stand_in)

    def _takes_a_stand_in(self, task: Task, log: Log) -> bool:
        """Return whether the API accepts the task's first request with a harmless prompt instead.

        If it does, then the settings and tools did not cause the API to reject the real request.
        """
        if gateway := copy.copy(task.gateway):
            gateway.close()  # it offers the same tools, and makes no call
        stand_in = replace(task, prompt=refusals.stand_in(task.prompt), gateway=gateway)
        with contextlib.suppress(EpisodeError, DeadlinePassed, OverBudget):
            self._run_once(stand_in, log, turns=1)
        return bool(log.input_tokens)

    def _start_again(self, task: Task, log: Log) -> None:
        try:
            self._run_once(task, log, limits.TURNS)
        except Refused as refusal:
            log.stopped = refusals.ending(refusal.said)

    def _run_once(self, task: Task, log: Log, turns: int) -> None:
        tools = len(task.gateway.tools) if task.gateway else 0
        events = Events(tools, task.deadline, self.pricing, task.budget_usd)
        turnstile = threading.Lock()  # two waits at once would postpone the deadline twice

        def keep_pace() -> None:
            """Wait for the rate limit.

            Called where claude sends a request: at its start, and on each tool result.
            """
            if self.pace:
                with turnstile:
                    self.pace.wait(task.deadline)

        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(scratch_folder()))
            (scratch / "empty").mkdir()
            stderr = StderrTail()
            command = [*self._command(task, scratch, stack, keep_pace), f"--max-turns={turns}"]
            keep_pace()
            try:
                if "@" in task.prompt:
                    _require_verbatim_prompts(self.executable)
                env = _environment(scratch)
                process = stack.enter_context(
                    guarded_process(command, env=env, cwd=scratch / "empty", stderr=stderr)
                )
            except (OSError, subprocess.SubprocessError) as error:
                raise EpisodeError(f"claude did not start: {error}. Reinstall it.") from error
            try:
                in_time = _converse(process, task, events)
            finally:
                events.fill(log)
                log.turns = events.conversation.turns(task.gateway.calls if task.gateway else [])
            last_words = stderr.text[-1000:]
            events.conclude(log, in_time, last_words or f"exit status {process.poll()}")

    def _command(
        self, task: Task, scratch: Path, stack: contextlib.ExitStack, after_call: Callable[[], None]
    ) -> list[str]:
        # Files, because every user of the machine can read a command line.
        system = scratch / "system.txt"
        system.write_text(task.system, encoding="utf-8")
        command = [self.executable, *_OPTIONS, f"--model={self.model}"]
        command.append(f"--system-prompt-file={system}")
        if task.effort:
            command.append(f"--effort={task.effort}")
        if task.budget_usd is not None and not self.pricing:
            # claude tells the model what is left before each turn.
            command.append(f"--max-budget-usd={task.budget_usd}")
        if task.gateway:
            url, token = stack.enter_context(serve(task.gateway, after_call))
            server = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {token}"}}
            config = scratch / "mcp.json"
            config.write_text(json.dumps({"mcpServers": {SERVER_NAME: server}}), encoding="utf-8")
            command.append(f"--mcp-config={config}")
        return command


def _add_cost(log: Log, other: Log) -> None:
    if other.cost_usd:
        log.cost_usd = (log.cost_usd or 0) + other.cost_usd
    log.cost_complete &= other.cost_complete
    log.prices = list(dict.fromkeys([*log.prices, *other.prices]))


def _environment(scratch: Path) -> dict[str, str]:
    env = {k: v for k, v in os.environ.items() if _ACCESS.match(k) or not _STEERING.match(k)}
    unproxied = ",".join(filter(None, [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1"]))
    return {
        **env,
        **_SETTINGS,
        **dict.fromkeys(["TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"], str(scratch)),
        **dict.fromkeys(["no_proxy", "NO_PROXY"], unproxied),
    }


@functools.cache
def _require_verbatim_prompts(executable: str) -> None:
    with guarded_process([executable, "--version"]) as process:
        said = b"".join(talk(process, b"", Deadline.after(30))).decode(errors="replace")
    if tuple(map(int, re.findall(r"[0-9]+", said)[:3])) < _VERBATIM_SINCE:
        raise EpisodeError(
            f"The question holds an @, and claude {redact(said.strip())} would read @path as a "
            f"file to show the model. Update it to {'.'.join(map(str, _VERBATIM_SINCE))} or later."
        )


def _converse(process: subprocess.Popen[bytes], task: Task, events: Events) -> bool:
    """Feed claude's output to ``events`` until it ends. Return False if the deadline stopped it.

    At the deadline or Ctrl-C, claude gets SIGINT and a moment to report its cost. Then its process
    group is killed.
    """
    over = threading.Event()
    # A thread, so that no event is lost to an exception that a signal raises in this one.
    reader = threading.Thread(target=_relay, args=(process, task.prompt, events, over), daemon=True)
    reader.start()
    try:
        while not over.wait(task.deadline.remaining):
            if task.deadline.passed:  # unless it was postponed meanwhile
                return process.poll() is not None
        return True
    finally:
        if not events.ended:
            process.send_signal(signal.SIGINT)  # the one signal after which it reports its cost
        reader.join(_GRACE_S)


def _relay(
    process: subprocess.Popen[bytes], prompt: str, events: Events, over: threading.Event
) -> None:
    # client_composed: the text goes as written, with no @path or /command in it obeyed.
    message = {"role": "user", "content": prompt}
    question = {"type": "user", "message": message, "client_composed": True}
    lines = f"{json.dumps(_WHICH_SETTINGS)}\n{json.dumps(question)}\n"
    try:
        pending = bytearray()
        for chunk in talk(process, lines.encode()):
            pending += chunk
            if b"\n" in chunk or len(pending) > _LINE_BYTES:
                *whole, rest = pending.split(b"\n") if b"\n" in chunk else (pending, bytearray())
                pending = rest
                for event in whole:
                    events.feed(bytes(event))
                if events.ended or events.trouble:
                    over.set()
        if pending:
            events.feed(bytes(pending))
    except (OSError, ValueError):
        pass  # the episode is over, and has closed the pipes
    finally:
        over.set()
