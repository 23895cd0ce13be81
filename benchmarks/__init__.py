"""Speed, measured beside a peer: ``make bench``."""
