"""Opening a run: checking that it can go ahead, and setting up or taking over its folder."""

import contextlib
import itertools
import platform
import uuid
from dataclasses import dataclass
from dataclasses import field
from importlib.metadata import version
from typing import Any

from pytest_okn.agents.baseline import PREFIX
from pytest_okn.core.episode import ALL_TOOLS
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import InputError
from pytest_okn.core.secrets import refuse_secrets_in
from pytest_okn.core.stored import now
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.manifest import Manifest
from pytest_okn.runs.manifest import Plan
from pytest_okn.runs.manifest import Settings
from pytest_okn.runs.options import Options

_PACKAGES = ("pytest-okn", "pytest", "pyoxigraph", "mcp")
_MOST_DIFFERENCES = 10


@dataclass
class Opening:
    """What a run starts from."""

    manifest: Manifest
    finished: set[EpisodeId] = field(default_factory=set)
    spent: dict[EpisodeId, Spend] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def preflight(harness: Harness) -> None:
    """Find bad input before anything is spent."""
    harness.cast.check()
    if harness.profile.sparql.data:
        harness.source.open()
    has_models = not harness.options.only_baselines
    if has_models:  # baselines never use the server
        harness.backends.check()
    for toolset in harness.options.tools:
        harness.profile.toolset(toolset)
        if has_models and toolset != ALL_TOOLS:
            # A server that will not start is each episode's error.
            with contextlib.suppress(EpisodeError), harness.backends.under_test(toolset):
                pass


def claim_folder(options: Options, stack: contextlib.ExitStack) -> RunFolder:
    path = options.resume or options.out
    try:
        folder = RunFolder(path) if path else RunFolder.new_under(options.root / "reports")
        stack.enter_context(folder.claimed())
    except OSError as error:
        remedy = "Copy it somewhere writable" if options.resume else "Choose one with --okn-out="
        raise InputError(f"cannot write to the run folder: {error}. {remedy}") from error
    if not options.resume and not folder.is_empty:
        raise InputError(
            f"--okn-out: {folder.path} is not empty, and a run is never overwritten. Choose "
            f"another folder, or go on with --okn-resume={folder.path}"
        )
    return folder


def open_run(harness: Harness, plan: Plan, command: str) -> Opening:
    folder, settings = harness.folder, _settings(harness)
    refuse_secrets_in(settings.model_dump_json(), "a model's, toolset's or endpoint's name")
    refuse_secrets_in("\n".join(plan.questions), "a record's name")
    folder.check_for_room()
    if folder.is_empty:  # new, or killed before it began
        manifest = Manifest(
            run_id=uuid.uuid4().hex[:12],
            started=now(),
            command=command,
            settings=settings,
            plan=plan,
            graphs=harness.options.graph_options(),
            versions=versions(),
        )
        folder.write_manifest(manifest)
        opening = Opening(manifest)
    else:
        opening = _resume(folder, settings, plan)
    harness.brakes.release(Spend.total(opening.spent.values()).usd or 0)
    return opening


def versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES} | {"python": platform.python_version()}


def _resume(folder: RunFolder, settings: Settings, plan: Plan) -> Opening:
    manifest = folder.read_manifest()
    differences = list(manifest.settings.differences(settings)) or list(
        itertools.islice(manifest.plan.differences(plan), _MOST_DIFFERENCES)
    )
    if differences:
        listed = "".join(f"\n  {difference}" for difference in differences)
        raise InputError(
            f"--okn-resume: this is not the run in {folder.path}:{listed}\n"
            f"Undo that, or start a new run. It began as: {manifest.command}"
        )
    opening = Opening(manifest)
    for episode_id in plan.episodes:
        if tries := folder.tries(episode_id):
            opening.spent[episode_id] = Spend.total(each.spend for each in tries)
            if tries[-1].is_final:
                opening.finished.add(episode_id)
            elif tries[-1].episode is None:
                opening.remarks.append(f"{tries[-1].path} is damaged; its episode runs again")
    return opening


def _settings(harness: Harness) -> Settings:
    options = harness.options
    models: dict[str, dict[str, Any]] = {}
    for name in options.model:
        if name.startswith(PREFIX):
            models[name] = {"agent": "baseline"}
        else:
            model = harness.cast.under_test(name)
            models[name] = {**model.identity, "effort": model.effort}
    return Settings(
        models=models,
        toolsets={name: harness.profile.toolset(name).model_dump() for name in options.tools},
        kg_hints=sorted(options.kg_hint, reverse=True),
        repeat=options.repeat,
        deadline_s=options.timeout,
        budget_server_s=options.budget_server,
        budget_usd=options.budget_usd,
        endpoint=harness.source.name,
        server=harness.backends.server_name,
        keys=options.keys,
        extractor=options.extractor,
        judge=options.judge,
    )
