"""The headline: how often each model was right."""

from collections import Counter
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from statistics import fmean
from statistics import multimode
from typing import get_args

from pytest_okn.core.grade import Verdict
from pytest_okn.records.record import Arm
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import Section
from pytest_okn.report.document import Table
from pytest_okn.report.scores import Group
from pytest_okn.report.scores import grouped
from pytest_okn.report.scores import mean_score
from pytest_okn.report.statistics import clustered
from pytest_okn.report.statistics import mean_interval
from pytest_okn.report.statistics import pass_all_k
from pytest_okn.report.statistics import pass_at_k
from pytest_okn.report.wording import NOTHING
from pytest_okn.report.wording import count_correct
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import score_name
from pytest_okn.report.wording import show_correct
from pytest_okn.report.wording import show_interval
from pytest_okn.report.wording import show_score
from pytest_okn.report.wording import titled
from pytest_okn.runs.result import Result

Groups = Mapping[Group, Sequence[Result]]

_EXPANDERS = ("agent", "server", "none")


def headline(kind: str, results: Sequence[Result]) -> list[Section]:
    groups = grouped(results, Group.of)
    blocks: list[Block] = [
        _scores(kind, groups),
        Note(
            "Means go over a question's attempts first, then over questions. Timeouts and missing "
            "answers score 0. Errors have no grade, and are counted apart."
        ),
    ]
    if faulted := sum(bool(result.upstream) for result in graded(results)):
        blocks += [
            Paragraph(
                f"The table above includes {faulted} graded episode{'s' * (faulted > 1)} that met "
                "an upstream fault. Without those, right or wrong:"
            ),
            _scores(kind, _unfaulted(groups)),
        ]
    return [Section(titled("Results", kind), blocks, in_terminal=True)]


def breakdown(kind: str, results: Sequence[Result]) -> list[Section]:
    groups = grouped(results, Group.of)
    blocks = [_verdicts(groups), *_by_corpus(kind, groups), *_pass_rates(groups)]
    return [Section(titled("Verdicts and reliability", kind), blocks)]


def who_expanded(kind: str, results: Sequence[Result]) -> list[Section]:
    on_arm = (each for each in results if each.arm == "expand" and each.verdict == "correct")
    rows = []
    for group, correct in grouped(on_arm, Group.of).items():
        counts = Counter[str](result.expansion for result in correct)
        rows.append([name_of(group), str(len(correct)), *(str(counts[by]) for by in _EXPANDERS)])
    if not rows:
        return []
    blocks: list[Block] = [
        Table(["model", "correct on expand", *_EXPANDERS], rows),
        Note(
            "Only answers under agent show that the model used the hierarchy itself. Under server, "
            "the server expanded the term unasked. Under none, the trace shows no expansion."
        ),
    ]
    return [Section(titled("Who expanded the term", kind), blocks, in_terminal=True)]


def _unfaulted(groups: Groups) -> Groups:
    return {group: [r for r in results if not r.upstream] for group, results in groups.items()}


def _scores(kind: str, groups: Groups) -> Table:
    present = {result.arm for results in groups.values() for result in results}
    arms = [arm for arm in get_args(Arm) if arm in present]
    header = ["model", "correct", score_name(kind), "95% interval"]
    header += [name for arm in arms for name in (arm, score_name(kind).removeprefix("mean "))]
    rows = []
    for group, results in groups.items():
        row = [name_of(group), *_score(results), show_interval(mean_interval(clustered(results)))]
        for arm in arms:
            row += _score([result for result in results if result.arm == arm])
        rows.append([*row, str(len(results) - len(graded(results)))])
    return Table([*header, "errors"], rows)


def _score(results: Sequence[Result]) -> list[str]:
    return [show_correct(results), show_score(mean_score(results))]


def _verdicts(groups: Groups) -> Table:
    verdicts = get_args(Verdict)
    rows = []
    for group, results in groups.items():
        counts = Counter(result.verdict for result in results)
        rows.append([name_of(group), *(str(counts[verdict]) for verdict in verdicts)])
    return Table(["model", *(verdict.replace("_", " ") for verdict in verdicts)], rows)


def _by_corpus(kind: str, groups: Groups) -> Iterator[Block]:
    rows = [
        [corpus, name_of(group), *_score(part)]
        for group, results in groups.items()
        for corpus, part in grouped(results, lambda result: result.corpus).items()
    ]
    if len({row[0] for row in rows}) > 1:
        yield Table(
            ["corpus", "model", "correct", score_name(kind)], sorted(rows, key=lambda r: r[0])
        )


def _pass_rates(groups: Groups) -> Iterator[Block]:
    """For each k that is some model's usual number of attempts."""
    tallies = {group: _tallies(results) for group, results in groups.items()}
    usual = {max(multimode(n for n, _ in each)) for each in tallies.values() if each}
    if not (ks := sorted(usual - {1})):
        yield Note("pass@k and pass^k need more than one attempt: use --okn-repeat.")
        return
    header = ["model", "pass@1", *(f"pass{sign}{k}" for k in ks for sign in "@^")]

    def table(shown: Groups) -> Table:
        rows = []
        for group, results in shown.items():
            kept, asked = _tallies(results), len(tallies[group])
            rates = [_rates(kept, k, asked) for k in (1, *ks)]
            rows.append(
                [name_of(group), rates[0][0], *(cell for pair in rates[1:] for cell in pair)]
            )
        return Table(header, rows)

    yield table(groups)
    yield Note(
        "pass@k is the chance that at least one of k attempts at a question is correct, and pass^k "
        "that all are. A question with fewer than k graded attempts is left out; brackets then "
        "say how many remain."
    )
    if any(result.upstream for results in groups.values() for result in graded(results)):
        yield Paragraph("Without the episodes that met an upstream fault:")
        yield table(_unfaulted(groups))


def _tallies(results: Sequence[Result]) -> list[tuple[int, int]]:
    """Each question's graded attempts, and its correct ones."""
    questions = grouped(graded(results), lambda result: result.question).values()
    return [(len(attempts), count_correct(attempts)) for attempts in questions]


def _rates(tallies: Sequence[tuple[int, int]], k: int, asked: int) -> list[str]:
    if not (enough := [(n, correct) for n, correct in tallies if n >= k]):
        return [NOTHING, NOTHING]
    remain = f" ({len(enough)} of {asked})" if len(enough) < asked else ""
    return [
        show_score(fmean(estimate(n, correct, k) for n, correct in enough)) + remain
        for estimate in (pass_at_k, pass_all_k)
    ]
