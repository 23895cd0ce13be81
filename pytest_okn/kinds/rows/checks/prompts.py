"""Rules about what the agent is told: it must not be handed what the record measures."""

import re
from collections.abc import Iterator

from pytest_okn.checks.findings import Finding
from pytest_okn.graph.names import graphs_named
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.query.nodes import Iri
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import uses

_SENTENCE_END = re.compile(r"""(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.?!]["')\u201d]*\s+(?![a-z])""")
_GIVEAWAY = re.compile(
    r"""\b(?: sub-?(?:type|class|term|categor)\w* | descend[ae]nts? | ontolog\w+ | hierarch\w+
    | closures? | transitive\w* | expan(?:d|sion)\w* | narrower | more\ specific
    | (?:child|related)\ terms? | (?:any|all|every)\ (?:kind|type|form)s?\ of )\b""",
    re.IGNORECASE | re.VERBOSE,
)


def check_hint(expand: RowsRecord) -> Iterator[Finding]:
    """Find words such as "subclass" in a question that tests for including subclasses unasked."""
    if found := dict.fromkeys(_GIVEAWAY.findall(" ".join(expand.summary.split()))):
        yield Finding(
            rule="tier-hint",
            problem=f"the summary says {', '.join(map(repr, found))}, which gives the task away",
            remedy="Just name the term: the agent is to find out that it needs expanding.",
        )


def check_pair(expand: RowsRecord, exact: RowsRecord) -> Iterator[Finding]:
    """Check that two paired questions differ only by one sentence, and have the same tags.

    ``exact`` adds the sentence, which forbids the subclasses that ``expand`` needs.
    """
    short, long = _sentences(expand.summary), _sentences(exact.summary)
    if not any(long[:at] + long[at + 1 :] == short for at in range(len(long))):
        yield Finding(
            rule="tier-prompts",
            problem=f"the summary is not that of {expand.path.name} plus one sentence",
            details=[f"only in -expand: {each}" for each in short if each not in long]
            + [f"only in -exact: {each}" for each in long if each not in short],
            remedy="Copy that summary, and add one sentence that forbids expanding the term.",
        )
    if expand.tags != exact.tags:
        yield Finding(
            rule="tier-prompts",
            problem=f"the tags, which are part of the prompt, differ from {expand.path.name}'s",
            remedy="Give both arms the same tags, in the same order.",
        )


def check_cross(record: RowsRecord) -> Iterator[Finding]:
    """Find a cross-graph question whose summary names the graphs to use."""
    if not (record.name.endswith("_cross") or record.path.parent.name == "cross"):
        return
    iris = (use.term for use in uses(parse(record.query).root) if use.role == "graph")
    graphs = [*record.tags, *(iri.local_name for iri in iris if isinstance(iri, Iri))]
    if named := graphs_named(record.summary, graphs):
        yield Finding(
            rule="names-graph",
            problem=f"the summary names {', '.join(named)}, and choosing graphs is half the task",
            remedy="Say what is wanted, not where it is. The tags tell the agent the graphs.",
        )


def _sentences(text: str) -> list[str]:
    ends = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    parts = (" ".join(text[ends[n] : ends[n + 1]].split()) for n in range(len(ends) - 1))
    return list(filter(None, parts))
