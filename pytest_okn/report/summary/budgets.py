"""Capability under a budget: how many answers were both correct and affordable."""

import bisect
import itertools
import math
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
from decimal import ROUND_CEILING
from decimal import Context
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING
from typing import NamedTuple

from pytest_okn.report import style
from pytest_okn.report.cells import TableCell
from pytest_okn.report.cells import show_fraction
from pytest_okn.report.document import Block
from pytest_okn.report.document import Curve
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import Readout
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import count_errors
from pytest_okn.report.scores import ranked
from pytest_okn.report.wording import figure_name
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import listed
from pytest_okn.report.wording import short_names
from pytest_okn.report.wording import titled
from pytest_okn.runs.result import Result
from pytest_okn.util.text import counted

if TYPE_CHECKING:
    import matplotlib.figure

_QUANTILES = (0.2, 0.45, 0.7, 0.9)
_MOST_LEADS = 24


class Currency(NamedTuple):
    """Something that an attempt spends, server time or dollars, and how to read and print it."""

    name: str
    slug: str
    unit: str
    template: str
    decimals: int  # at least
    spent: Callable[[Result], float | None]  # None unless all of it is known

    def show(self, amount: float, digits: int = 6) -> str:
        """Format an amount, rounded up so that whatever fits within it fits the amount shown."""
        whole, _, fraction = f"{_rounded_up(amount, digits):.9f}".rstrip("0").partition(".")
        return self.template.format(f"{whole}.{fraction.ljust(self.decimals, '0')}".rstrip("."))


def _server_s(result: Result) -> float | None:
    return result.server_s if result.time_complete else None


def _usd(result: Result) -> float | None:
    return result.last_try.usd if result.last_try.complete else None


SERVER = Currency("server time", "server", "server seconds", "{} s", 0, _server_s)
DOLLARS = Currency("dollars", "usd", "dollars", "${}", 2, _usd)


def _within(curve: Curve, budget: float) -> int:
    return bisect.bisect_right(curve.spends, budget)


