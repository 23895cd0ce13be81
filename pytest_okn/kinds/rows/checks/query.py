"""The rules about how a key sorts, rounds and counts, which a check and a miss both apply."""

from collections.abc import Iterator

from pytest_okn.checks.context import KeyRunner
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import unchecked
from pytest_okn.graph.keys import Key
from pytest_okn.kinds.rows.checks.duplicates import check_duplicates
from pytest_okn.kinds.rows.checks.extremes import check_extremes
from pytest_okn.kinds.rows.checks.functions import FunctionRules
from pytest_okn.kinds.rows.checks.sorting import check_sorting
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.query.lexer import keywords
from pytest_okn.query.nodes import Select
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import parse

_RISKY = {"ROUND", "FLOOR", "CEIL", "NOW", "RAND", "SAMPLE", "GROUP_CONCAT", "COUNT", "SUM", "AVG"}


def check_query(record: RowsRecord, query: str, key: Key, context: KeyRunner) -> Iterator[Finding]:
    """Find where the key depends on how its query happens to sort, round or count.

    Variants of the query are run, to see whether an equally fair one gives other rows.
    """
    tree = parse(query)
    if isinstance(tree.root, Select):
        yield from FunctionRules(record, tree, key, context).check()
        if key.rows:
            yield from check_sorting(record, tree, context)
            yield from check_extremes(record.summary, tree, context)
            yield from check_duplicates(tree, key, context)
    unread = {word for part in tree.unread for word in keywords(tree.text_of(part))}
    if unread & _RISKY or (record.ordered and "ORDER" in unread):
        reason = Unreadable(f"it could not be read from `{tree.what_is_unread}` on")
        yield unchecked("a fault in its sorting, rounding or counting", reason)
