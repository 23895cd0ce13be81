"""Where the time went, and what it cost."""

from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.episode import FREE
from pytest_okn.core.episode import Spend
from pytest_okn.report.cells import NOTHING
from pytest_okn.report.cells import TableCell
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_seconds
from pytest_okn.report.cells import show_spend
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import ranked
from pytest_okn.report.study import Study
from pytest_okn.report.wording import count_correct
from pytest_okn.report.wording import full_name_of
from pytest_okn.report.wording import graded
from pytest_okn.runs.result import Result

_HEADER = ("model", "wall time", "in server", "in model", "cost", "per attempt", "per correct")

_REVIEWERS = ("extractor", "judge")


def time_and_cost(study: Study) -> list[Section]:
    """Return the section with each model's wall time, server time, model time and cost."""
    groups = {g: each for results in study.by_kind.values() for g, each in ranked(results).items()}
    if not groups:
        return []
    rows = [[full_name_of(group), *_times(each), *_costs(each)] for group, each in groups.items()]
    blocks: list[Block] = [ReportTable(_HEADER, rows), *_review(groups)]
    amounts = [cell.values for row in rows for cell in row[1:]]
    caveats: list[Block] = []
    if any(each["is a lower bound"] for each in amounts):
        caveats.append(
            Paragraph("≥ marks a sum with an unknown part, such as an episode that was killed.")
        )
    caveats += _guesses(groups)
    blocks += caveats
    if waited_s := sum(result.waited_s for result in graded(study.results)):
        blocks.append(
            Paragraph(
                f"Wall time includes {show_seconds(waited_s)} of waiting on rate limits and failed "
                "requests, which counts neither as model time nor against a deadline."
            )
        )
    if any(result.wall_s is None for result in graded(study.results)):
        blocks.append(Note("Times are unknown for a reply that was made elsewhere."))
    if (workers := max(run.info.workers for run in study.runs)) > 1:
        blocks.append(
            Paragraph(
                f"Times were taken under concurrency: {workers} workers competed for the server."
            )
        )
    blocks.append(
        Note(
            "Times are totals over graded attempts; model time is wall time less server time. Cost "
            "includes errors and failed tries, and is divided by graded attempts or correct ones."
        )
    )
    total = _total(study.results, workers)
    brief = [Paragraph(total), *caveats]
    return [Section("Time and cost", blocks, in_terminal=bool(total), brief=brief)]


def _total(results: Sequence[Result], workers: int) -> str:
    """Return a sentence with the whole run's cost and time, or "" if neither is known."""
    cost, wall = show_spend(Spend.total(each.total_spend for each in results)), _times(results)[0]
    facts = []
    if cost.values["dollars"] is not None:
        reviews = [spend for each in results for spend in each.review_spend.values()]
        of_it = f" ({show_spend(Spend.total(reviews))} of it to review the replies)"
        facts.append(f"cost {cost}{of_it * bool(reviews)}")
    if wall.values["seconds"]:
        waited_s = sum(result.waited_s for result in graded(results))
        waiting = f" ({show_seconds(waited_s)} of it waiting on rate limits and failed requests)"
        at_once = f", on {workers} workers running concurrently"
        facts.append(f"took {wall}{waiting * bool(waited_s)}{at_once * (workers > 1)}")
    return f"In all, the episodes {' and '.join(facts)}." if facts else ""


def _times(results: Sequence[Result]) -> list[TableCell]:
    if not (timed := graded(results)):
        return [show_seconds(None).worded(NOTHING)] * 3
    times = [(r.wall_s, r.server_s or 0.0, r.waited_s) for r in timed if r.wall_s is not None]
    if not times:
        return [show_seconds(None)] * 3
    complete = len(times) == len(timed) and all(result.time_complete for result in timed)
    totals = (
        sum(wall for wall, _, _ in times),
        sum(server for _, server, _ in times),
        sum(max(0.0, wall - server - waited) for wall, server, waited in times),
    )
    return [show_seconds(total, complete) for total in totals]


def _costs(results: Sequence[Result]) -> list[TableCell]:
    total = Spend.total(result.spend for result in results)

    def divided(count: int) -> TableCell:
        if not count:
            return show_spend(Spend()).worded(NOTHING)
        return show_spend(Spend(usd=total.usd and total.usd / count, complete=total.complete))

    return [show_spend(total), divided(len(graded(results))), divided(count_correct(results))]


def _guesses(groups: dict[ModelGroup, list[Result]]) -> Iterator[Block]:
    for group, results in groups.items():
        if guesses := {rates.guess for each in results for rates in each.prices if rates.guess}:
            yield Paragraph(
                f"The cost of {group} rests on a guess, so it may be too high or too low: "
                f"{'; '.join(sorted(guesses))}. Give the model a full `price` in the profile."
            )


def _review(groups: dict[ModelGroup, list[Result]]) -> Iterator[Block]:
    reviewed = {g: each for g, each in groups.items() if any(r.review_spend for r in each)}
    if reviewed:
        rows = [
            [full_name_of(group), *(_spent_on(role, results) for role in _REVIEWERS)]
            for group, results in reviewed.items()
        ]
        yield Paragraph("Spent on reviewing the replies, and not in the costs above:")
        yield ReportTable(["model", *map(optional, _REVIEWERS)], rows)


def _spent_on(role: str, results: Sequence[Result]) -> str:
    return show_spend(Spend.total(result.review_spend.get(role, FREE) for result in results))
