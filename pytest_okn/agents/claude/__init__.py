"""The agent that is ``claude -p``."""
