"""Running one record's checks."""

import copy
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from pytest_okn.core.grade import Violation
from pytest_okn.kinds.prose.audit import AuditFinding
from pytest_okn.kinds.prose.audit import audit
from pytest_okn.kinds.prose.audit import without_back_filled
from pytest_okn.kinds.prose.domain import Extracted
from pytest_okn.kinds.prose.domain import RelationCheck
from pytest_okn.kinds.prose.domain import name_of
from pytest_okn.kinds.prose.loading import blame
from pytest_okn.kinds.prose.loading import load_domain
from pytest_okn.kinds.prose.objects import Unfit
from pytest_okn.kinds.prose.objects import find
from pytest_okn.kinds.prose.objects import typed_objects
from pytest_okn.kinds.prose.objects import validate
from pytest_okn.kinds.prose.record import JsonObject
from pytest_okn.kinds.prose.record import ProseRecord
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import one_line


@dataclass(frozen=True)
class CheckedObjects:
    """The violations that the checks found in one extraction."""

    violations: Sequence[Violation]
    is_blank: bool  # nothing was found to check
    checks: Sequence[str] = ()  # the names of all that were run

    @property
    def fired(self) -> list[str]:
        """The names of the checks that found a violation, each once."""
        return list(dict.fromkeys(each.check for each in self.violations))

    @property
    def passes(self) -> bool:
        return not self.violations and not self.is_blank


class Checker:
    """Loads a prose record's domain, validates objects against it, and runs its checks."""

    def __init__(self, record: ProseRecord) -> None:
        self.record = record
        self.domain = load_domain(record.checks, record.checks_hash)
        try:
            self.packet()
        except Unfit as error:
            raise InputError(f"{record.path}: the packet does not fit: {error}.") from error
        try:
            if record.reference:
                _refuse(audit(self.reference_objects(), record.reference.prose))
        except Unfit as error:
            raise InputError(f"{record.path}: reference.objects: {error}. Correct it.") from error

    def packet(self) -> Any:
        """Return the record's input data, hidden fields included, for a check to read.

        Each call makes a fresh copy, so that no check can alter another's input.
        """
        model, data = self.domain.packet, self.record.packet
        return validate(model, data) if model else copy.deepcopy(data)

    def reference_objects(self) -> BaseModel:
        assert self.record.reference
        return self.typed(self.record.reference.objects)

    def typed(self, data: JsonObject) -> BaseModel:
        """Return ``data`` as the domain's typed objects, or raise ``Unfit``."""
        return typed_objects(self.domain.objects, data)

    def verified(self, data: JsonObject, prose: str) -> BaseModel:
        """Return typed objects without uncited ids. Raise ``Unfit`` if a quote is not in ``prose``.

        An id that is not in the prose was not cited, so it can simply go. An object without its
        quote may be invented or merely misquoted: neither keeping nor dropping it is safe.
        """
        objects = self.typed(data)
        _refuse([each for each in audit(objects, prose) if each.kind == "quote"])
        return without_back_filled(objects, prose)

    def check(self, objects: BaseModel) -> CheckedObjects:
        """Run every check on the objects. Raise ``EpisodeError`` if a check itself raises."""
        violations: list[Violation] = []
        for check in self.domain.checks:
            try:
                violations += _run(check, copy.deepcopy(objects), self.packet())
            except (Exception, SystemExit) as error:
                raise EpisodeError(
                    f"the check {check.__name__} raised {blame(error, self.record.checks)}. "
                    "Correct it; saved extractions can then be graded again for free."
                ) from error
        is_blank = next(find(objects, Extracted), None) is None
        return CheckedObjects(violations, is_blank, [each.__name__ for each in self.domain.checks])


def _run(check: RelationCheck, objects: BaseModel, packet: Any) -> Iterator[Violation]:
    found = check(objects, packet)
    if isinstance(found, str) or not isinstance(found, Iterable):
        raise TypeError(f"it must yield (object, message) pairs, but returned {found!r}")
    for each in found:
        match each:
            case (Extracted() | str() as subject, str() as message):
                name = one_line(name_of(subject))
                yield Violation(check=check.__name__, object=name, message=one_line(message))
            case _:
                raise TypeError(f"it must yield (object, message) pairs, not {each!r}")


def _refuse(findings: Sequence[AuditFinding]) -> None:
    if findings:
        raise Unfit("; ".join(map(str, findings)))