def budgets(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section on how many attempts were correct within budgets of time and money."""
    groups = {group: each for group, each in ranked(results).items() if graded(each)}
    correct = (result for result in results if result.verdict == "correct")
    if not any(SERVER.spent(result) or DOLLARS.spent(result) for result in correct):
        return []  # nothing is known that a budget would change
    blocks: list[Block] = [
        Paragraph(
            "These budgets were drawn after the fact: an attempt counts if it was correct and "
            "happened to spend no more. An agent that is told its budget may do better."
            + " An error counts as an attempt that was not correct."
            * bool(count_errors(results))
        )
    ]
    if any(result.budget_server_s or result.budget_usd for result in results):
        blocks.append(
            Paragraph(
                "A model with a budget in brackets is a condition of its own: it ran under that "
                "live budget, which it was told and which was enforced."
            )
        )
    for currency in (SERVER, DOLLARS):
        blocks += _in_currency(kind, groups, currency)
    return [Section(titled("Capability under a budget", kind), blocks)]


def _in_currency(
    kind: str, groups: dict[ModelGroup, list[Result]], currency: Currency
) -> Iterator[Block]:
    names = short_names(groups)
    known = {
        g: each for g, each in groups.items() if any(currency.spent(r) is not None for r in each)
    }
    if known and len(known) < len(groups):
        others = listed([names[group] for group in groups if group not in known])
        yield Paragraph(f"The spend in {currency.name} is unknown, so left out, for {others}.")
        groups = known
    correct = {g: [r for r in each if r.verdict == "correct"] for g, each in groups.items()}
    if unknown := [r for each in correct.values() for r in each if currency.spent(r) is None]:
        yield Paragraph(
            f"There is no table for {currency.name}: the spend is unknown or incomplete for "
            f"{counted(len(unknown), 'correct episode')}, such as {unknown[0].id}, and a part "
            "would pass for the whole."
        )
        return
    curves = [
        Curve(names[group], sorted(currency.spent(r) or 0.0 for r in correct[group]), len(each))
        for group, each in groups.items()
    ]
    spends = sorted(spend for curve in curves for spend in curve.spends if spend > 0)
    if not spends:
        yield Paragraph(f"There is no table for {currency.name}: no correct attempt spent any.")
        return
    limits = _four_budgets(spends)

    def within(curve: Curve, limit: float) -> TableCell:
        cell = show_fraction(_within(curve, limit), curve.attempts)
        amount = {currency.unit: limit} if limit < math.inf else {}
        return TableCell.of(cell, values={**cell.values, **amount})

    rows = [
        [curve.name, *(within(curve, each) for each in (*limits, math.inf))] for curve in curves
    ]
    yield Paragraph(f"Correct attempts within a budget of {currency.name} per attempt:")
    name = figure_name(f"budget-{currency.slug}", kind)
    # The budgets follow from the data, so the CSV numbers them, and has each amount in a column.
    headings = (
        TableCell.of(f"≤ {currency.show(limit)}", values={"": f"budget {number}"})
        for number, limit in enumerate(limits, 1)
    )
    yield ReportTable(["model", *headings, "no limit"], rows, name)
    yield Figure(
        name,
        f"Attempts that were correct within each budget of {currency.name}. A line steps up at "
        "each correct attempt.",
        partial(_draw, curves, currency),
        (7.0, max(3.0, 0.18 * len(curves) + 0.5)),
    )
    yield Readout(name, currency.unit, limits[2], curves)
    if len(curves) > 1:
        yield from _lead_table(leads(curves), currency, f"{name}-lead")


def leads(curves: Sequence[Curve]) -> list[tuple[float, list[str]]]:
    """Return each budget at which the lead changes, with the models that lead from there on.

    The leaders are those with the highest share of attempts correct within the budget.
    """
    changes: list[tuple[float, list[str]]] = []
    for budget in sorted({spend for curve in curves for spend in curve.spends}):
        shares = [Fraction(_within(curve, budget), curve.attempts) for curve in curves]
        best = max(shares)
        ahead = [curve.name for curve, share in zip(curves, shares, strict=True) if share == best]
        if not changes or changes[-1][1] != ahead:
            changes.append((budget, ahead))
    return changes


def _lead_table(
    changes: Sequence[tuple[float, list[str]]], currency: Currency, name: str
) -> Iterator[Block]:
    shown = changes[-_MOST_LEADS:]
    digits = next(
        (n for n in range(3, 7) if len({currency.show(at, n) for at, _ in shown}) == len(shown)), 7
    )
    rows = [
        [
            TableCell.of(currency.show(budget, digits), values={currency.unit: budget}),
            names[0] if len(names) == 1 else f"{', '.join(names)} (tied)",
        ]
        for budget, names in shown
    ]
    yield ReportTable(["from a budget of", "in the lead"], rows, name)
    yield Note("The lead is the highest share in this run. It is not tested, and may be chance.")
    if len(changes) > len(shown):
        yield Note(
            f"Below that, the lead changes {counted(len(changes) - len(shown), 'more time')}."
        )


def _four_budgets(spends: Sequence[float]) -> list[float]:
    """Return four round budgets that spread over the sorted ``spends`` of correct attempts."""
    marks = [spends[int(quantile * len(spends))] for quantile in _QUANTILES]
    choices = [sorted({_rounded_up(mark, digits) for mark in marks}) for digits in (1, 2, 3)]
    limits = max(choices, key=len)
    while len(limits) < len(_QUANTILES):
        limits.insert(0, limits[0] / 2)
    return limits


def _rounded_up(amount: float, digits: int) -> float:
    return float(Context(digits, ROUND_CEILING).create_decimal(f"{amount:.12g}"))


def _draw(curves: Sequence[Curve], currency: Currency, figure: "matplotlib.figure.Figure") -> None:
    spends = [spend for curve in curves for spend in curve.spends if spend > 0]
    left, right = min(spends) / 1.5, max(spends) * 1.5
    axes = figure.subplots()
    lines = []
    for number, curve in enumerate(curves):
        xs = [left, *(max(spend, left) for spend in curve.spends), right]
        ys = [100 * n / curve.attempts for n in (*range(len(xs) - 1), len(curve.spends))]
        look = style.series(number)._asdict()
        lines += axes.step(xs, ys, where="post", markevery=[-1], clip_on=False, **look)
    axes.set(xscale="log", xlim=(left, right), ylim=(0, 100), ylabel="attempts correct (%)")
    axes.set_xlabel(f"{currency.name} allowed per attempt (log scale)")
    ticks = _ticks(left, right)
    axes.set_xticks(ticks, [currency.show(tick) for tick in ticks])
    axes.minorticks_off()
    axes.grid()
    names = [f"{style.label(c.name, 40)}: {len(c.spends)}/{c.attempts}" for c in curves]
    figure.legend(lines, names, loc="outside right upper", handlelength=3)


def _ticks(left: float, right: float) -> list[float]:
    powers = range(math.floor(math.log10(left)), math.ceil(math.log10(right)) + 1)
    steps = (1, 1.5, 2, 3, 5, 7) if right / left < 10 else (1, 2, 5) if right / left < 500 else (1,)
    ticks = (step * 10.0**power for power, step in itertools.product(powers, steps))
    return [tick for tick in ticks if left <= tick <= right]
