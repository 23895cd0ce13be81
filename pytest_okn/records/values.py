"""The checked values that profiles and options share."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator
from pydantic import Field


def check_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give a URL that starts with http:// or https://")
    return url


Url = Annotated[str, AfterValidator(check_url)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
