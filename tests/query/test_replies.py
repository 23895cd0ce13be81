import pytest

from pytest_okn.query.replies import without_fence

QUERY = "SELECT ?x { ?x ?p ?o }"


@pytest.mark.parametrize(
    "reply",
    [
        "{}",
        "```sparql\n{}\n```",
        "```SPARQL\r\n{}\r\n```\r\nIt lists them.",
        "```sql\n{}\n```",
        "```{}```",
        "```sparql {}```",
        "~~~\n{}\n~~~",
        "Select this one:\n```\n{}",
        "```\nASK {{}}\n```\nOr better:\n```\n{}\n```\nIt gives:\n```\n3\n```",
    ],
)
def test_a_fence_is_no_part_of_a_query(reply):
    assert without_fence(reply.format(QUERY)) == QUERY


def test_backticks_in_a_query_stay():
    query = 'ASK { ?x ?p """\n```\nASK {}\n```""" }'
    assert without_fence(query) == query
