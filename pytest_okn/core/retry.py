"""HTTP's Retry-After header."""

import time
from email.utils import parsedate_to_datetime


def retry_after(header: str | None) -> float | None:
    """The seconds to wait, from a number or a date; None if the header says nothing usable."""
    if not header:
        return None
    try:
        return max(0.0, float(header))
    except ValueError:
        pass
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return None
