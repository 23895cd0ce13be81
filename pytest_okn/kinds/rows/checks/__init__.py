"""What ``--okn-check`` asks of a rows record and its controls."""
