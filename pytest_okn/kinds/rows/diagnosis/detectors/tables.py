"""Detectors that compare the two tables, with no graph."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from pytest_okn.core.grade import show_f1
from pytest_okn.core.table import INTEGER_TYPES
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Cell
from pytest_okn.core.table import Table
from pytest_okn.core.table import parse_term
from pytest_okn.graph.forms import Forms
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.decimals import FRACTION
from pytest_okn.kinds.rows.compare.decimals import rounded_table
from pytest_okn.kinds.rows.compare.decimals import rounded_text
from pytest_okn.kinds.rows.compare.display import show_cell
from pytest_okn.kinds.rows.compare.display import show_names
from pytest_okn.kinds.rows.compare.display import show_rows
from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.claims import is_yes_or_no
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.query.nodes import Column
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import roundings
from pytest_okn.util.text import counted

_MOST_PLACES = 4
_MOSTLY_RIGHT = 0.5  # the F1 from which the form of a wrong answer is worth a remark


def other_form(miss: Miss) -> Iterator[Claim]:
    """Diagnose extra columns, labels for IRIs, repeated rows, or other rows of a tie at a LIMIT.

    Example: the key has the IRI of each town, and the answer has its label and its population.
    """
    fit, answer = miss.fit, miss.answer
    if fit.f1 < _MOSTLY_RIGHT or not (miss.handed_in and answer.rows):
        return
    proof = Proof.TABLES if fit.f1 == 1 else Proof.REMARK
    if fit.extra_columns:
        evidence = f"it also gives {show_names(fit.extra_columns)}"
        if fit.hedge:
            evidence += f", and is no one answer: {fit.hedge}"
        elif fit.f1 == 1:
            evidence += ", which the key does not have; the rest is right"
        else:
            evidence += f"; the rest would score {show_f1(fit.f1)}"
        yield Claim("extra-columns", proof, evidence)
    if fit.is_whole_tie:
        yield Claim("other-tie", proof, "it gives more of a tie than the key's LIMIT keeps")
    elif fit.tied:
        rows = show_rows(Table(miss.graded.table.columns, list(fit.tied)).as_answer().rows)
        yield Claim(
            "other-tie", proof, f"the key's LIMIT cuts a tie; it has the other side: {rows}"
        )
    if fit.stand_ins:
        given, meant = map(show_cell, fit.stand_ins[0])
        evidence = f"it gives {given} where the key has {meant}"
        wary = replace(miss.graded, is_ordered=False)
        if fit.f1 == 1 and not fit.hedge and wary.lenient(answer).f1 < 1:
            evidence += "; some of the labels name more than one thing"
        yield Claim("label-for-iri", proof, evidence)
    counts = Counter(map(tuple, answer.rows))
    if fit.repeats > 0 and (repeats := len(answer.rows) - len(counts)):
        row, times = counts.most_common(1)[0]
        evidence = f"{repeats} of its {len(answer.rows)} rows are repeats"
        yield Claim("duplicates", proof, f"{evidence}: {show_rows([row])} comes {times} times")
    elif fit.repeats < 0 and fit.f1 == 1:
        lost = counted(-fit.repeats, "row")
        yield Claim("duplicates", proof, f"it leaves out {lost} that the key has more than once")


def wrong_order(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the rows are right, but not in the order that the record asks for.

    Example: the key ranks the books from the dearest, and the answer from the cheapest.
    """
    if miss.graded.is_ordered and miss.fit.f1 == 1:
        right = miss.fit.comparison.matched
        in_order = replace(miss.expected, is_ordered=True).lenient(miss.answer).comparison.matched
        if in_order < right:
            rows = f"{right - in_order} of its {right} right rows"
            evidence = f"the order is asked for, and {rows} would have to move"
            yield Claim("ranking", Proof.TABLES, evidence)


def other_shape(miss: Miss) -> Iterator[Claim]:
    """Diagnose an answer of the wrong shape, such as a count or a yes or no in place of a list.

    Example: the key lists seven books, and the answer is 7. Right rows that lack a column, or that
    keep more of a tie than the key's LIMIT, are diagnosed here too.
    """
    key, answer = miss.key_rows, miss.answer
    if miss.fit.f1 == 1:
        return
    if is_yes_or_no(answer) and not miss.graded.is_yes_or_no:
        names = ", ".join(f"?{name}" for name in key.columns)
        name, evidence = "missing-columns", f"it answers yes or no, where the key lists {names}"
    elif len(key.rows) > 2 and _lone_number(answer) == len(key.rows):
        name, evidence = "counting", f"it gives the number of the key's rows, {len(key.rows)}"
    elif len(answer.rows) > 2 and _lone_number(key) == len(answer.rows):
        name, evidence = "counting", f"it lists {len(answer.rows)} rows; the key gives their number"
    elif _has_whole_tie(miss):
        name, evidence = "other-tie", "it gives more of a tie than the key's LIMIT keeps"
    elif len(answer.columns) < len(key.columns) and miss.wrong_columns:
        names = ", ".join(map(str, miss.wrong_columns))
        name, evidence = "missing-columns", f"its rows are right, but lack the key's {names}"
    else:
        return
    yield Claim(name, Proof.TABLES, evidence)


