import pytest

from pytest_okn.core.table import Answer
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.kinds.rows.grounding import ground

OBO = "http://purl.obolibrary.org/obo/"


def grounding(cells, *results, tool="query"):
    results = [each if isinstance(each, ToolResult) else ToolResult.of(each) for each in results]
    calls = [ToolCall(tool=tool, arguments={}, result=result) for result in results]
    return ground(Answer(columns=["x"], rows=[[cell] for cell in cells]), calls, {})


@pytest.mark.parametrize(
    ("cell", "result", "seen"),
    [
        ("INS", {"rows": [["INS"]]}, True),
        ("INS", "The gene INS.", True),
        ("INS", {"rows": [["INSR"], ["INS-IGF2"], ["Ins"]]}, False),
        ("heart block", "| heart block |", True),
        ("heart block", "block the heart", False),
        ("Sjögren", {"rows": [["Sjo\u0308gren"]]}, True),
        ("MONDO:0004995", [f"{OBO}MONDO_0004995"], True),
        (f"<{OBO}MONDO_0004995>", ["MONDO:0004995"], True),
        ("MONDO:0004995", [f"{OBO}HP_0004995"], False),
        ("MONDO:0004995", ["HP:0004995"], False),
        ("NCBIGene:7157", ["http://www.ncbi.nlm.nih.gov/gene/7157"], True),
        ("INS", {"error": "no INS", "query": "INS"}, False),
        ("INS", ToolResult.mistake("bad-query", "near INS"), False),
    ],
)
def test_whether_a_tool_showed_it(cell, result, seen):
    assert grounding([cell], result).unseen_listed == ([] if seen else [cell])


def test_numbers_are_no_identifiers_and_a_submission_is_no_evidence():
    found = grounding([3, "1.5", None, True, "INS", "INS"], "INS", tool="submit_answer")
    assert (found.identifiers, found.unseen) == (1, 1)


def test_ontology_terms_must_exist():
    found = grounding([f"{OBO}GO_0046879", "GO:9999999", "HP_0012722", "urn:mine:1", "TP53"])
    assert (found.terms, list(found.nonexistent_listed)) == (3, ["GO:9999999"])
    assert found.nonexistent_listed["GO:9999999"].startswith("GO ")
