"""Why answers were wrong: the controls that they matched, and the columns of those that did not."""

from collections import Counter
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.text import one_line
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import Section
from pytest_okn.report.document import Table
from pytest_okn.report.scores import Group
from pytest_okn.report.scores import grouped
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import reason
from pytest_okn.runs.result import Result

_MOST_PLACES = 6


def causes(kind: str, results: Sequence[Result]) -> list[Section]:
    if kind != "rows":
        return []
    misses = [result for result in results if result.verdict not in ("correct", "error")]
    named = [result for result in misses if result.cause]
    sections = []
    if misses:
        count = Paragraph(f"{len(named)} of {len(misses)} misses have a named cause.")
        blocks: list[Block] = [count, _by_model(results)] if named else [count]
        sections.append(Section("Causes", blocks, in_terminal=True))
    details = [*_by_record(named), *_never_matched(results), *_unnamed(misses)]
    return [*sections, Section("Misses in detail", details)] if details else sections


def _by_model(results: Sequence[Result]) -> Table:
    rows = []
    for group, attempts in grouped(results, Group.of).items():
        counts = Counter((each.cause.id, each.cause.name) for each in attempts if each.cause)
        rows += [[name_of(group), *cause, str(n)] for cause, n in sorted(counts.items())]
    return Table(["model", "control", "cause", "misses"], rows)


def _by_record(named: Sequence[Result]) -> Iterator[Block]:
    counts = Counter(
        (
            _name(result),
            name_of(Group.of(result)),
            "; also ".join(f"{c.id}: {c.name}" for c in (result.cause, *result.also_matches) if c),
        )
        for result in named
    )
    if counts:
        yield Paragraph("Misses that reproduce a control's table, row for row:")
        rows = [[*names, str(n)] for names, n in counts.items()]
        yield from capped(Table(["record", "model", "cause", "misses"], rows), "QUESTIONS.md")


def _never_matched(results: Sequence[Result]) -> Iterator[Block]:
    tested: dict[tuple[str, str], dict[tuple[str, str], list[Result]]] = defaultdict(dict)
    matched = set()
    for result in results:
        answered = getattr(result, "rows_returned", None) is not None
        if not answered or result.verdict not in ("correct", "wrong", "upstream"):
            continue
        place = (result.corpus, result.tier or result.record)
        for control in getattr(result, "controls_tested", []):
            tested[control["id"], control["name"]].setdefault(place, []).append(result)
        matched |= {(c.id, c.name, place) for c in (result.cause, *result.also_matches) if c}
    rows = []
    for control, places in sorted(tested.items()):
        if idle := [place for place in places if (*control, place) not in matched]:
            answers = [result for place in idle for result in places[place]]
            wrong = sum(result.verdict != "correct" for result in answers)
            names = [name for _, name in idle[:_MOST_PLACES]]
            more = [f"{len(idle) - _MOST_PLACES} more"] * (len(idle) > _MOST_PLACES)
            rows.append([*control, ", ".join(names + more), str(len(answers)), str(wrong)])
    if rows:
        yield Paragraph("Controls that were tested and never matched:")
        header = ["control", "mistake", "never matched in", "answers", "of them wrong"]
        yield from capped(Table(header, rows), "controls_tested in report.json")
        yield Note("An equivalence control reproduces the key, so it is never a cause.")


def _unnamed(misses: Sequence[Result]) -> Iterator[Block]:
    counts = Counter(
        (_name(result), name_of(Group.of(result)), result.verdict, one_line(reason(result)))
        for result in misses
        if not result.cause
    )
    if counts:
        yield Paragraph("Misses with no named cause:")
        rows = [[*names, str(n)] for names, n in counts.most_common()]
        header = ["record", "model", "verdict", "diagnostic", "misses"]
        yield from capped(Table(header, rows), "QUESTIONS.md")


def _name(result: Result) -> str:
    return f"{result.record}[{result.case}]" if result.case else result.record
