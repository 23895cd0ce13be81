"""Claims about a miss, how strongly each is proved, and the one ranking of them."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace

from pytest_okn.core.grade import Change
from pytest_okn.core.grade import Diagnosis
from pytest_okn.core.table import Answer
from pytest_okn.core.table import says_nothing
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.query.nodes import Node
from pytest_okn.query.tree import Tree
from pytest_okn.util.text import one_line

# Each diagnosis's id, and what it means. Its name is the id in words, but for two.
MEANINGS = {
    "no-query": "it runs no query",
    "query-failed": "its last query fails",
    "extra-columns": "it gives more columns than the key has",
    "missing-columns": "it leaves out a column of the key",
    "label-for-iri": "it gives a name where the key has an IRI, or the reverse",
    "duplicates": "it repeats rows, or leaves out the key's repeats",
    "rows-for-boolean": "it gives a table for a yes or no",
    "constraint-dropped": "it leaves out a condition of the key",
    "constraint-added": "it has a condition that the key does not",
    "not-submitted": "a tool result held the right answer, which was not handed in",
    "other-tie": "it took another of the rows that tie at a LIMIT",
    "unbound-column": "a column has no values",
    "absent-term": "its query names something that the data lacks",
    "dead-pattern": "its terms exist, but nothing matches the pattern that it makes of them",
    "wrong-term": "it has one real term in place of another",
    "reversed": "a pattern has its subject and object the wrong way round",
    "missing-hop": "a path lacks a step",
    "hierarchy": "it takes in too little or too much of what lies below a term",
    "optional": "it requires what is optional, or the reverse",
    "counting": "it counts, sums or groups something else",
    "ranking": "it sorts or cuts the rows differently",
    "unrelated-query": "it uses none of the predicates that the key needs",
}
_NAMES = {"label-for-iri": "label for IRI", "rows-for-boolean": "rows for a yes or no"}
_LONGEST_EVIDENCE = 600


class Proof(enum.IntEnum):
    """What a claim rests on, from the strongest proof to the weakest."""

    TABLES = enum.auto()  # the answer has the key's finding, in another form
    CALLS = enum.auto()  # the episode's calls show that it had the answer, or never had any
    ABSENCE = (
        enum.auto()
    )  # the query needs a term that the data lacks, or a variable it never binds
    MEND = enum.auto()  # with a part changed or added, the query returns the key
    DEAD_TRIPLE = enum.auto()  # the query found nothing, and needs a triple that matches nothing
    REMOVAL = enum.auto()  # it returns the key without a clause, which hides what was wrong there
    DEAD_JOIN = enum.auto()  # some of its clauses match nothing together
    TWO_EDITS = enum.auto()  # it returns the key after two edits, of which one may be a detour
    KEY_EDIT = enum.auto()  # an edit of the key gives its rows, though it may have gone another way
    DEAD_PART = enum.auto()  # a column, an OPTIONAL, a negation or an alternative matches nothing
    ROW = enum.auto()  # a clause of one query rejects a row of the other
    TEXT = enum.auto()  # the two queries differ in a way that matters, but nothing was run
    REMARK = enum.auto()  # true of the answer, and not all that is wrong with it


_WHOLE = (Proof.TABLES, Proof.CALLS, Proof.MEND, Proof.REMOVAL, Proof.TWO_EDITS, Proof.KEY_EDIT)


@dataclass(frozen=True)
class Claim:
    """A possible reason for a miss, with its proof."""

    id: str
    proof: Proof
    evidence: str
    hint: str = ""  # what may have been meant. It is told only if nothing is better proved
    habit: str = ""  # see ``Diagnosis``
    blames: Sequence[Node] = ()  # terms or clauses that no right query could have all of
    edit: Sequence[Change] = ()
    mended: Tree | None = None  # the agent's query after that edit
    absent: str = ""  # the term that the data lacks, as an edit would spell it

    @property
    def is_whole(self) -> bool:
        """Whether this diagnosis explains all that is wrong, so that no other need be sought."""
        return self.proof in _WHOLE or (self.proof == Proof.ABSENCE and not self.blames)

    @property
    def is_on_its_query(self) -> bool:
        """Whether this diagnosis is proved by the agent's own calls or query.

        Comparing the two tables is no such proof. Nor is any ``Proof`` weaker than ``TWO_EDITS``,
        such as an edit of the key that gives the agent's rows.
        """
        return Proof.CALLS <= self.proof <= Proof.TWO_EDITS

    def refutes(self, other: "Claim") -> bool:
        """Return whether this diagnosis shows that ``other`` is not why the answer is wrong.

        It does if its corrected query keeps all that ``other`` blames, or if it explains everything
        and ``other`` rests only on comparing the queries' texts.
        """
        if self.is_whole and other.proof == Proof.TEXT:
            return True
        if not (self.mended and other.blames):
            return False
        query = self.mended.query
        kept = {*query.nodes, *(clause.in_its_graph() for clause in query.clauses)}
        return kept.issuperset(other.blames)

    def as_diagnosis(self, *, is_first: bool = True) -> Diagnosis:
        """Return this diagnosis as a result stores it, with its hint only if ``is_first``."""
        evidence = f"{self.evidence}; {self.hint}" if self.hint and is_first else self.evidence
        return Diagnosis(
            id=self.id,
            name=_NAMES.get(self.id, self.id.replace("-", " ")),
            evidence=one_line(evidence, _LONGEST_EVIDENCE),
            edit=list(self.edit),
            habit=one_line(self.habit, _LONGEST_EVIDENCE),
        )


def ranked(claims: Sequence[Claim]) -> list[Claim]:
    """Return the diagnoses that no other refutes, the best proved first, and one for each id.

    If one says that the data lacks a term, and another that replacing just that term corrects the
    query, the two are merged.
    """
    standing = [claim for claim in claims if not any(each.refutes(claim) for each in claims)]
    absent = next((each for each in standing if each.absent), None)
    mend = next((each for each in standing if each.mended and len(each.edit) == 1), None)
    if absent and mend and absent.absent == mend.edit[0].old:
        proof = min(absent.proof, mend.proof)
        standing = [each for each in standing if each is not absent and each is not mend]
        standing.append(replace(absent, proof=proof, hint=mend.evidence, edit=mend.edit))
    best: dict[str, Claim] = {}
    for claim in sorted(standing, key=lambda claim: claim.proof):
        best.setdefault(claim.id, claim)
    return list(best.values())


def found_nothing(table: Answer) -> bool:
    """Return whether a table has no rows, or is what an ASK or a COUNT makes of none."""
    return len(table.rows) <= 1 and all(
        says_nothing(text) for row in table.rows for text in texts_of(row)
    )


def is_yes_or_no(table: Answer) -> bool:
    """Return whether a table is one cell that says true, false, yes or no."""
    cells = texts_of(table.rows[0]) if len(table.rows) == 1 else []
    return len(cells) == 1 and cells[0].lower() in ("true", "false", "yes", "no")


def unbound_columns(table: Answer) -> list[str]:
    """Return the names of the columns that are empty in every row."""
    names = enumerate(table.columns if table.rows else ())
    return [name for at, name in names if all(row[at] in (None, "") for row in table.rows)]


def is_telling(table: Answer) -> bool:
    """Return False for a table that many mistakes give, so that to match it proves nothing.

    That is one with no rows, with a column that is all 0 or unbound, or with just a yes or no.
    """

    def is_blank(at: int) -> bool:
        return all(says_nothing(texts_of([row[at]])[0]) for row in table.rows)

    has_rows = bool(table.rows) and not is_yes_or_no(table)
    return has_rows and not any(map(is_blank, range(len(table.columns))))
