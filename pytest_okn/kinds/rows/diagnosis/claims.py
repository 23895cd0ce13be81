"""The diagnoses that there are, and what a table must be for a match with it to prove one."""

import re

from pytest_okn.core.grade import Diagnosis
from pytest_okn.core.table import Answer
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.util.text import one_line

NAMES = {
    "no-query": "no query",
    "query-failed": "query failed",
    "not-submitted": "not submitted",
    "extra-columns": "extra columns",
    "missing-columns": "missing columns",
    "label-for-iri": "label for IRI",
    "duplicates": "duplicates",
    "rows-for-boolean": "rows for a yes or no",
    "other-tie": "other tie",
    "unbound-column": "unbound column",
    "absent-term": "absent term",
    "dead-pattern": "dead pattern",
    "wrong-term": "wrong term",
    "reversed": "reversed",
    "missing-hop": "missing hop",
    "hierarchy": "hierarchy",
    "constraint-dropped": "constraint dropped",
    "constraint-added": "constraint added",
    "optional": "optional",
    "counting": "counting",
    "ranking": "ranking",
    "unrelated-query": "unrelated query",
}
_LONGEST_EVIDENCE = 600
_NOTHING = re.compile(r"|false|[-+]?0*\.?0+(?:e[-+]?\d+)?", re.IGNORECASE)


def claim(name: str, evidence: str) -> Diagnosis:
    return Diagnosis(id=name, name=NAMES[name], evidence=one_line(evidence, _LONGEST_EVIDENCE))


def found_nothing(table: Answer) -> bool:
    """No rows, or what an ASK or a COUNT makes of none."""
    return len(table.rows) <= 1 and all(
        _NOTHING.fullmatch(text) for row in table.rows for text in texts_of(row)
    )


def is_yes_or_no(table: Answer) -> bool:
    cells = texts_of(table.rows[0]) if len(table.rows) == 1 else []
    return len(cells) == 1 and cells[0].lower() in ("true", "false", "yes", "no")


def unbound_columns(table: Answer) -> list[str]:
    columns = zip(table.columns, zip(*table.rows, strict=True), strict=False)
    return [name for name, cells in columns if all(cell in (None, "") for cell in cells)]


def is_telling(table: Answer) -> bool:
    """False for a table that many mistakes give: empty, all 0, an unbound column, a yes or no."""
    columns = (texts_of(set(cells)) for cells in zip(*table.rows, strict=True))
    return (
        bool(table.rows)
        and not is_yes_or_no(table)
        and not any(all(map(_NOTHING.fullmatch, texts)) for texts in columns)
    )
