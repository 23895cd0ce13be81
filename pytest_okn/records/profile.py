"""A profile: where the graphs, the tools and the models are."""

from pathlib import Path
from typing import Annotated
from typing import Any
from typing import Literal
from typing import Self
from urllib.parse import urlsplit

from pydantic import AfterValidator
from pydantic import Field
from pydantic import model_validator

from pytest_okn.core.episode import ALL_TOOLS
from pytest_okn.core.errors import InputError
from pytest_okn.core.errors import suggest
from pytest_okn.records.authorities import AuthoritySpec
from pytest_okn.records.authorities import Name
from pytest_okn.records.toml import ExistingPath
from pytest_okn.records.toml import Section
from pytest_okn.records.toml import read_toml


def check_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give a URL that starts with http:// or https://")
    return url


Url = Annotated[str, AfterValidator(check_url)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class SparqlSpec(Section):
    """Where keys run. With neither ``endpoint`` nor ``data``, on the embedded federation."""

    endpoint: Url | None = None
    data: list[ExistingPath] = []
    timeout: Seconds | None = None  # for one query
    graph_prefix: str | None = None  # a tag appended to it is that graph's IRI
    scope_by_tags: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.endpoint and self.data:
            raise ValueError("give either endpoint or data, not both")
        if self.scope_by_tags and not self.graph_prefix:
            raise ValueError("scope_by_tags needs graph_prefix, to turn a tag into a graph's IRI")
        return self


class ServerSpec(Section):
    """The MCP server under test."""

    url: Url | None = None
    headers: dict[str, str] = {}  # header name -> the environment variable that holds its value
    command: list[str] = []
    env: list[str] = []  # the variables that a stdio server inherits
    reuse: bool = False
    start_timeout: Seconds = 60
    call_timeout: Seconds = 330  # mcp-proto-okn gives up on its endpoint after 300 s

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either url or command")
        if (self.headers and self.command) or (self.env and self.url):
            raise ValueError("headers go with url, and env goes with command")
        return self


class Toolset(Section):
    withhold: list[str] = []
    pin: dict[str, dict[str, Any]] = {}


class Price(Section):
    """Dollars per million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None


class ModelSpec(Section):
    agent: Literal["claude", "openai"]
    id: str
    effort: str | None = None
    base_url: Url | None = None
    api_key_env: str | None = None
    price: Price | None = None
    parameters: dict[str, Any] = {}  # sent with every request: temperature, max_tokens, ...

    @model_validator(mode="after")
    def _fits_its_agent(self) -> Self:
        misplaced = self.model_fields_set & {"base_url", "api_key_env", "price", "parameters"}
        if self.agent == "claude" and misplaced:
            raise ValueError(f'{", ".join(sorted(misplaced))} only apply to agent = "openai"')
        return self


class Profile(Section):
    corpora: list[ExistingPath] = []
    controls: ExistingPath | None = None
    sparql: SparqlSpec = SparqlSpec()
    server: ServerSpec | None = None
    toolsets: dict[str, Toolset] = {}
    models: dict[str, ModelSpec] = {}
    authorities: dict[Name, AuthoritySpec] = {}

    @model_validator(mode="after")
    def _leaves_all_tools_alone(self) -> Self:
        if ALL_TOOLS in self.toolsets:
            raise ValueError(f"the toolset {ALL_TOOLS} is built in; give yours another name")
        return self

    def toolset(self, name: str) -> Toolset:
        toolsets = {ALL_TOOLS: Toolset(), **self.toolsets}
        if name not in toolsets:
            raise InputError(
                f"--okn-tools: the profile has no toolset {name!r}. {suggest(name, toolsets)}"
            )
        return toolsets[name]


def read_profile(path: Path) -> Profile:
    return read_toml(path, Profile)
