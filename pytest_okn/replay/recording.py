"""What a run asked of its server: the distinct episodes, with their calls and their keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_okn.core.episode import Episode
from pytest_okn.core.offer import Offer
from pytest_okn.gateway.difference import answered_calls
from pytest_okn.graph.keys import Key
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.records.graph_specs import Toolset
from pytest_okn.records.profile import Profile
from pytest_okn.records.record import KeyText
from pytest_okn.report import older_runs
from pytest_okn.report.run import load_run
from pytest_okn.runs.options import Options
from pytest_okn.runs.result import Result
from pytest_okn.util.errors import InputError
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import digest


@dataclass(frozen=True)
class Script:
    """The attempts at one question that made the same calls. The first stands for them all."""

    attempts: list[Result]
    record_path: Path

    @property
    def result(self) -> Result:
        return self.attempts[0]


class Recording:
    """A saved run, read for a replay. It needs ``report.json`` and the files that this names."""

    def __init__(self, path: Path, root: Path) -> None:
        self.run = load_run(path)
        self.manifest = self.run.info.manifest
        self._root = root

    def with_its_graphs(self, options: Options) -> Options:
        """Return ``options``, with the run's own profile and graphs if they name none."""
        if options.model_fields_set & {"profile", "endpoint", "data"}:
            return options
        graphs = self.manifest.graphs
        own = {name: graphs[name] for name in ("profile", "endpoint")}
        data = [options.root / path for path in graphs["data"]]
        return options.model_copy(update=own | {"data": data})

    def scripts(self, profile: Profile) -> list[Script]:
        """Return the episodes to replay, grouping attempts at a question that made the same calls.

        Raises ``InputError`` if there are none, if their files are gone, or if only one of the run
        and ``profile`` uses an MCP server.
        """
        folder, server = self.run.folder, self.manifest.settings.server
        results = [r for r in self.run.results if r.tool_calls and not (server and r.is_baseline)]
        if server and not profile.server:
            raise InputError(
                f"--okn-replay: {folder} used the server {server}, and the profile has no "
                "[server]. Name one that has, with --okn-profile."
            )
        if profile.server and not server:
            raise InputError(
                f"--okn-replay: {folder} used the built-in tools, so its calls are not for the "
                "profile's server. Record a run with this profile first."
            )
        if results and not (folder / "episodes").is_dir():
            raise InputError(
                f"--okn-replay: {folder} has a report but no episodes/, where the calls are. "
                "Name a whole run folder, or wait for the next good night."
            )
        scripts = list(self._distinct(results))
        if not scripts:
            raise InputError(
                f"--okn-replay: no episode in {folder} called the server, and baselines never do. "
                "Record a run with a model, or with answers:FILE, first."
            )
        return scripts

    def episode(self, result: Result) -> Episode:
        return Episode.load(self.run.folder / str(result.episode_file))

    def offer(self, result: Result) -> tuple[Offer | None, Toolset]:
        """Return the tool definitions that an episode was shown, if known, and its toolset.

        The toolset is the configuration that withheld, pinned or reworded the server's tools.
        """
        toolset = Toolset.model_validate(self.manifest.settings.toolsets.get(result.tools, {}))
        return self.run.info.offers.get(result.offer or ""), toolset

    def key(self, script: Script, graphs: SparqlSpec) -> tuple[Key, str | None]:
        """Return the saved answer key of a recorded episode, and the key's query if it is known."""
        result = script.result
        key = Key.load(self.run.folder / str(result.key_file))
        if result.record_file:
            return key, KeyText.load(self.run.folder / result.record_file).query
        return key, older_runs.key_query(result, key, script.record_path, graphs)

    def _distinct(self, results: list[Result]) -> Iterator[Script]:
        files = [self._root / file for file in self.manifest.plan.files]
        by_name = grouped(files, lambda path: path.stem)
        for (_, requests), attempts in grouped(results, self._requests).items():
            if requests:
                # A right answer has the most to lose.
                attempts.sort(key=lambda each: (each.verdict != "correct", each.met_outage))
                first = attempts[0]
                usual = self._root / first.corpus / f"{first.record}.rq"
                named = by_name.get(first.record, [usual])
                yield Script(attempts, usual if usual in named else named[0])

    def _requests(self, result: Result) -> tuple[str, str]:
        """Return an episode's question and a hash of its tool calls, or "" if it made none."""
        try:
            calls = answered_calls(self.episode(result))
        except InputError:  # it becomes an item of its own, which reports the damage
            return result.question, str(result.id)
        return result.question, digest([(c.tool, c.sent) for c in calls]) if calls else ""
