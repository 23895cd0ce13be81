"""What graphs are called: in a question, and as a local store."""

import re
from collections.abc import Iterable

from pytest_okn.util.text import says

_COMMON_ENDING = re.compile(r"[-_](?:okn|kg)$", re.IGNORECASE)


def graphs_named(text: str, graphs: Iterable[str]) -> list[str]:
    """Return the graphs that ``text`` names. "SPOKE" names spoke-okn."""
    return [
        graph
        for graph in dict.fromkeys(graphs)
        if says(text, graph) or says(text, _COMMON_ENDING.sub("", graph))
    ]


def store_name(files: str, contents: str) -> str:
    """Return the name of a local store: its files, and the start of a hash of their contents."""
    return f"{files} [{contents[:8]}]"


def files_behind(name: str) -> str | None:
    """Return the files in a ``store_name``, or None for an endpoint's name."""
    found = re.fullmatch(r"(.+) \[\w+\]", name)
    return found[1] if found else None
