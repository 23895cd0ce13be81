"""``pytest-okn cases``: finding values that make sound questions of a template."""
