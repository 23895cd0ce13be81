"""The sections of SUMMARY.md, one topic to a module."""
