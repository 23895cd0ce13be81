"""Starting a run: checking that it can go ahead, and setting up or taking over its folder."""

import contextlib
import os
import platform
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from dataclasses import field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.core.condition import ALL_TOOLS
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.offer import Offer
from pytest_okn.core.stored import now
from pytest_okn.gateway.gateway import offer_of
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.changes import changes
from pytest_okn.runs.changes import facts_of
from pytest_okn.runs.changes import offer_changes
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.manifest import Manifest
from pytest_okn.runs.manifest import Plan
from pytest_okn.runs.manifest import Settings
from pytest_okn.runs.options import Options
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import write_atomically
from pytest_okn.util.secrets import redact
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.secrets import refuse_secrets_in

_PACKAGES = ("pytest-okn", "pytest", "pyoxigraph", "mcp")
_MOST_DIFFERENCES = 10


@dataclass
class RunStart:
    """A run's manifest and, on resuming, the episodes already finished and what they cost."""

    manifest: Manifest
    finished: set[EpisodeId] = field(default_factory=set)
    spent: dict[EpisodeId, Spend] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def preflight(bench: Bench) -> None:
    """Check the models, data, server, prompts and toolsets before anything is spent."""
    bench.models.check()
    if bench.profile.sparql.data:
        bench.source.open()
    has_models = not bench.options.only_baselines
    if has_models:  # baselines never use the server
        bench.backends.check()
    for prompt in bench.options.prompt:
        bench.profile.system_prompt(prompt)
    for toolset in bench.options.tools:
        bench.profile.toolset(toolset)
        if has_models and toolset != ALL_TOOLS:
            # A server that will not start is each episode's error.
            with contextlib.suppress(EpisodeError), bench.backends.under_test(toolset):
                pass


def claim_folder(options: Options, stack: contextlib.ExitStack) -> RunFolder:
    """Return the folder for a new or resumed run, locked until ``stack`` closes."""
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


def open_run(harness: Harness, plan: Plan, command: str) -> RunStart:
    """Write a new run's manifest, or check that a resumed run matches the saved one."""
    folder, settings = harness.folder, _settings(harness.bench)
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
            graphs=harness.bench.options.graph_options() | harness.bench.options.grading_options(),
            versions=versions(),
        )
        folder.write_manifest(manifest)
        start = RunStart(manifest)
    else:
        start = _resume(harness, settings, plan)
    harness.stop_rules.release(Spend.total(start.spent.values()).usd or 0)
    return start


def versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that a manifest records."""
    return {name: version(name) for name in _PACKAGES} | {"python": platform.python_version()}


def _resume(harness: Harness, settings: Settings, plan: Plan) -> RunStart:
    folder = harness.folder
    # An earlier release may have saved a secret that today's settings hide.
    manifest = Manifest.model_validate_json(redact_json(folder.read_manifest().model_dump_json()))
    found = changes(facts_of(manifest.settings, manifest.plan), facts_of(settings, plan))
    differences = list(map(str, found))
    if manifest.settings == settings:  # other settings select other episodes, which says no more
        differences += manifest.plan.selection_differences(plan)
    del differences[_MOST_DIFFERENCES:]
    if differences:
        _save_changes(differences)
        listed = "".join(f"\n  {difference}" for difference in differences)
        raise InputError(
            f"--okn-resume: this is not the run in {folder.path}:{listed}\n"
            f"Undo that, or start a new run. It began as: {manifest.command}"
        )
    start = RunStart(manifest)
    offered: dict[str, list[str | None]] = defaultdict(list)  # by toolset
    for episode_id in plan.episodes:
        if tries := folder.tries(episode_id):
            start.spent[episode_id] = Spend.total(each.spend for each in tries)
            if harness.is_finished(tries):
                start.finished.add(episode_id)
            if tries[-1].episode and tries[-1].is_final:
                offered[episode_id.tools].append(tries[-1].episode.offer)
            elif tries[-1].episode is None:
                start.remarks.append(f"{tries[-1].path} is damaged; its episode runs again")
    due = (each for each in plan.episodes if each not in start.finished)
    if any(not names_a_baseline(each.model) for each in due):
        for toolset, hashes in offered.items():
            _refuse_a_changed_server(harness, toolset, folder.offers(hashes).values())
    grading = harness.bench.options.grading_options()
    if any(manifest.graphs.get(name) != value for name, value in grading.items()):
        # Every episode is graded again, so these may change.
        start.manifest = manifest.model_copy(update={"graphs": manifest.graphs | grading})
        folder.write_manifest(start.manifest)
    return start


def _refuse_a_changed_server(harness: Harness, toolset: str, offers: Iterable[Offer]) -> None:
    """Raise ``InputError`` on resuming if the MCP server's tools, instructions or version changed.

    ``offers`` has what the run saw of the server, and one match is enough. The built-in tools are
    not compared, or no run could be resumed after an upgrade.
    """
    if not (earlier := [offer for offer in offers if offer.server]):
        return
    try:
        with harness.bench.backends.under_test(toolset) as backend:
            offer = offer_of(backend, harness.bench.profile.toolset(toolset))
    except EpisodeError as error:
        raise InputError(
            f"--okn-resume cannot tell whether the server has changed: {error}\n"
            "Resume when it is up."
        ) from error
    if differences := min((offer_changes([each, offer]) for each in earlier), key=len):
        _save_changes(differences)
        listed = "".join(f"\n  {difference}" for difference in differences)
        raise InputError(
            f"--okn-resume: the server has changed since the run in {harness.folder.path} began:"
            f"{listed}\nGo back to that version of the server, or start a new run."
        )


def _save_changes(differences: Iterable[str]) -> None:
    """Write the differences to the file that ``OKN_CHANGES_FILE`` names, if it is set.

    A script can then tell a run that can never be resumed from one whose server is only down.
    """
    if path := os.environ.get("OKN_CHANGES_FILE"):
        write_atomically(Path(path), redact("".join(f"{each}\n" for each in differences)))


def _settings(bench: Bench) -> Settings:
    options = bench.options
    models: dict[str, dict[str, Any]] = {}
    for name in options.model:
        if names_a_baseline(name):
            models[name] = {"agent": "baseline"}
        else:
            model = bench.models.under_test(name)
            models[name] = {**model.identity, "effort": model.effort}
    return Settings(
        models=models,
        toolsets={name: bench.profile.toolset(name).model_dump() for name in options.tools},
        kg_hints=sorted(options.kg_hint, reverse=True),
        prompts={
            name: {"system": system} if (system := bench.profile.system_prompt(name)) else {}
            for name in options.prompt
        },
        repeat=options.repeat,
        deadline_s=options.timeout,
        budget_server_s=options.budget_server,
        budget_usd=options.budget_usd,
        endpoint=bench.source.name,
        server=bench.backends.server_name,
        label=options.label,
        keys=options.keys,
        extractor=options.extractor,
        judge=options.judge,
    )
