"""A prose reply on the page: which checks held, its text, and the objects extracted from it."""

from collections.abc import Iterator
from pathlib import Path

from pytest_okn.core.episode import Episode
from pytest_okn.kinds.prose.grade import ProseResult
from pytest_okn.kinds.prose.question import prose_of
from pytest_okn.kinds.prose.record import JsonObject
from pytest_okn.kinds.prose.review import ReviewedEpisode
from pytest_okn.kinds.prose.review import review_of
from pytest_okn.records.record import KeyText
from pytest_okn.report.page.views import CHECKED
from pytest_okn.report.page.views import Caps
from pytest_okn.report.page.views import Shown
from pytest_okn.report.page.views import View
from pytest_okn.report.page.views import checks
from pytest_okn.report.page.views import folded_text
from pytest_okn.report.page.views import full_text
from pytest_okn.report.page.views import rows
from pytest_okn.report.page.views import tables


class ExtractedObjects:
    """Shows on the page a reply, its checks, and each extraction of it as tables."""

    episode_type: type[Episode] = ReviewedEpisode

    def __init__(self, caps: Caps) -> None:
        self._caps = caps

    def view(
        self, result: ProseResult, episode: Episode | None, key: KeyText | None, folder: Path
    ) -> Shown:
        extractions = review_of(episode).extractions if episode else []
        parts = []
        if result.verdict in CHECKED and result.fired:
            held = [(name, name not in result.failed_checks, "") for name in result.checks]
            # An earlier release named only the checks that fired.
            parts.append(checks(held or [("The record's checks", not result.violations, "")]))
        if episode and (prose := prose_of(episode)):
            parts.append(full_text("The answer", prose, "prose", self._caps.words))
        if key and key.reference:
            parts.append(folded_text("The record's own answer", key.reference, "prose"))
        for number, objects in enumerate(extractions):
            first = extractions.index(objects)
            title = "Extracted objects" + f", reading {number + 1}" * (len(extractions) > 1)
            if first < number:
                parts.append(tables(title, f"The same as reading {first + 1}.", []))
                continue
            fired = ", ".join(result.fired[number]) if number < len(result.fired) else ""
            note = f"Checks that fired on these: {fired}." if fired else ""
            parts.append(tables(title, note, list(self._tables(objects))))
        reasons = [(each.check, f"[{each.object}] {each.message}") for each in result.violations]
        return Shown(reasons if result.verdict in ("wrong", "upstream") else (), parts)

    def _tables(self, objects: JsonObject) -> Iterator[View]:
        """Yield a table for each list of objects, and one for all the other fields."""
        others = []
        for name, value in objects.items():
            items = value if isinstance(value, list) else [value]
            found = [item for item in items if isinstance(item, dict)]
            if found and len(found) == len(items):
                columns = list(dict.fromkeys(field for item in found for field in item))
                cells = [[item.get(field) for field in columns] for item in found]
                yield rows(name, columns, cells, self._caps.rows)
            else:
                others.append([name, value])
        if others:
            yield rows("other fields", ["field", "value"], others, self._caps.rows)
