"""What the rules draw on. Whatever is slow is done once, by the first process that needs it."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from typing import Self

from pytest_okn.checks.findings import Outcome
from pytest_okn.core.condition import ALL_TOOLS
from pytest_okn.core.kinds import kind_named
from pytest_okn.core.stored import Stored
from pytest_okn.core.tools import Tool
from pytest_okn.graph.connect import as_run
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import ProbeBudget
from pytest_okn.graph.prober import ProbeCache
from pytest_okn.graph.prober import Prober
from pytest_okn.records.record import Record
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.question import Question
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import locked
from pytest_okn.util.files import write_atomically


class ToolTexts(Stored):
    """The text that the tools under test show an agent, by its source; or why there is none."""

    texts: dict[str, str] = {}
    failure: str | None = None

    @classmethod
    def of(cls, instructions: str | None, tools: Sequence[Tool]) -> Self:
        texts = {"the server's instructions": instructions or ""}
        for tool in tools:
            parts = _strings([tool.description, tool.input_schema, tool.other])
            texts[f"the tool {tool.name}"] = "\n".join(parts)
        return cls(texts=texts)


class KeyRunner:
    """Runs a key and the edited copies of it by which a rule finds a fault."""

    def __init__(self, prober: Prober) -> None:
        self.prober = prober

    def run(self, query: str) -> Key:
        """Return a query's result, with its rows sorted as a saved key's are."""
        return Key.fetch(query, self.prober)

    def run_in_order(self, query: str) -> Key:
        """Return a query's result, with its rows in the engine's order, and not sorted."""
        return Key.fetch(query, self.prober, keep_order=True)


class CheckContext(KeyRunner):
    """The graphs and tools of one ``--okn-check``, or of one search for cases."""

    def __init__(self, bench: Bench, scratch: Path, budget: ProbeBudget | None = None) -> None:
        super().__init__(Prober(bench.source, budget, ProbeCache(scratch / "probes")))
        self.bench = bench
        self._scratch = scratch

    def check(self, questions: Sequence[Question[Any]]) -> Outcome:
        """Validate a question and its answer key, and return the problems found.

        ``questions`` has one, or all those of a templated file if their type checks them together.
        """
        return kind_named(questions[0].record.kind).check(questions, self)

    def as_run(self, record: Record, query: str) -> str:
        """Return ``query`` as a run would send it, with FROM clauses for the record's graphs.

        They are added only if the settings ask for that, and the query names no graph itself.
        """
        return as_run(query, record.tags, self.bench.profile.sparql)

    @functools.cached_property
    def tool_texts(self) -> ToolTexts:
        path = self._scratch / "tools.json"
        with locked(path.with_suffix(".lock")):
            if not path.exists():
                write_atomically(path, self._ask_the_tools().model_dump_json())
            return ToolTexts.load(path)

    def _ask_the_tools(self) -> ToolTexts:
        try:
            with self.bench.backends.under_test(ALL_TOOLS) as backend:
                return ToolTexts.of(backend.instructions, backend.tools)
        except (EpisodeError, InputError) as error:
            return ToolTexts(failure=str(error))


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in _strings(each)]
    return [value] if isinstance(value, str) else []
