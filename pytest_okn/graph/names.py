"""Finding the names of graphs, and other phrases, in prose."""

import re
from collections.abc import Iterable

_COMMON_ENDING = re.compile(r"[-_](?:okn|kg)$", re.IGNORECASE)


def says(text: str, phrase: str) -> bool:
    """Return whether ``text`` has the phrase's words in a row, ignoring case and separators."""
    words = re.findall(r"[^\W_]+", phrase)
    pattern = r"(?<![^\W_])" + r"[\s_:-]*".join(words) + r"(?![^\W_])"
    return bool(words and re.search(pattern, text, re.IGNORECASE))


def graphs_named(text: str, graphs: Iterable[str]) -> list[str]:
    """Return the graphs that ``text`` names. "SPOKE" names spoke-okn."""
    return [
        graph
        for graph in dict.fromkeys(graphs)
        if says(text, graph) or says(text, _COMMON_ENDING.sub("", graph))
    ]
