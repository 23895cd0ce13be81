"""The detector that edits the key until it gives the agent's rows."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pytest_okn.core.grade import Change
from pytest_okn.core.table import Answer
from pytest_okn.graph.forms import Forms
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.edits.pair import NO_QUERY
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.guesses import terms_behind
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.kinds.rows.diagnosis.search import Nearness
from pytest_okn.kinds.rows.diagnosis.search import Target
from pytest_okn.kinds.rows.diagnosis.search import direction
from pytest_okn.kinds.rows.diagnosis.trace import as_table
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.nodes import Iri

_FEW_ROWS = 2  # a table this small is easily hit by chance
_OBO_CURIE = re.compile(r"\b([A-Z][A-Za-z]+)[:_]([0-9]{5,})\b")


def edited_key(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if one edit of the key's query gives the agent's rows.

    This needs no query of the agent's.

    Example: with ``rdfs:subClassOf+`` in place of its ``rdfs:subClassOf*``, the key gives them.
    """
    key, query, answer = miss.key, miss.query, miss.answer
    if not (key and is_telling(answer)) or miss.graded.is_yes_or_no or miss.is_unrelated(query):
        return
    given = Expected(as_table(answer), is_generous=True)

    def against_answer(table: Answer) -> Nearness:
        if len(set(map(tuple, table.rows))) > len(answer.rows) or not is_telling(table):
            return Nearness()
        result = replace(miss.expected, table=as_table(table), forms=Forms())
        return Nearness(float(given.strict(table).f1 == 1 or result.lenient(answer).f1 == 1))

    same = {own: other for other, own in miss.same_columns.items()}
    pair = QueryPair(key, query or NO_QUERY, True, miss.spell, same, _terms_given(miss))
    pair, target = replace(pair, rows_given=len(answer.rows)), Target(miss, answer, against_answer)
    is_small = len(answer.rows) <= _FEW_ROWS

    def hits(pair: QueryPair, but: str = "") -> Iterator[Edit]:
        def wanted(edit: Edit) -> bool:  # one that leads away from its query is not what it did
            fits = len(edit.tree.query.columns) <= len(answer.columns)
            return fits and edit.id != but and (not query or direction(pair, edit) < 0)

        return (edit for edit, near in target.tried(pair, 0.85, wanted) if near.f1 == 1)

    edit = next(hits(pair), None)
    if not (edit or query or is_small):
        terms, relations = terms_behind(key, miss.graded.table, answer, miss.probes)
        edit = next(hits(replace(pair, more_terms=terms, more_predicates=relations)), None)
    if edit and not (is_small and (any(hits(pair, but=edit.id)) or miss.probes.has_spent(0.85))):
        evidence = "the key gives the agent's rows " + edit.told("the key's")
        evidence += f": as if {edit.remark}" * bool(edit.remark)
        change = Change(old=edit.old, new=edit.new, of="key")
        yield Claim(edit.id, Proof.KEY_EDIT, evidence, habit=edit.remark, edit=[change])


def _terms_given(miss: Miss) -> list[Iri]:
    """Return the IRIs that the agent gave to other tools, such as one that lists descendants."""
    text = miss.trace.arguments
    iris = [each for each in (word.strip("<>") for word in text.split()) if "//" in each]
    iris += [f"http://purl.obolibrary.org/obo/{a}_{b}" for a, b in _OBO_CURIE.findall(text)]
    return [Iri(iri) for iri in dict.fromkeys(iris) if is_iri(iri)]
