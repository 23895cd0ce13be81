"""What ``--okn-check`` asks of an RDF record."""

from collections.abc import Sequence

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import Outcome
from pytest_okn.checks.references import check_references
from pytest_okn.kinds.rdf.question import RdfQuestion


def check(questions: Sequence[RdfQuestion], context: CheckContext) -> Outcome:
    """Check the reference answers, and warn of a placeholder's value that its vocabulary lacks.

    With a misspelt value, every reply that gives the right identifier is graded wrong.
    """
    unknown = (
        Finding(
            rule="case-unknown",
            problem=f'nothing in {role.authority} is named "{role.value}", so no identifier for '
            f"{{{role.name}}} can be right",
            remedy="Use a name that it has, or waive this rule if a label is to be enough.",
        )
        for question in questions
        for role in question.oracle.roles
        if role.authority and not question.oracle.term_of(role)
    )
    return check_references(questions, context, unknown)
