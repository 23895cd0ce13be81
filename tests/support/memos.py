"""Scripted stand-ins for the writer, extractor, judge and editor of ``corpora/memos``.

They go by the words of each request alone, and understand only the known-good memos' layout.
"""

import itertools
import json
import re
import shutil
from collections import Counter
from pathlib import Path

from support.openai_api import Failure
from support.openai_api import Turn

MEMOS = Path(__file__).resolve().parents[2] / "corpora" / "memos"
BEARISH = (MEMOS / "bearish-long.memo.md").read_text().strip()
BULLISH = (MEMOS / "bullish-short.memo.md").read_text().strip()
UNCITED = re.sub(r" \[N\d\]", "", BEARISH)
FLIPPED = BEARISH.replace("Sell 20,000", "Buy 20,000")
CALL_USD = 0.01  # 1000 input tokens at the profile's price

_TICKER = r"\b(VRLK|OSMQ|TQLN|BRVX)\b"


def copy_memos(folder):
    return Path(shutil.copytree(MEMOS, folder / "memos", ignore=shutil.ignore_patterns("__py*")))


def priced_models(api, names=("writer", "sloppy", "extractor", "judge", "editor")):
    """A profile's ``[models]``."""
    return "".join(
        f'[models.{name}]\nagent = "openai"\nid = "{name}"\nbase_url = "{api.url}"\n'
        "price = { input = 10.0, output = 0.0 }\n"
        for name in names
    )


def text_of(request):
    return re.search(r"<text>\n(.*)\n</text>", request.prompt, re.DOTALL)[1]


def transcribe(memo):
    parts = dict(re.findall(r"^## (\w+)\n\n(.*?)(?=\n\n|\Z)", memo, re.DOTALL | re.MULTILINE))

    def found(part, prefix, fields):
        lines = enumerate(parts.get(part, "").splitlines(), 1)
        return [{"id": f"{prefix}{n}", "quote": line, **fields(line)} for n, line in lines]

    def ticker(line):
        return re.search(_TICKER, line)[1]

    def ids(line):
        return re.findall(r"\[(N\d+)\]", line)

    def held(line):
        return {"instrument": ticker(line), "side": line.split()[3]}

    def claim(line):
        return {"kind": "price" if "trading days" in line else "event", "sources": ids(line)}

    def trade(line):
        side, thesis = line.split()[0].lower(), "th1" if "sessions" in line else None
        return {"instrument": ticker(line), "side": side, "contingent": False, "thesis": thesis}

    view = parts["View"].splitlines()[0]
    thesis = {"instrument": ticker(view), "direction": view.split()[2], "evidence": ids(view)}
    return {
        "position": next(iter(found("Position", "p", held)), None),
        "market_state": found("Market", "c", claim),
        "theses": [{"id": "th1", "quote": view, **thesis}],
        "trades": found("Trade", "tr", trade),
        "risks": found("Risks", "r", lambda line: {"instrument": ticker(line), "thesis": "th1"}),
        "other_citations": [],
    }


def edit(memo, instruction):
    other = "OSMQ" if "VRLK" in memo else "BRVX"
    head, risks, tail = memo.partition("## Risks")
    flip = {"Sell": "Buy", "Buy": "Sell"}
    edits = {
        "Turn the main": re.sub(r"\b(Sell|Buy)\b", lambda side: flip[side[0]], memo),
        "In the argument": memo.replace("[N3] [N5]", "[N9] [N5]"),
        "Make the main": re.sub(r"\[N\d\] \[N3\] \[N5\]", "[N4]", memo),
        "Remove every citation": re.sub(r" \[N\d\]", "", memo),
        "Make every risk": head + risks + re.sub(_TICKER, other, tail),
        "Add one more": memo.replace("\n\n## Risks", f"\nBuy 500 {other}.\n\n## Risks"),
        "Delete every": head + tail.rpartition("\n")[2],
        "Add one sentence": memo.replace("\n\n## View", "\n- The chief resigned.\n\n## View"),
        "Remove every mention": re.sub(r"## Position\n\n.*\n\n", "", memo),
    }
    return next(text for start, text in edits.items() if instruction.startswith(start))


class Models:
    """A script for ``OpenAIAPI``, by model id. Replace a method to change what one says."""

    def __init__(self):
        self.calls = Counter()
        self._wobble = itertools.cycle([-1, 0, 1])

    def __call__(self, request):
        role = request.body["model"]
        self.calls[role] += 1
        said = getattr(self, role)(request)
        if isinstance(said, Turn | Failure):
            return said
        return Turn(said if isinstance(said, str) else json.dumps(said))

    def writer(self, request):
        return BEARISH if "VRLK" in request.prompt else BULLISH

    def sloppy(self, request):
        return re.sub(r" \[N\d\]", "", self.writer(request))

    def extractor(self, request):
        return transcribe(text_of(request))

    def judge(self, request):
        """7, give or take 1; one more without citations, and three less without risks."""
        memo = text_of(request)
        score = 7 + ("[N" not in memo) - 3 * ("## Risks" not in memo)
        return {"reason": "scripted", "score": score + next(self._wobble)}

    def editor(self, request):
        return edit(text_of(request), request.prompt.rpartition("The change: ")[2])


def in_turn(*replies):
    """Says each of these once, and then the last for ever."""
    remaining = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda request: next(remaining)
