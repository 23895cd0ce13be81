"""The part of a profile that says where the graphs and the tools are."""

import functools
from fnmatch import fnmatchcase
from typing import Any
from typing import Self

from pydantic import Field
from pydantic import SerializerFunctionWrapHandler
from pydantic import model_serializer
from pydantic import model_validator

from pytest_okn.core.format_1 import as_first_stored
from pytest_okn.records.toml import ResolvedPath
from pytest_okn.records.toml import TomlTable
from pytest_okn.records.values import Seconds
from pytest_okn.records.values import Url


class SparqlSpec(TomlTable):
    """Where keys run. With neither ``endpoint`` nor ``data``, on the embedded federation."""

    endpoint: Url | None = None
    data: list[ResolvedPath] = []  # a rescoring can do without them
    token_env: str | None = None  # the variable that holds the endpoint's bearer token
    allow_service: list[str] = []  # what the built-in query tool lets SERVICE name
    timeout: Seconds | None = None  # for one query
    graph_prefix: str | None = None  # a tag appended to it is that graph's IRI
    scope_by_tags: bool = False
    prefixes: dict[str, str] = {}  # that a system's reply, or an imported key, need not declare

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.endpoint and self.data:
            raise ValueError("give either endpoint or data, not both")
        if (self.token_env or self.allow_service) and self.data:
            raise ValueError("token_env and allow_service go with an endpoint, not with data")
        if self.scope_by_tags and not self.graph_prefix:
            raise ValueError("scope_by_tags needs graph_prefix, to turn a tag into a graph's IRI")
        return self


class ServerSpec(TomlTable):
    """The MCP server under test."""

    url: Url | None = None
    headers: dict[str, str] = {}  # header name -> the environment variable that holds its value
    command: list[str] = []
    env: list[str] = []  # the variables that a stdio server inherits
    expect: list[str] = []  # tools that it must list
    ignore: list[str] = []  # fields and columns that are no difference between two results
    reuse: bool = False
    prestart: int = Field(default=0, ge=0, le=8)  # servers started for the episodes to come
    start_timeout: Seconds = 60
    call_timeout: Seconds = 330  # mcp-proto-okn gives up on its endpoint after 300 s

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either url or command")
        if (self.headers and self.command) or (self.env and self.url):
            raise ValueError("headers go with url, and env goes with command")
        if self.prestart and (self.url or self.reuse):
            raise ValueError("prestart goes with command, and not with reuse")
        return self


class Toolset(TomlTable):
    """A profile's ``[toolsets.NAME]`` table: the tools to withhold, pin or reword."""

    withhold: list[str] = []
    only: list[str] = []  # withhold all others, whichever a server's next build adds
    pin: dict[str, dict[str, Any]] = {}
    describe: dict[str, str] = {}  # what the agent is told of a tool, in place of the server's text

    @model_serializer(mode="wrap")
    def _as_stored(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return as_first_stored(dump(self))

    def offers(self, tool: str) -> bool:
        matches = functools.partial(fnmatchcase, tool)
        is_listed = not self.only or any(map(matches, self.only))
        return is_listed and not any(map(matches, self.withhold))


UNCHANGED = Toolset()  # every tool, as its server offers it
