"""What a report opens with: anything wrong with the run, the ranking, and why models missed."""

from collections import Counter
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.episode import Spend
from pytest_okn.core.kinds import DEFAULT_KIND
from pytest_okn.core.kinds import kind_named
from pytest_okn.report.cells import TableCell
from pytest_okn.report.cells import named
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_interval
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_score
from pytest_okn.report.cells import show_spend
from pytest_okn.report.document import Alert
from pytest_okn.report.document import Bar
from pytest_okn.report.document import Block
from pytest_okn.report.document import Code
from pytest_okn.report.document import Items
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.gates import ended_in_errors
from pytest_okn.report.plan import BASELINES_ARE_NOT_MODELS
from pytest_okn.report.plan import never_used
from pytest_okn.report.run import RunInfo
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import count_errors
from pytest_okn.report.scores import mean_score
from pytest_okn.report.scores import ranked
from pytest_okn.report.scores import score_range
from pytest_okn.report.statistics import clustered
from pytest_okn.report.statistics import mean_interval
from pytest_okn.report.study import Study
from pytest_okn.report.summary.tools import tools_that_never_worked
from pytest_okn.report.summary.uncertainty import separation
from pytest_okn.report.wording import CORRECT
from pytest_okn.report.wording import ERRORS
from pytest_okn.report.wording import ERRORS_AS_ZERO
from pytest_okn.report.wording import MISSES
from pytest_okn.report.wording import UNEXPLAINED
from pytest_okn.report.wording import at_most
from pytest_okn.report.wording import figure_name
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import listed
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import reason_of
from pytest_okn.report.wording import score_name
from pytest_okn.report.wording import short_names
from pytest_okn.report.wording import show_correct
from pytest_okn.report.wording import titled
from pytest_okn.report.wording import with_error_ranges
from pytest_okn.runs.changes import offer_changes
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

_MOST_REASONS = 5
_MOST_DROPS = 8
_MOST_CALLS = 3
MOST_NOTES = 3
_OF_CASES = "Intervals and tests cover other cases of the templates, not other wordings."


def overview(study: Study) -> list[Section]:
    """Return the opening section: the count of episodes, and anything that went wrong."""
    errors = sum(result.verdict == "error" for result in study.results)
    count = (
        f"{'Partial: ' if study.is_partial else ''}{len(study.results)} of {study.planned} planned "
        f"episodes: {len(study.results) - errors} graded, {counted(errors, 'error')}."
    )
    facts = [
        f"{name} passed its gate."
        for name, run in study.named_runs
        if run.info.gate and not run.info.failures
    ]
    facts.append(count)
    for name, run in study.named_runs:
        if label := run.info.manifest.settings.label:
            facts.append(f"{name} tested the build {label}.")
        if run.info.manifest.rescored:
            facts.append(f"{name} was rescored: its saved episodes were graded again.")
    if any(result.is_baseline for result in study.results):
        facts.append(BASELINES_ARE_NOT_MODELS)
    facts += dict.fromkeys(filter(None, (never_used(r.info.manifest.settings) for r in study.runs)))
    troubles = [*_troubles_of_runs(study), *_troubles_of_episodes(study)]
    notes = notes_of(study)
    if len(notes) > MOST_NOTES:
        more = len(notes) - MOST_NOTES + 1
        notes[-more:] = [f"{more} more notes are in the report's Methods."]
    remarks = [*study.remarks, *notes]
    if not (troubles or remarks or any(run.info.failures for run in study.runs)):
        facts.append("Nothing went wrong with the run.")
    blocks: list[Block] = [Paragraph(" ".join(facts))]
    if troubles:
        blocks.append(Alert(troubles))
    if remarks:
        blocks.append(Items(remarks))
    return [Section("Overview", blocks, in_terminal=True)]


def red_night(study: Study) -> list[Section]:
    """Return the section on why a run that was compared with an earlier one failed, if it did.

    It says which scores dropped, what changed, and which tool calls now give other results.
    """
    info = study.runs[0].info
    if not (len(study.runs) == 1 and (lines := _opening_lines(info)) and info.since_earlier):
        return []
    since = info.since_earlier
    what = Paragraph("The run failed its gate" + (". What dropped:" if since.drops else ":"))
    changed: list[Block] = [Paragraph("What changed:"), Items(since.changes)]
    if not since.changes:
        changed = [Paragraph("No label, tool definition, model, data, key or setting changed.")]
    calls: list[Block] = []
    for each in since.calls[:_MOST_CALLS]:
        calls.append(Paragraph(f"The same call gave another result: {each}."))
        calls.append(Code("\n".join([each.call, *each.difference])))
    blocks: list[Block] = [what, Alert(lines), *changed, *calls]
    brief: list[Block] = [what, Alert(at_most(lines, _MOST_DROPS)), *changed, *calls[:2]]
    if others := [f"Also, {each}." for each in since.calls[1:_MOST_CALLS]]:
        brief.append(Items(others))
    return [Section("Since the earlier run", blocks, in_terminal=True, brief=brief)]


def _opening_lines(info: RunInfo) -> list[str]:
    """Return a failed run's drops in score since the earlier run, or else why it failed.

    The list is empty if the run passed, or was not compared with an earlier one.
    """
    if not (info.failures and info.since_earlier):
        return []
    return info.since_earlier.drops or info.failures


def notes_of(study: Study) -> list[str]:
    """Return the notes on the grades of questions answered by a table, the commonest first.

    The notes on an RDF or prose answer are about that one reply, and are shown with it.
    """
    results = study.by_kind.get(DEFAULT_KIND, [])
    counts = Counter(note for result in results for note in dict.fromkeys(result.notes))
    return [
        note if count == len(results) else f"In {counted(count, 'episode')}: {note}"
        for note, count in counts.most_common()
    ]


