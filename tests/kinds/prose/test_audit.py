import pytest
from pydantic import BaseModel

from pytest_okn.api import Citation
from pytest_okn.api import Extracted
from pytest_okn.kinds.prose.audit import audit
from pytest_okn.kinds.prose.audit import without_back_filled
from pytest_okn.kinds.prose.objects import Unfit

PROSE = "We **don\u2019t** like\nthe shares [N12], or the bonds (n3). 我们看跌这只股票N4。"


class Point(Extracted):
    cites: list[Citation] = []
    main: Citation | None = None
    weights: dict[Citation, int] = {}
    parts: list["Point"] = []


@pytest.mark.parametrize(
    ("quote", "is_there"),
    [
        ("we don't like the shares", True),
        ("We don't like ... the bonds", True),
        ("the shares, or the bonds", True),  # the citation between them is left out
        ("the shares [N1], or the bonds", False),
        ("看跌这只", True),
        ("We like the shares", False),
        ("the bonds … the shares", False),
        ("the share", False),
        ("", False),
        ("...", False),
    ],
)
def test_quotes(quote, is_there):
    assert (audit(Point(id="p", quote=quote), PROSE) == []) == is_there


@pytest.mark.parametrize(
    ("cited", "is_there"),
    [("N12", True), ("[N12]", True), ("N3", True), ("N4", True), ("N1", False), ("", False)],
)
def test_citations(cited, is_there):
    assert (audit(Point(id="p", quote="shares", cites=[cited]), PROSE) == []) == is_there


def test_back_filled_citations_are_named_and_struck_at_any_depth():
    inner = Point(id="in", quote="bonds", cites=["N1", "N3"], main="N2", weights={"N7": 1})
    outer = Point(id="out", quote="shares", main="N12", parts=[inner])
    assert [(f.object, f.text) for f in audit(outer, PROSE)] == [("in", f"N{n}") for n in (1, 2, 7)]
    struck = without_back_filled(outer, PROSE)
    assert (struck.main, struck.parts) == ("N12", [Point(id="in", quote="bonds", cites=["N3"])])
    assert inner.cites == ["N1", "N3"]


def test_a_required_citation_cannot_be_struck():
    class Note(BaseModel):
        ticket: Citation

    with pytest.raises(Unfit, match="the ticket 'T1' is not in the text"):
        without_back_filled(Note(ticket="T1"), PROSE)
