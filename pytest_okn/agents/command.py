"""``agent = "command"``: any program, in an empty folder, with the gateway as an MCP server."""

import contextlib
import dataclasses
import json
import os
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict
from pydantic import NonNegativeInt
from pydantic import ValidationError

from pytest_okn.agents import endings
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Model
from pytest_okn.agents.protocol import Task
from pytest_okn.core.stored import Frozen
from pytest_okn.gateway.client import launch
from pytest_okn.gateway.serving import serve
from pytest_okn.records.command_spec import CommandSpec
from pytest_okn.records.graph_specs import ServerSpec
from pytest_okn.records.toml import explain
from pytest_okn.records.values import Dollars
from pytest_okn.util import limits
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text
from pytest_okn.util.files import scratch_folder
from pytest_okn.util.processes import StderrTail
from pytest_okn.util.processes import guarded_process
from pytest_okn.util.processes import talk
from pytest_okn.util.text import digest
from pytest_okn.util.text import one_line

_SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh", ".rb", ".r")
_GRACE_S = 2.0  # from SIGTERM, for it to report its cost
_LAST_LINES, _LAST_LINE_CHARS = 12, 300


class _UsageFile(Frozen):
    """What a program may say of its episode so far."""

    model_config = ConfigDict(extra="forbid")

    cost_usd: Dollars | None = None
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    cache_read_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None
    resolved_model: str | None = None
    agent_version: str | None = None


@dataclass(frozen=True)
class CommandAgent:
    """Runs a user's program for each episode. Its standard output is the final message."""

    name: str
    command: list[str]
    inherited: dict[str, str] = dataclasses.field(repr=False)

    def run(self, task: Task, log: Log) -> None:
        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(scratch_folder()))
            env = self._environment(task, scratch)
            if task.gateway:
                env["OKN_MCP_URL"], env["OKN_MCP_TOKEN"] = stack.enter_context(serve(task.gateway))
            output, stderr, status = bytearray(), StderrTail(), None
            try:
                status = self._execute(task, env, scratch, output, stderr)
            finally:
                _kill_strays(f"OKN_TASK_FILE={env['OKN_TASK_FILE']}")
                _read_usage(Path(env["OKN_USAGE_FILE"]), log, is_final=status == 0)
                if len(output) <= limits.ANSWER_BYTES:
                    log.final_message = output.decode(errors="replace").strip()
            if len(output) > limits.ANSWER_BYTES:
                log.stopped = f"it printed over {limits.in_mib(limits.ANSWER_BYTES)}"
            elif status is None:
                raise DeadlinePassed
            elif status:
                how = f"exit status {status}" if status > 0 else f"signal {-status}"
                raise endings.error(f"{self.name} ended with {how}{_last_words(stderr)}")

    def _environment(self, task: Task, scratch: Path) -> dict[str, str]:
        for name in ("empty", "home", "tmp"):
            (scratch / name).mkdir()
        described = {
            "system": task.system,
            "prompt": task.prompt,
            "question": task.question and dataclasses.asdict(task.question),
            "effort": task.effort,
            "budget_usd": task.budget_usd,
            "deadline_s": round(task.deadline.remaining, 3),
        }
        (scratch / "task.json").write_text(json.dumps(described), encoding="utf-8")
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(scratch / "home"),
            "TMPDIR": str(scratch / "tmp"),
            **self.inherited,
            "OKN_TASK_FILE": str(scratch / "task.json"),
            "OKN_USAGE_FILE": str(scratch / "usage.json"),
        }

    def _execute(
        self, task: Task, env: dict[str, str], scratch: Path, output: bytearray, stderr: StderrTail
    ) -> int | None:
        """Run the program. Return its exit status, or None if it had to be stopped."""
        with contextlib.ExitStack() as stack:
            try:
                process = stack.enter_context(
                    guarded_process(self.command, env=env, cwd=scratch / "empty", stderr=stderr)
                )
            except OSError as error:
                message = f"{self.name} did not start: {error}. Check its command in the profile."
                raise endings.error(message) from error
            try:
                request = f"{task.system}\n\n{task.prompt}\n".encode()
                with contextlib.suppress(TimeoutError):
                    for chunk in talk(process, request, task.deadline):
                        output += chunk
                        if len(output) > limits.ANSWER_BYTES:
                            break
                return process.poll()
            finally:
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_GRACE_S)


def command_model(name: str, spec: CommandSpec, effort: str | None) -> Model:
    program, *arguments = spec.command
    if not (found := shutil.which(program)):
        where = "an executable file" if os.sep in program else "on PATH"
        raise InputError(
            f"--okn-model {name}: {program} is not {where}. Install it, or change `command` in "
            "the profile, where paths are relative to that file."
        )
    if unset := [variable for variable in spec.env if variable not in os.environ]:
        raise InputError(f"--okn-model {name} needs the environment variable {unset[0]}. Set it.")
    # A server's command has the same secrets to keep.
    as_server = ServerSpec(command=spec.command, env=spec.env)
    inherited = {k: v for k, v in launch.environment_for(as_server).items() if k in spec.env}
    scripts = [path for path in map(Path, spec.command) if _is_script(path)]
    return Model(
        name=name,
        agent=CommandAgent(name, [str(Path(found).absolute()), *arguments], inherited),
        effort=effort,
        priced=False,
        may_report_cost=True,
        identity={
            "agent": "command",
            "command": launch.public_name(as_server),
            "env": " ".join(sorted(spec.env)),
            "scripts": {path.name: digest(path.read_bytes()) for path in scripts},
        },
    )


def _is_script(path: Path) -> bool:
    return path.is_absolute() and path.suffix.lower() in _SCRIPTS and path.is_file()


def _kill_strays(mark: str) -> None:
    """Kill the processes that have ``mark`` in their environment. Linux only.

    A descendant that left the process group still has this episode's variables.
    """
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if os.fsencode(mark) in environment.read_bytes().split(b"\0"):
                os.kill(int(environment.parent.name), signal.SIGKILL)


def _read_usage(path: Path, log: Log, *, is_final: bool) -> None:
    if not path.exists():
        return
    try:
        usage = _UsageFile.model_validate_json(read_text(path))
    except (InputError, ValidationError) as error:
        problem = explain(error) if isinstance(error, ValidationError) else error
        log.warning = f"its cost is unknown, since OKN_USAGE_FILE cannot be read: {problem}"
        return
    for field, value in usage:
        setattr(log, field, value)
    log.cost_complete = is_final and usage.cost_usd is not None


def _last_words(stderr: StderrTail) -> str:
    lines = stderr.text.split("\n")
    if not any(lines):
        return ", and wrote nothing to standard error."
    # Tables show the first line alone. In a traceback, the last one that is not indented tells.
    gist = next((line for line in reversed(lines) if not line.startswith((" ", "\t"))), "")
    tail = "".join(f"\n  {line[:_LAST_LINE_CHARS]}" for line in lines[-_LAST_LINES:])
    return f": {one_line(gist)}" + (f"\nIts standard error ends:{tail}" if lines[1:] else "")
