"""The text of the controls and keys that a review writes."""

import re
import textwrap
from collections.abc import Iterator

from pytest_okn.authoring.record_text import below_a_header
from pytest_okn.authoring.record_text import header_entry
from pytest_okn.core.table import Answer
from pytest_okn.core.table import format_term
from pytest_okn.kinds.rows.cases.parameters import parameters
from pytest_okn.kinds.rows.diagnosis.trace import as_table
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.query.nodes import Atom
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Var
from pytest_okn.query.replies import with_declared
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import uses
from pytest_okn.records.header import HEADER_LINE
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import says


def control_text(record: RowsRecord, summary: str, query: str, *, is_accepted: bool) -> str:
    """Return the text of a file that marks ``query`` as an accepted answer or a known mistake.

    If ``record`` is an instance of a template, the file applies to that instance alone.
    """
    header = [header_entry("summary", summary), "#+ reviewed: true"]
    header += ["#+ accepted: true"] * is_accepted
    if record.case:
        header.append(header_entry("for-case", record.case))
    return "\n".join([*header, "", query, ""])


def as_written(query: str, record: RowsRecord) -> str:
    """Return an agent's query ready to save in a file, with its missing prefixes declared.

    The agent's server may have supplied them. They are taken from the record's key.
    """
    query = below_a_header(textwrap.dedent(query))
    return with_declared(query, parse(record.query).prefixes)


def query_of_rows(answer: Answer, *, in_order: bool) -> str:
    """Return a query that lists an answer's rows in ``VALUES``, and so reads no data."""
    names = [f"?{re.sub('[^A-Za-z0-9]+', '_', name).strip('_')}" for name in answer.columns]
    if "?" in names or len({*names, "?place"}) <= len(names):
        names = [f"?column{number}" for number in range(1, len(names) + 1)]
    rows = [[*map(format_term, row)] for row in as_table(answer).rows]
    if in_order:
        rows = [[*row, str(place)] for place, row in enumerate(rows, 1)]
    lines = [
        f"SELECT {' '.join(names) or '*'} WHERE {{",
        f"  VALUES ({' '.join(names + ['?place'] * in_order)}) {{",
        *(f"    ({' '.join(row)})" for row in rows),
        "  }",
        "} ORDER BY ?place" if in_order else "}",
    ]
    return "\n".join(lines)


def as_template(query: str, record: RowsRecord) -> str:
    """Return ``query`` with the template's parameters in place of the values that fill ``record``.

    It is unchanged if ``record`` is no instance of a template. Raises ``InputError`` if it could be
    wrong for the template's other instances.
    """
    if (case := record.filled_with) is None:
        return query
    template, tree = record.template, parse(query)
    remedy = "Accept it for this case, or edit the template's query."
    swaps: dict[Node, Node] = {}
    for each in parameters(template.query, case.values):
        value = each.name in case.values and each.term(case.values[each.name], case.prefixes)
        term = parse(f"ASK {{ ?s ?p {value} }}").terms()[-1] if value else None
        if term is None or term in swaps or term not in tree.find_all(Atom):
            raise InputError(
                f"its query has no value for {each.variable}, so it cannot be the key of the "
                f"other cases. {remedy}"
            )
        swaps[term] = Var(each.variable[1:])
    general = tree.substitute(swaps)
    if strange := next(_particulars(general.text, record), None):
        raise InputError(f"its query has {strange}, which may fit this case alone. {remedy}")
    lacking = template.prefixes.items() - general.prefixes.items()
    if clash := next((name for name, _ in lacking if name in general.prefixes), None):
        raise InputError(f"its query gives {clash}: another meaning than the cases do. {remedy}")
    # The cases are written with the template's prefixes.
    return "".join(f"PREFIX {name}: <{iri}>\n" for name, iri in sorted(lacking)) + general.text


def _particulars(query: str, record: RowsRecord) -> Iterator[str]:
    """Yield the entities and literals in ``query`` that neither the template's key nor text has.

    They may fit only one instance of the template.
    """
    known = parse(record.template.query).root.constants
    for use in uses(parse(query).root):
        name = getattr(use.term, "local_name", use.term.value)
        is_known = use.term in known or says(record.template.summary, name)
        if use.role in ("entity", "literal") and not is_known:
            yield str(use.term)


def with_query(lines: list[str], query: str) -> list[str]:
    """Return a record's lines with another query. Its header and its opening comments stay."""
    ending = lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
    start = next(at for at, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
    below = [line for line in lines[start:] if HEADER_LINE.match(line)]
    return [*lines[:start], *(line + ending for line in query.split("\n")), *below]
