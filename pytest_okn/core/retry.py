"""HTTP's Retry-After header."""

import re
import time
from email.utils import parsedate_to_datetime


def retry_after(header: str | None) -> float | None:
    """The seconds to wait, from a number or a date; None if the header says nothing usable."""
    if not header:
        return None
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except (OverflowError, ValueError):
        return None
