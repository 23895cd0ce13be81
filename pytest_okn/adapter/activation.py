"""From pytest's configuration to the plugins that it asks for."""

import contextlib
import functools
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest
from pydantic import ValidationError

from pytest_okn.adapter.benchmark import Benchmark
from pytest_okn.adapter.command import as_usage_error
from pytest_okn.adapter.controller import Controller
from pytest_okn.agents.protocol import Agent
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.options import Options
from pytest_okn.runs.rescore import SavedRun
from pytest_okn.util.errors import InputError
from pytest_okn.util.processes import handling

_PATHS = ("data", "controls", "out", "resume", "rescore", "replay", "compare")
_NOT_IN_A_REPLAY = ("model", "check", "resume", "rescore", "compare", "fail_under")
_REQUIRED_PLUGINS = {"json_report": "pytest-json-report", "timeout_method": "pytest-timeout"}


def activate(config: pytest.Config, ini_keys: Sequence[str]) -> None:
    """Read the options, and register the plugins for a check, a replay, a run or a rescoring."""
    with as_usage_error():
        options = _read_options(config, ini_keys)
        if options.replay:
            from pytest_okn.adapter.replay import Replay

            config.pluginmanager.register(Replay(config, options), "okn-replay")
            return
        saved = SavedRun(options.rescore) if options.rescore else None
        custom_agent = functools.partial(_custom_agent, config)
        bench = saved.bench(options) if saved else Bench(options, custom_agent)
        config.add_cleanup(bench.close)
        if config.args_source is not pytest.Config.ArgsSource.ARGS:
            paths = saved.record_paths(options.root) if saved else bench.profile.corpora
            config.args = list(map(str, paths)) or config.args
    if bench.options.check:
        from pytest_okn.adapter.check import Check

        config.pluginmanager.register(Check(config, bench), "okn-check")
        return

    benchmark = Benchmark(config, bench, saved)
    config.pluginmanager.register(benchmark, "okn-benchmark")
    if benchmark.is_dry_run:
        return
    for option, plugin in _REQUIRED_PLUGINS.items():
        if not hasattr(config.option, option):
            raise pytest.UsageError(f"pytest-okn needs {plugin}, which is off. Switch it on.")
    _switch_on_json_report(config)
    _interrupt_on_hangup(config)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Controller(config, benchmark), "okn-controller")


def _read_options(config: pytest.Config, ini_keys: Sequence[str]) -> Options:
    ini = {name: config.getini(f"okn_{name}") for name in ini_keys}
    given = {name: config.getoption(f"okn_{name}", None) for name in Options.model_fields}
    if given["endpoint"] or given["data"]:  # either one replaces both
        ini["endpoint"] = ini["data"] = None
    if given["rescore"]:  # the run's own come before the project's defaults
        ini |= dict.fromkeys(("profile", "endpoint", "data", "controls", "keys"))
    if given["replay"] and (other := next(filter(given.get, _NOT_IN_A_REPLAY), None)):
        raise InputError(f"--okn-replay only sends a run's calls again. Leave out {_flag(other)}.")
    if empty := [name for name, value in given.items() if value in ("", [""])]:
        # Most likely an unset variable, and it would drop a cap, a gate or a resume.
        raise InputError(f"{_flag(empty[0])} is empty. Give it a value, or leave it out.")
    # A deadline given to pytest-timeout must not be ignored. Its ini key is for ordinary tests.
    given["timeout"] = given["timeout"] or config.getoption("timeout", None)
    ini_folder = config.inipath.parent if config.inipath else config.rootpath
    values = _anchored(ini, ini_folder) | _anchored(given, config.invocation_params.dir)
    try:
        options = Options(root=config.rootpath, **values)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        source = _flag(name) if given[name] else f"okn_{name} (ini)"
        raise InputError(f"{source}: {first['msg'].removeprefix('Value error, ')}") from error
    _refuse_contradictions(options)
    if options.check or options.replay:  # it calls no model, whichever ones the ini file names
        return options.model_copy(update={"extractor": None, "judge": None})
    return options


def _anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return the values that are set, with paths made absolute from ``folder``."""

    def anchor(path: str | list[str]) -> Any:
        return (
            list(map(anchor, path)) if isinstance(path, list) else folder / Path(path).expanduser()
        )

    return {
        name: anchor(value) if name in _PATHS else value for name, value in values.items() if value
    }


def _flag(name: str) -> str:
    return f"--okn-{name.replace('_', '-')}"


def _refuse_contradictions(options: Options) -> None:
    if options.freeze and not options.check:
        raise InputError("--okn-freeze saves the keys that a check has run. Add --okn-check.")
    if options.check and (options.model or options.resume or options.rescore):
        raise InputError("--okn-check runs no episodes. Run it apart from --okn-model.")
    if options.check and options.out:
        raise InputError("--okn-check makes no run folder. Leave out --okn-out.")
    if options.rerun_outages and not options.resume:
        raise InputError("--okn-rerun-outages goes on with an earlier run. Add --okn-resume=DIR.")
    if options.resume and not options.resume.is_dir():
        raise InputError(f"--okn-resume: {options.resume} is a file. Name the run's folder.")
    if options.resume and options.rescore:
        raise InputError("--okn-resume and --okn-rescore are two jobs. Run one, then the other.")
    if options.rescore and options.label:
        raise InputError("--okn-rescore keeps the run's own label. Leave out --okn-label.")
    if options.resume and options.out and options.out.resolve() != options.resume:
        raise InputError("--okn-resume goes on in the run's own folder. Leave out --okn-out.")
    if options.resume and not options.model:
        began = RunFolder(options.resume).read_manifest().command
        raise InputError(f"--okn-resume needs the run's other options too. It began as: {began}")


def _custom_agent(config: pytest.Config, name: str) -> Agent | None:
    agent: Agent | None = config.hook.pytest_okn_agent(model=name, config=config)
    return agent


def _interrupt_on_hangup(config: pytest.Config) -> None:
    """Treat SIGHUP as Ctrl-C, so a closed terminal leaves a report. Under nohup the run goes on."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        stack.enter_context(handling(signal.SIGHUP, signal.default_int_handler))


def _switch_on_json_report(config: pytest.Config) -> None:
    option = config.option
    if option.json_report_summary:
        raise pytest.UsageError("--json-report-summary would drop the episodes. Leave it out.")
    if not option.json_report and option.json_report_file == ".report.json":
        option.json_report_file = None  # the controller saves it, atomically, in the run folder
        option.json_report_omit = [*option.json_report_omit, "collectors", "keywords"]
    option.json_report = True
    # A log record with an object in it would crash an xdist worker.
    option.json_report_omit = [*option.json_report_omit, "log"]
