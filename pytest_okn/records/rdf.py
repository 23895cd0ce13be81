"""A record whose answer is RDF, and its cases."""

import re
import unicodedata
from collections.abc import Iterable
from collections.abc import Mapping
from typing import Any

from pytest_okn.core.digest import digest
from pytest_okn.core.errors import suggest
from pytest_okn.records.authorities import Kind
from pytest_okn.records.header import HeaderError
from pytest_okn.records.record import Record
from pytest_okn.records.rq import RqFile

NO_ENTITY = "none"  # under `#+ denotes:`, for a placeholder that no node stands for

_PLACEHOLDER = re.compile(r"\{([\w.-]+)\}")
_CASE_ID_LENGTH = 72
_CASES_EXAMPLE = "Write each as `#+   - {gene: TP53, disease: Li-Fraumeni syndrome}`."


class Denotes(Kind):
    authority: str | None = None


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
        denotes = {name: each.model_dump() for name, each in self.denotes.items()}
        return {
            "question": digest(self.summary, self.tags, self.tools),
            "query": digest(self.query),
            "authorities": digest(sorted(self.authorities), denotes),
        }


def fill(template: str, values: Mapping[str, str]) -> str:
    """``template`` with each of ``values`` for its ``{name}``. Other braces stay."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def rdf_fields(rq: RqFile) -> dict[str, Any]:
    """What the header says beyond any record's, with ``cases`` as a list of values."""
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


def rdf_records(fields: dict[str, Any], given: Mapping[str, str] | None) -> list[Record]:
    """A record for each case; or, if ``given`` is not None, the one for those values."""
    cases, summary = fields.pop("cases"), fields["summary"]
    in_summary = list(dict.fromkeys(_PLACEHOLDER.findall(summary)))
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
    records: dict[str | None, Record] = {}
    for values in cases:
        case = _case_id(values.values()) if values else None
        if case in records:
            raise HeaderError(f"the case {case} is given twice. Keep one.")
        filled = {"summary": fill(summary, values), "values": values, "case": case}
        records[case] = RdfRecord(**fields | filled)
    return list(records.values())


def _cases(rq: RqFile) -> list[dict[str, str]]:
    cases = rq.data("cases")
    if cases is None:
        return []
    if not cases or not _is_list_of(cases, dict):
        raise HeaderError(f"`#+ cases:` is not a list of values. {_CASES_EXAMPLE}")
    for number, case in enumerate(cases, 1):
        if not case or not all(value and isinstance(value, str) for value in case.values()):
            raise HeaderError(
                f"case {number} has a value that is empty or is not text. {_CASES_EXAMPLE} "
                "Quote a value with a comma."
            )
    return list(cases)


def _complete(values: Mapping[str, str], names: list[str], source: str) -> dict[str, str]:
    if unknown := [name for name in values if name not in names]:
        raise HeaderError(f"{source}: {unknown[0]} is no placeholder. {suggest(unknown[0], names)}")
    if missing := [name for name in names if not values.get(name, "").strip()]:
        raise HeaderError(f"{source}: give a value for {' and '.join(missing)}.")
    return {name: unicodedata.normalize("NFC", values[name].strip()) for name in names}


def _case_id(values: Iterable[str]) -> str:
    """It depends on no other case: wherever the readable part loses something, a hash is added."""
    values = list(values)
    readable = "+".join(re.sub(r"[^A-Za-z0-9.-]+", "_", value) for value in values)
    is_whole = [part.replace("_", " ") for part in readable.split("+")] == values
    if is_whole and len(readable) <= _CASE_ID_LENGTH:
        return readable
    return f"{readable[: _CASE_ID_LENGTH - 8]}__{digest(values)[:6]}"


def _is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(each, kind) for each in value)
