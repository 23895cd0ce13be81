"""Data inside the page. ``load`` in base.js reads it back."""

import base64
import gzip
import json

from pytest_okn.util.secrets import redact_json

_encode = json.JSONEncoder(separators=(",", ":")).encode


def as_json(value: object) -> str:
    """Return compact JSON, escaped so that it cannot end the script element that holds it."""
    return _encode(value).replace("</", "<\\/").replace("<!", "\\u003c!")


def script_element(id: str, text: str, most_plain: float) -> str:
    """Return a ``<script>`` element that holds the JSON ``text``.

    Text of over ``most_plain`` characters is gzipped, so that a large page opens quickly.
    """
    if len(text) <= most_plain:
        return f'<script type="application/json" id="{id}">{text}</script>\n'
    packed = base64.b64encode(gzip.compress(redact_json(text).encode(), 4, mtime=0)).decode()
    return f'<script type="application/gzip" id="{id}">{packed}</script>\n'
