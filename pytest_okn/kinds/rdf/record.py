"""A record whose answer is RDF, and its cases."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from typing import Literal

from pytest_okn.core.format_1 import as_first_stored
from pytest_okn.records.authorities import NodeKind
from pytest_okn.records.cases import as_cases
from pytest_okn.records.cases import case_id
from pytest_okn.records.cases import fill
from pytest_okn.records.cases import placeholders
from pytest_okn.records.cases import tidied
from pytest_okn.records.header import HeaderError
from pytest_okn.records.record import Record
from pytest_okn.records.rq import RqFile
from pytest_okn.records.rq import common_fields
from pytest_okn.records.rq import open_rq
from pytest_okn.util.errors import suggest
from pytest_okn.util.text import digest

NO_ENTITY = "none"  # under `#+ denotes:`, for a placeholder that no node stands for

_CASES_EXAMPLE = "Write each as `#+   - {gene: TP53, disease: Li-Fraumeni syndrome}`."


class Denotes(NodeKind):
    """One entry of ``#+ denotes:``: the authority and the class of a placeholder's value."""

    authority: str | None = None
    identifier: Literal["optional", "required"] = "optional"


class RdfRecord(Record):
    """A question answered in Turtle. ``query`` gives a row for each fault in its structure."""

    kind = "rdf"

    query: str
    authorities: list[str]
    values: dict[str, str] = {}  # by placeholder
    denotes: dict[str, Denotes] = {}
    reference: str | None = None  # a right answer, with placeholders
    tools: bool = False

    def fingerprint(self) -> dict[str, str]:
        denotes = {name: as_first_stored(each.model_dump()) for name, each in self.denotes.items()}
        return {
            "question": digest(self.summary, self.tags, self.tools),
            "query": digest(self.query),
            "authorities": digest(sorted(self.authorities), denotes),
        }


def read_rdf_records(path: Path, corpus: str, values: Mapping[str, str] | None) -> list[RdfRecord]:
    """Read a question template, and return a record for each set of values that it lists.

    With ``values``, return just one record, whose placeholders are filled with those.
    """
    with open_rq(path) as rq:
        return _records(_fields(rq) | common_fields(rq, path, corpus), values)


def _fields(rq: RqFile) -> dict[str, Any]:
    """Return the header's fields that only RDF records have, with ``cases`` as a list of values."""
    authorities = rq.names("authorities")
    if not authorities or not _is_list_of(authorities, str):
        raise HeaderError("name the authorities, as in `#+ authorities: [biolink, go]`.")
    denotes = rq.data("denotes") or {}
    if not isinstance(denotes, dict):
        raise HeaderError("write `#+ denotes: {placeholder: authority}`.")
    return {
        "query": rq.query,
        "authorities": list(dict.fromkeys(name.lower() for name in authorities)),
        "denotes": {
            name: {"authority": each} if isinstance(each, str) else each
            for name, each in denotes.items()
        },
        "reference": rq.text("reference"),
        "tools": rq.data("tools") or False,
        "cases": _cases(rq),
    }


def _records(fields: dict[str, Any], given: Mapping[str, str] | None) -> list[RdfRecord]:
    """Return a record for each set of placeholder values that ``fields`` lists under ``cases``.

    If values are ``given``, as by ``--set``, return one record with those instead.
    """
    cases, summary = fields.pop("cases"), fields["summary"]
    in_summary = placeholders(summary)
    declared = {*fields["denotes"], *(name for case in cases for name in case)}
    if unused := sorted(declared.difference(in_summary)):
        raise HeaderError(f"the summary has no {{{unused[0]}}}. {suggest(unused[0], in_summary)}")
    names = [name for name in in_summary if name in declared or (given and not cases)]
    if given or (given is not None and len(cases) > 1):
        cases = [_complete(given, names, "--set")]
    elif names and not cases:
        raise HeaderError(f"there are no `#+ cases:` to fill the placeholders. {_CASES_EXAMPLE}")
    else:
        cases = [_complete(case, names, f"case {n}") for n, case in enumerate(cases or [{}], 1)]
    records: dict[str | None, RdfRecord] = {}
    for values in cases:
        case = case_id(values.values()) if values else None
        if case in records:
            raise HeaderError(f"the case {case} is given twice. Keep one.")
        filled = {"summary": fill(summary, values), "values": values, "case": case}
        records[case] = RdfRecord(**fields | filled)
    return list(records.values())


def _cases(rq: RqFile) -> list[dict[str, str]]:
    cases = rq.data("cases")
    if cases is None:
        return []
    return as_cases(cases or None, _CASES_EXAMPLE)


def _complete(values: Mapping[str, str], names: list[str], source: str) -> dict[str, str]:
    if unknown := [name for name in values if name not in names]:
        raise HeaderError(f"{source}: {unknown[0]} is no placeholder. {suggest(unknown[0], names)}")
    if missing := [name for name in names if not values.get(name, "").strip()]:
        raise HeaderError(f"{source}: give a value for {' and '.join(missing)}.")
    return {name: tidied(values[name]) for name in names}


def _is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(each, kind) for each in value)
