"""``pytest-okn review``: deciding, for each wrong answer of a run, whose fault it is."""
