"""The kinds of record. Each has one folder, and one line in ``table.py``."""
