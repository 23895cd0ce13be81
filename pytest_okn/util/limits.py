"""Sizes past which input is refused. Each is far above real use."""

MIB = 1024 * 1024

RECORD_BYTES = 1 * MIB  # also controls and profiles
YAML_DEPTH = 20
YAML_ALIASES = 10
JSON_DEPTH = 100
ANSWER_BYTES = 32 * MIB
ANSWER_LINES = 1_000_000  # of Markdown or CSV, where a short line takes far more memory than bytes
TOOL_RESULT_BYTES = 8 * MIB
SHOWN_CHARACTERS = 30_000  # of a built-in tool's result
ENDPOINT_REPLY_BYTES = 64 * MIB
STORE_BYTES = 4096 * MIB
REPEATS_S = 600  # for repeating an episode's failed queries, to see whose fault they were
TURNS = 200
TOOL_CALLS = 1000
EPISODE_RESULT_BYTES = 64 * MIB  # all of an episode's tool results together


def in_mib(size: int) -> str:
    return f"{size / MIB:g} MiB"
