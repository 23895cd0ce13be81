"""What the rules draw on. Whatever is slow is done once, by the first process that needs it."""

import functools
from pathlib import Path

from pytest_okn.core.episode import ALL_TOOLS
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import InputError
from pytest_okn.core.files import write_atomically
from pytest_okn.core.locks import locked
from pytest_okn.core.stored import Stored
from pytest_okn.core.table import Table
from pytest_okn.grading.rows import compare
from pytest_okn.records.record import RowsRecord
from pytest_okn.runs.harness import Harness
from pytest_okn.sparql.connect import as_run
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.keys import KeyFolder


class ToolTexts(Stored):
    """All that the tools under test tell an agent, by where it stands."""

    texts: dict[str, str] = {}
    failure: str | None = None


class Bench:
    def __init__(self, harness: Harness, scratch: Path) -> None:
        self.harness = harness
        self._scratch = scratch
        self._results = KeyFolder(scratch / "results")

    def as_run(self, record: RowsRecord, query: str) -> str:
        return as_run(query, record.tags, self.harness.profile.sparql)

    def run(self, query: str) -> Key:
        fetch = functools.partial(Key.fetch, query, self.harness.source)
        return self._results.get("query", query, fetch, keep_empty=True)

    @functools.cached_property
    def tool_texts(self) -> ToolTexts:
        path = self._scratch / "tools.json"
        with locked(path.with_suffix(".lock")):
            if not path.exists():
                write_atomically(path, self._ask_the_tools().model_dump_json())
            return ToolTexts.load(path)

    def _ask_the_tools(self) -> ToolTexts:
        try:
            with self.harness.backends.under_test(ALL_TOOLS) as backend:
                texts = {"the server's instructions": backend.instructions or ""}
                for tool in backend.tools:
                    parts = _strings([tool.description, tool.input_schema, tool.other])
                    texts[f"the tool {tool.name}"] = "\n".join(parts)
        except (EpisodeError, InputError) as error:
            return ToolTexts(failure=str(error))
        return ToolTexts(texts=texts)


def score(key: Table, other: Table) -> float:
    """The F1 of an agent that hands in ``other``."""
    return compare(key, other.as_answer()).f1


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in _strings(each)]
    return [value] if isinstance(value, str) else []
