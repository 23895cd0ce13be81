"""Time the redaction of one line, early and late in a long run of ``claude``."""

import json
import time
import timeit

from pytest_okn.util.secrets import new_token
from pytest_okn.util.secrets import redact


def time_a_line(episodes: int) -> float:
    """Seconds for a line of a report, once so many more episodes have each had a token."""
    tokens = [new_token() for _ in range(episodes)]
    line = json.dumps({"message": "A wrong answer. " * 100, "leaked": tokens[0]})
    assert tokens[0] not in redact(line)
    return min(timeit.repeat(lambda: redact(line), timer=time.process_time, number=200)) / 200
