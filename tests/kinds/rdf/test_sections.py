from pytest_okn.kinds.rdf.grade import RdfResult
from pytest_okn.kinds.rdf.sections import sections
from pytest_okn.report.cells import NOTHING
from pytest_okn.report.document import Figure
from pytest_okn.report.figures import save_figure

PASS = {"raw": True, "verified": True, "denotes": True, "terms_used": 4, "terms_fabricated": 0}
INVENTED = PASS | {
    "verified": False,
    "terms_fabricated": 1,
    "fabricated": ["biolink:x"],
    "nearest": {"biolink:x": "biolink:xref"},
}


def result(model, record, verdict, case="a", attempt=1, **fields):
    score = None if verdict == "error" else float(verdict == "correct")
    episode = {"corpus": "c", "record": record, "case": case, "model": model, "attempt": attempt}
    return RdfResult(**episode, verdict=verdict, score=score, **fields)


RESULTS = [
    result("m", "one", "correct", **PASS),
    result("m", "one", "wrong", attempt=2, **INVENTED),
    result("m", "one", "error", case="b"),
    result("m", "two", "wrong", **PASS | {"denotes": False}),
    result("slow", "one", "timeout", **PASS),
    result("down", "one", "error"),
]


def test_the_tables():
    by_model, _, verified, denotes, fabricated = (each.blocks[0] for each in sections(RESULTS))
    rows = {row[0]: row[1:] for row in by_model.rows}
    assert rows["m"] == [
        *("0.67", "0.50", "0.33", NOTHING, "0.17", "0.92", "1", "3", "1"),
        "0.17 to 0.50",
    ]
    assert rows["slow"][:5] == ["0.00", "0.00", "0.00", NOTHING, "0.00"]
    assert not any(cell[:1].isdigit() for cell in rows["down"][:7])
    assert verified.header == ["model", "overall", "one", "two"]
    assert verified.rows[0] == ["m", "0.50", "0.25", "1.00"]
    assert denotes.rows[0] == ["m", "0.33", "0.50", "0.00"]
    assert fabricated.rows == [["biolink:x", "1", "biolink:xref", "m (1)"]]


def test_the_figure(tmp_path):
    (figure,) = (b for each in sections(RESULTS) for b in each.blocks if isinstance(b, Figure))
    save_figure(figure, tmp_path)
    drawn = (tmp_path / "oracle.svg").read_text()
    assert all(text in drawn for text in ("verified", "0.67", "slow"))
    assert "down" not in drawn


def test_identifiers_set_a_model_that_tries_apart_from_one_that_copies():
    def given(model, verdict, gene, disease, case):
        identifiers = {"gene": gene, "disease": disease}
        return result(model, "one", verdict, case, identifiers=identifiers, **PASS)

    results = [
        given("copies", "correct", "none", "none", "a"),
        given("knows", "correct", "right", "right", "a"),
        given("tries", "correct", "right", "right", "a"),
        given("tries", "wrong", "right", "wrong", "b"),
        given("tries", "wrong", "right", "fabricated", "c"),
        given("tries", "timeout", "right", "right", "d"),
    ]
    by_model, things = (each.blocks[0] for each in sections(results)[:2])
    at = by_model.header.index("identified")
    identified = [(row[0], row[at]) for row in by_model.rows]
    assert identified == [("knows", "1.00"), ("copies", "0.00"), ("tries", "0.50")]
    assert things.rows[-2:] == [
        ["tries", "disease", "0.25", "0.25", "0.25", "0.00", "0.25"],
        ["tries", "gene", "0.75", "0.00", "0.00", "0.00", "0.25"],
    ]
