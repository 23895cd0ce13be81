"""The names, sentences and hashes that files of format 1 have stored, and which cannot change.

Runs are resumed and compared by hashes of their settings, records and ids. So a field that a later
release adds must not show in those while it has its default. ``tests/released`` holds what each
release wrote, and opens it in every way.

What an earlier release did not store at all is worked out in ``report/older_runs.py``.
"""

import re
from collections.abc import Mapping
from typing import Any

# An episode's file is named by a hash of these. Any other axis joins only if it is not the default.
ALWAYS_HASHED = ("corpus", "record", "case", "model", "tools", "kg_hint", "attempt")

# An episode stores this sentence as its reason, and grading looks for it.
CUT_OFF = "the model's reply was cut off by its output limit or its context window"

# A key stores the look-ups that failed in sentences that name them by these words.
ORDER, LABELS, RIVALS = "order and ties", "labels", "like things"
GAP = "its {} are unknown"

# A result has only its error's message to show that its key had no rows.
EMPTY_KEY = "the key of {} is empty on "

# The endpoint of a key that an import took from a benchmark is these words and the file's name.
PUBLISHED = "the answers in "

_LATER_FIELDS: dict[str, object] = {
    "only": [],  # of a toolset
    "describe": {},  # likewise
    "identifier": "optional",  # of what an RDF record denotes
    "needs_identifier": False,  # of the oracle's role for that
}


def as_first_stored(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return ``fields`` without those that later releases added, if they are at their defaults.

    That keeps hashes of the fields equal to those in runs that the first release saved.
    """
    return {k: v for k, v in fields.items() if k not in _LATER_FIELDS or v != _LATER_FIELDS[k]}


def tells_of_an_empty_key(message: str) -> bool:
    """Return whether an episode's error is that its key had no rows."""
    return bool(re.search(EMPTY_KEY.format(".+"), message))
