"""The pytest side: collectors, items, outcomes and the reporting hook."""
