"""Seeding known defects into clean prose, to measure what the checks and the judge catch."""
