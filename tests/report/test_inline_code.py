import pytest

from pytest_okn.report.page.inline_code import code_pieces


@pytest.mark.parametrize(
    "marked",
    [
        "it ran no query: the key's 2 rows (all of them) are missing",
        "with «:price/:amount» in place of its «:price», its query returns the key's rows",
        "nothing matches its «?x a <http://example.org/o#Bird>»; the key has «ex:bird*»",
        "without its «?a :b ?c . ?c :d 3» and its «LIMIT 1», it is right.",
        """its «FILTER(regex(?name, "it's", "i") && ?n > 2)» rejects "Bo", which the key has""",
        "the key computes «(COUNT(?x) AS ?n)», and its query has «OPTIONAL { ?x a ?t }» there",
        "the key's predicates: «ex:a», «ex:b» (or «ex:c»)",
        "it gives «http://example.org/a#b», and failed near «`} . }`».",
    ],
)
def test_the_sparql_in_a_sentence_is_told_from_its_words(marked):
    pieces = marked.replace("»", "«").split("«")
    assert list(code_pieces("".join(pieces))) == pieces