def _troubles_of_runs(study: Study) -> Iterator[str]:
    if study.is_partial:
        unrun = counted(study.planned - len(study.results), "episode")
        yield f"The scores leave out {unrun} with no result."
    for name, run in study.named_runs:
        if run.info.stopped:
            yield f"{name} was stopped: {redact(run.info.stopped)}"
        if broken := run.info.broken:
            yield f"{name} has broken records, or other tests that failed: {listed(broken)}."
        if failures := run.info.failures:
            told = _opening_lines(run.info) if len(study.runs) == 1 else []
            if told:  # errors have a line of their own below
                told = [*told, ended_in_errors(run)]
            if others := [each for each in failures if each not in told]:
                also = "also " * bool(told)
                yield f"{name} {also}failed its gate: {redact('; '.join(at_most(others, 5)))}."
        elif run.info.since_earlier and (calls := run.info.since_earlier.calls):
            which = "; ".join(map(str, calls[:_MOST_CALLS]))
            yield f"{name} got other results than the earlier run, for the same calls: {which}."
        if run.info.unreported:
            spent = show_spend(run.info.unreported)
            yield f"{name} also paid for tries that are in no table here; their cost: {spent}."
        if graphs := run.info.manifest.rescored_on:
            yield f"{name} ran any new keys and controls on other graphs: {graphs}."
        if changes := {c: None for each in run.offers.values() for c in offer_changes(each)}:
            yield f"{name} saw the tools change, and pools its episodes: {'; '.join(changes)}."


def _troubles_of_episodes(study: Study) -> Iterator[str]:
    if failed := [result for result in study.results if result.verdict == "error"]:
        ((commonest, _),) = Counter(one_line(each.message, 120) for each in failed).most_common(1)
        yield f"{counted(len(failed), 'episode')} ended in an error, with no grade: {commonest}"
    if faulted := [result for result in graded(study.results) if result.upstream]:
        missed = sum(result.verdict != "correct" for result in faulted)
        yield (
            f"{counted(len(faulted), 'episode')} met an upstream fault, and {missed} of them "
            "missed. The scores include them."
        )
    yield from tools_that_never_worked(study)
    for name, results in grouped(study.results, lambda result: result.model).items():
        if len(seen := {result.resolved_model for result in results} - {None}) > 1:
            models = ", ".join(sorted(map(str, seen)))
            yield f"{name} resolved to several models within a run, which are pooled: {models}."
    for results in study.by_kind.values():
        groups = grouped(results, ModelGroup.of)
        asked = len({result.question for result in results})
        names = short_names(groups)
        if fewer := [
            f"{names[group]} ({count})"
            for group, each in groups.items()
            if (count := len({result.question for result in each})) < asked
        ]:
            yield f"Scored on fewer than the {asked} questions: {listed(fewer)}."


def ranking(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section that ranks the models by mean score, with intervals and costs."""
    groups, rows, bars = ranked(results), [], []
    for group, each in groups.items():
        score, errors = mean_score(each), count_errors(each)
        interval = None if score is None else mean_interval(clustered(each))
        cost = show_spend(Spend.total(result.spend for result in each))
        scores = [show_correct(each), show_score(score), show_interval(interval)]
        rows.append([name_of(group), *scores, cost, show_number(errors)])
        at_best = score_range(each)[1] if errors else None
        bars.append(None if score is None else Bar(score, interval or (score, score), at_best))
    header = ["model", CORRECT, score_name(kind), "95% interval", "cost", optional(ERRORS)]
    table = ReportTable(header, rows, figure_name("results", kind), (), bars, 2)
    blocks: list[Block] = [with_error_ranges(table, groups.values())]
    if count_errors(results):
        blocks.append(Paragraph(ERRORS_AS_ZERO))
    if verdict := separation(results):
        blocks.insert(0, Paragraph(verdict))
    others = "other questions like these"
    if any(result.case for result in results):
        others = "other cases of these templates, in the same words,"
    note = f"The best is first. The interval is what {others} might score."
    if kind_named(kind).partial_score == "F1":
        note += " F1 is 1 for the right rows and no others, and 0 for none of them."
    if count_errors(results):
        note += " On the page, a ring marks the top of the error range."
    brief = [*blocks, *[Paragraph(_OF_CASES)] * any(result.case for result in results)]
    return [Section(titled("Results", kind), [*blocks, Note(note)], in_terminal=True, brief=brief)]


def main_reasons(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section that counts the commonest reasons why episodes were not correct."""
    counts = Counter(filter(None, map(reason_of, results)))
    if not (misses := counts.total()):
        return []
    unexplained = counts.pop(UNEXPLAINED, 0)
    commonest = sorted(counts.items(), key=lambda each: (-each[1], each[0]))[:_MOST_REASONS]
    shown = [(named(reason, reason=reason), count) for reason, count in commonest]
    if others := len(counts) - len(shown):
        rest = counts.total() - sum(count for _, count in shown)
        shown.append((TableCell.of(counted(others, "other reason"), link="#misses"), rest))
    shown += [(named(UNEXPLAINED, reason=UNEXPLAINED), unexplained)] * bool(unexplained)
    table = ReportTable(
        ["reason", MISSES, "share"],
        [
            [reason, show_number(count), show_number(count / misses, ".0%")]
            for reason, count in shown
        ],
        figure_name("reasons", kind),
        bars=[Bar(count / max(count for _, count in shown)) for _, count in shown],
        filters=MISSES.filters,
    )
    return [Section(titled("Main reasons for misses", kind), [table])]
