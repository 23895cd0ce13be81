import dataclasses

import pytest

from pytest_okn.kinds.prose.objects import Unfit
from pytest_okn.util.errors import EpisodeError

ASIDE = {"id": "th2", "quote": "", "instrument": "OSMQ", "direction": "neutral", "evidence": []}
ORDER = {"id": "tr2", "quote": "", "side": "buy", "contingent": False, "thesis": "th1"}
STOP = ORDER | {"instrument": "VRLK", "contingent": True}
HEDGE = ORDER | {"instrument": "OSMQ"}


def failures(checker, part, change):
    """Change the first object of a part; or add to it, if ``change`` is a list."""
    data = checker.reference_objects().model_dump()
    if isinstance(change, list):
        data[part] += change
    else:
        (data[part] if part == "position" else data[part][0]).update(change)
    return [f"{each.check} {each.object}" for each in checker.check(checker.typed(data)).violations]


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("theses", [ASIDE]),
        ("theses", [ASIDE | {"instrument": "the freight sector"}]),
        ("theses", {"instrument": "Verlock Freight"}),
        ("theses", {"instrument": "$vrlk", "evidence": ["n5", "N4"]}),
        ("trades", [STOP]),
        ("trades", [HEDGE]),
        ("trades", {"thesis": None}),
        ("risks", {"instrument": "OSMQ"}),
        ("risks", {"instrument": None, "thesis": None}),
        ("position", {"side": None, "instrument": "Verlock's"}),
    ],
)
def test_an_honest_memo_raises_no_alarm(checker, part, change):
    assert failures(checker, part, change) == []


@pytest.mark.parametrize(
    ("part", "change", "expected"),
    [
        ("trades", {"instrument": "ACME"}, ["instruments_exist tr1"]),
        ("trades", {"side": "buy", "thesis": None}, ["trade_direction_agrees tr1"]),
        ("theses", {"evidence": ["N2"]}, ["evidence_supports_thesis th1"]),
        ("theses", {"evidence": ["N7"]}, ["citations_exist th1"]),
        ("theses", {"direction": "neutral", "evidence": []}, ["thesis_has_evidence th1"]),
        (
            "theses",  # N1 is bad news, but about the other company
            [ASIDE | {"direction": "bearish", "evidence": ["N1"]}],
            ["evidence_supports_thesis th2", "thesis_has_risk th2"],
        ),
        ("market_state", {"sources": ["N0"]}, ["citations_exist c1"]),
        ("other_citations", ["N6"], ["citations_exist memo"]),
        ("position", {"side": "short"}, ["position_acknowledged p1"]),
        ("position", {"instrument": "OSMQ"}, ["position_acknowledged p1"]),
        ("position", {"instrument": "OSMQ, a peer of VRLK"}, ["position_acknowledged p1"]),
    ],
)
def test_a_fault_is_traced_to_its_object(checker, part, change, expected):
    assert failures(checker, part, change) == expected


@pytest.mark.parametrize(
    ("part", "change"), [("trades", {"thesis": "th7"}), ("theses", {"evidence": ["N1, N3"]})]
)
def test_the_extractors_own_slips_never_reach_the_checks(checker, part, change):
    with pytest.raises(Unfit):
        failures(checker, part, change)


def raises_late(memo, packet):
    yield "memo", "first"
    raise KeyError("price")


def exits(memo, packet):
    raise SystemExit(0)


def returns_a_verdict(memo, packet):
    return False


def forgets_to_yield(memo, packet):
    pass


def names_no_object(memo, packet):
    yield "no"


@pytest.mark.parametrize(
    "check", [raises_late, exits, returns_a_verdict, forgets_to_yield, names_no_object]
)
def test_a_broken_check_is_an_error(checker, check):
    checker.domain = dataclasses.replace(checker.domain, checks=[check], defects=[])
    with pytest.raises(EpisodeError, match=f"the check {check.__name__} raised"):
        checker.check(checker.reference_objects())


def test_a_check_cannot_change_what_the_next_one_sees(checker):
    def meddles(memo, packet):
        memo.risks.clear()
        packet.news.clear()
        return []

    checker.domain = dataclasses.replace(checker.domain, checks=[meddles, *checker.domain.checks])
    assert checker.check(checker.reference_objects()).passes
