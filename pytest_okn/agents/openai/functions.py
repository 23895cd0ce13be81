"""MCP tools as functions that every provider takes."""

import re
from collections.abc import Sequence
from typing import Any

from pytest_okn.agents.openai.replies import Json
from pytest_okn.core.tools import Tool

# Where JSON Schema has further schemas. Elsewhere, as under "default", a "type" is only data.
_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")
_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_BELONGS_TO = {
    "array": ("items", "prefixItems", "minItems", "maxItems", "uniqueItems"),
    "object": ("properties", "required", "additionalProperties"),
}


def by_function_name(tools: Sequence[Tool]) -> dict[str, Tool]:
    """Return the tools by distinct names that are valid for functions. MCP allows more names."""
    named: dict[str, Tool] = {}
    for number, tool in enumerate(tools):
        name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:64]
        named[f"{name[:58]}_{number}" if name in named else name] = tool
    return named


def as_function(name: str, tool: Tool) -> Json:
    parameters = _portable({"type": "object", "properties": {}} | tool.input_schema)
    return {"name": name, "description": tool.description or "", "parameters": parameters}


def _portable(schema: Any) -> Any:
    """Return an equivalent JSON Schema without the spellings that Gemini refuses."""
    if isinstance(schema, list):
        return [_portable(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {name: value for name, value in schema.items() if name != "$schema"}
    if isinstance(schema.get("type"), list):
        schema = _with_single_types(schema)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if schema.get("type") == "array":
        schema.setdefault("items", {})
    for name, value in schema.items():
        if name in _SCHEMAS:
            schema[name] = _portable(value)
        elif name in _SCHEMAS_BY_NAME and isinstance(value, dict):
            schema[name] = {key: _portable(each) for key, each in value.items()}
    return schema


def _with_single_types(schema: Json) -> Json:
    choices = [
        {"type": type, **{k: schema.pop(k) for k in _BELONGS_TO.get(str(type), ()) if k in schema}}
        for type in schema.pop("type")
    ]
    if "anyOf" in schema:
        return schema | {"allOf": [*schema.get("allOf", []), {"anyOf": choices}]}
    return schema | (choices[0] if len(choices) == 1 else {"anyOf": choices})
