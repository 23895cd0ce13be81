"""Signs that a server is set up wrongly, though it answers every request."""

import re
from collections.abc import Iterable

CALLS_AS_TEXT = (
    "{} wrote a tool call as plain text, so it was not made. Check that the server parses this "
    "model's tool calls (vLLM: --tool-call-parser; llama.cpp: --jinja)."
)
PROMPT_CUT = (
    "{}'s prompt seems to have been cut silently: it grew, and its count of tokens did not keep "
    "up. Raise the server's context length (Ollama: OLLAMA_CONTEXT_LENGTH)."
)
_CHARS_PER_TOKEN = 20  # at the very most; prose has about 4
_TELLING_CHARS = 1000
_PROVING_CHARS = 8000
_SMALLEST_CONTEXT = 2000  # tokens; a count that stalls below this has not met a context's end


def has_call_in(text: str, tools: Iterable[str]) -> bool:
    """Return whether ``text`` holds a call to one of ``tools``, written out as plain text.

    Each family of models has its own markup, so this looks for a tool's name where a call has it.
    """
    name = "|".join(map(re.escape, tools))
    shapes = (
        rf"""[:=]\s*["']({name})["']""",  # "name": "query", or <invoke name="query">
        rf"""(functions?[=.]|[>\]]|Action: )\n?({name})\s*([<>{{\[:]|```|to=|json|code|Action)""",
        rf"""\b({name})(\(\s*(\w+\s*=|[{{"')])|\s*\{{\s*")""",  # query(sparql=, or query{"
    )
    return bool(name) and re.search("|".join(shapes), text) is not None


class PromptGauge:
    """Detects a silently truncated prompt, whose text grows while its token count does not."""

    def __init__(self) -> None:
        self.seems_cut = False
        self.is_cut = False  # the evidence is strong enough to end the episode
        self._tokens = 0
        self._uncounted_chars = 0

    def add(self, *texts: str) -> None:
        """Note text that was added to the prompt."""
        self._uncounted_chars += sum(map(len, texts))

    def counted(self, tokens: int) -> None:
        """Take the server's count of prompt tokens, and update ``seems_cut`` and ``is_cut``."""
        if (tokens - self._tokens) * _CHARS_PER_TOKEN >= self._uncounted_chars:
            self._tokens, self._uncounted_chars = tokens, 0
        elif self._uncounted_chars >= _TELLING_CHARS:
            self.seems_cut = True
            self.is_cut = self._uncounted_chars >= _PROVING_CHARS and tokens >= _SMALLEST_CONTEXT
