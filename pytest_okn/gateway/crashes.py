"""Telling a tool that crashed from one that refused a bad call.

Most servers report both in the same way, as an exception's text. A refusal is about the call: it
names an argument, or says what is wanted. A crash is about the server's own code.
"""

import re
from collections.abc import Mapping
from typing import Any

from pytest_okn.core.tools import Tool

CRASHED = "tool-crashed"

# How the MCP SDKs, or an interpreter, present an exception.
_RAISED = re.compile(
    r"(?:Error (?:executing|calling) tool \S+|MCP error -32603:?|Traceback \(most recent call"
    r"|[\w.]*[a-z](?:Error|Exception):)\s*"
)
# What Python, JavaScript, Java, Go and Rust say of a mistake in a program.
_BUG = re.compile(
    r"\b(?:Attribute|Name|UnboundLocal|Import|ModuleNotFound|Index|Recursion|Assertion|Reference)"
    r"Error\b|unexpected keyword argument|positional arguments?\b|multiple values for argument"
    r"|has no attribute|name '\w+' is not defined|local variable '|No module named|cannot import"
    r"|object is not (?:subscriptable|callable|iterable)|'NoneType'|index out of range"
    r"|unsupported operand type|can only concatenate|indices must be integers|values to unpack"
    r"|unhashable type|not JSON serializable|maximum recursion depth|\[Errno (?:2|13|28)\]"
    r"|Output validation error|validation errors? for \w*Output"
    r"|Cannot (?:read|set) propert|Cannot destructure|\w is not a (?:function|constructor)\b"
    r"|(?:NullPointer|ClassCast|IndexOutOfBounds)Exception|nil pointer dereference|panicked at"
)
_REFUSAL = re.compile(
    r"\b(?:must|should|expected|requir\w+|invalid|unknown|unsupported|unrecogni[sz]ed|malformed"
    r"|please|first|only|denied|forbidden|too (?:large|long|many|short)|exceeds?|timed? ?out"
    r"|no (?:such|match\w*|results?)|no \w+ (?:found|match\w*|named|selected)|nothing"
    r"|at (?:least|most)|not an?|(?:not|n't) (?:be )?(?:found|find|exist|valid|allowed|permitted"
    r"|supported|known|empty))\b",
    re.IGNORECASE,
)
_SHORTEST_ECHO = 8  # a shorter value may be in a message by chance


def is_bug(message: str) -> bool:
    """Return whether an error is in an interpreter's words, or is an exception with no words.

    The Python SDK keeps the text of an exception that a tool did not mean to raise to itself.
    """
    return bool(_BUG.search(message) or (was_raised(message) and not _RAISED.sub("", message)))


def was_raised(message: str) -> bool:
    """Return whether an error's text shows that a tool raised an exception and did not catch it."""
    return bool(_RAISED.match(message))


def is_refusal(message: str) -> bool:
    """Return whether an error speaks of what the tool accepts, or of what it could not find."""
    return bool(_REFUSAL.search(_RAISED.sub("", message)))


def arguments_named_in(message: str, arguments: Mapping[str, Any]) -> list[str]:
    """Return the arguments whose name, or whose text, is in ``message`` as a whole word."""
    message = _RAISED.sub("", message)
    return [
        name
        for name, value in arguments.items()
        if any(_has_word(message, word) for word in (name, *_texts(value)))
    ]


def without_echoes(message: str, arguments: Mapping[str, Any]) -> str:
    """Return an error without the agent's own text, which says nothing about the server."""
    for text in (text for value in arguments.values() for text in _texts(value)):
        if len(text) >= _SHORTEST_ECHO:
            message = message.replace(text, "...")
    return message


def misfits(tool: Tool, arguments: Mapping[str, Any]) -> list[str]:
    """Return the arguments that are missing or invalid by the tool's schema.

    A schema that is itself invalid forbids nothing.
    """
    import jsonschema  # slow to import
    import referencing

    schema = tool.input_schema
    known, names = schema.get("properties"), []
    try:
        kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
        # With a registry of its own, it fetches no $ref.
        for error in kind(schema, registry=referencing.Registry()).iter_errors(arguments):
            if error.path:
                names.append(str(error.path[0]))
            elif error.validator == "required":
                names += [name for name in error.validator_value if name not in arguments]
            else:
                names += [name for name in arguments if name not in (known or ())] or arguments
    except Exception:  # an invalid schema can make the validator raise anything
        return []
    return list(dict.fromkeys(names))


def _texts(value: object) -> list[str]:
    """Return an argument's text, or the texts in its list."""
    items = value if isinstance(value, list) else [value]
    return [each for each in items if isinstance(each, str)]


def _has_word(text: str, word: str) -> bool:
    is_there = word.strip() and word in text
    return bool(is_there and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))
