"""Whether a record is sound: the rules behind ``--okn-check``."""