def other_rounding(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the figures differ only because one side rounds them.

    Example: the key has 311.67, and the query has ``ROUND(AVG(?pages))`` and gives 312.
    """
    key, answer = miss.graded.table, miss.answer
    cells = texts_of(cell for row in miss.key_rows.rows[:50] + answer.rows[:50] for cell in row)
    if miss.fit.f1 == 1 or not (any(map(FRACTION.fullmatch, cells)) and is_telling(answer)):
        return
    answer_may_round = not miss.source or _rounds(miss.source.query or "")
    for places in reversed(range(_MOST_PLACES)):
        to_places = f"to {counted(places, 'decimal place')}" if places else "to whole numbers"
        rounded_key = answer_may_round and replace(miss.expected, table=rounded_table(key, places))
        if rounded_key and rounded_key.lenient(answer).f1 == 1:
            yield Claim("counting", Proof.TABLES, f"its figures are the key's, rounded {to_places}")
            return
        if _rounds(miss.key_query):
            given: list[list[Cell]] = [
                [rounded_text(text, places) for text in texts_of(row)] for row in answer.rows
            ]
            rounded = Answer.model_construct(columns=answer.columns, rows=given)
            if miss.expected.lenient(rounded).f1 == 1:
                evidence = f"rounded {to_places}, as the key's are, its figures are right"
                yield Claim("counting", Proof.TABLES, evidence)
                return


def rows_for_boolean(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the answer is a table, where the key is a yes or no.

    Example: the key is ``ASK { ?who :livesIn :bath }``, and the answer lists who lives there.
    """
    if miss.graded.is_yes_or_no and miss.answer.columns and not is_yes_or_no(miss.answer):
        rows, right = counted(len(miss.answer.rows), "row"), miss.key_rows.rows[0][0]
        yield Claim("rows-for-boolean", Proof.REMARK, f"it gives {rows}; the answer is {right}")


def unbound_column(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if a column which the answer needs is empty in every row.

    Example: ``SELECT ?tel { ?who :phone ?phone }``.
    """
    query = miss.query and miss.query.query
    for name in miss.needed_but_empty:
        evidence = f"?{show_cell(name.name)} is empty in every row"
        if query and Column(name) in query.columns and name not in query.where.variables:
            evidence += ": it is selected, and in no pattern"
            yield Claim("unbound-column", Proof.ABSENCE, evidence)
        else:
            yield Claim("unbound-column", Proof.TEXT, evidence)


def too_few_columns(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the answer has some of the key's columns, and nothing for the others.

    Example: the key has titles and authors, and the answer only some of the titles.
    """
    if miss.shared and len(miss.answer.columns) < miss.expected.fewest_columns:
        lacking = ", ".join(map(str, miss.lacking))
        yield Claim("missing-columns", Proof.REMARK, f"it has nothing for the key's {lacking}")


def _has_whole_tie(miss: Miss) -> bool:
    table, forms = miss.expected.table, miss.expected.forms
    if not (forms.order.ties and forms.order.ranks and len(miss.answer.rows) > len(table.rows)):
        return False
    tied = [tuple(map(parse_term, row)) for tie in forms.order.ties for row in tie.rows]
    rows = Table(table.columns, [*table.rows, *tied])
    whole = replace(miss.expected, table=rows, forms=Forms(columns=forms.columns))
    return not whole.lenient(miss.answer).comparison.extra and not miss.fit.comparison.missing


def _lone_number(table: Answer) -> int | None:
    cells = texts_of(table.rows[0]) if len(table.rows) == 1 else []
    return int(cells[0]) if len(cells) == 1 and re.fullmatch("[0-9]{1,12}", cells[0]) else None


def _rounds(query: str) -> bool:
    """Return whether a query rounds. A cast to an integer may only be reading text."""
    return any(call.name not in INTEGER_TYPES for call in roundings(parse(query).root))
