"""A profile: where the graphs, the tools and the models are."""

from pathlib import Path
from typing import Self

from pydantic import Field
from pydantic import model_validator

from pytest_okn.core.condition import ALL_TOOLS
from pytest_okn.core.condition import DEFAULT_PROMPT
from pytest_okn.records.authorities import AuthoritySpec
from pytest_okn.records.authorities import Name
from pytest_okn.records.command_spec import AgentSpec
from pytest_okn.records.graph_specs import UNCHANGED
from pytest_okn.records.graph_specs import ServerSpec
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.records.graph_specs import Toolset
from pytest_okn.records.toml import ExistingPath
from pytest_okn.records.toml import TomlTable
from pytest_okn.records.toml import read_toml
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest
from pytest_okn.util.files import read_text
from pytest_okn.util.secrets import remember_environment


class PromptSpec(TomlTable):
    """A system prompt, which takes the place of the built-in one."""

    system: str | None = Field(None, min_length=1)
    file: ExistingPath | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.system is None) == (self.file is None):
            raise ValueError("give either system or file")
        return self


class Profile(TomlTable):
    """The contents of a profile's TOML file."""

    corpora: list[ExistingPath] = []
    controls: ExistingPath | None = None
    sparql: SparqlSpec = SparqlSpec()
    server: ServerSpec | None = None
    toolsets: dict[str, Toolset] = {}
    models: dict[str, AgentSpec] = {}
    prompts: dict[str, PromptSpec] = {}
    authorities: dict[Name, AuthoritySpec] = {}

    @model_validator(mode="after")
    def _leaves_built_in_names_alone(self) -> Self:
        if ALL_TOOLS in self.toolsets:
            raise ValueError(f"the toolset {ALL_TOOLS} is built in; give yours another name")
        if DEFAULT_PROMPT in self.prompts:
            raise ValueError(f"the prompt {DEFAULT_PROMPT} is built in; give yours another name")
        return self

    def system_prompt(self, name: str) -> str | None:
        """Return the text of the named system prompt, or None for the built-in one."""
        if name == DEFAULT_PROMPT:
            return None
        if name not in self.prompts:
            hint = suggest(name, [DEFAULT_PROMPT, *self.prompts])
            raise InputError(f"--okn-prompt: the profile has no prompt {name!r}. {hint}")
        spec = self.prompts[name]
        text = read_text(spec.file).strip() if spec.file else spec.system
        if not text or text.isspace():  # it would pass for the built-in one, under its own name
            raise InputError(f"--okn-prompt: {spec.file or name} is empty. Write the prompt.")
        return text

    def toolset(self, name: str) -> Toolset:
        toolsets = {ALL_TOOLS: UNCHANGED, **self.toolsets}
        if name not in toolsets:
            raise InputError(
                f"--okn-tools: the profile has no toolset {name!r}. {suggest(name, toolsets)}"
            )
        return toolsets[name]


def read_profile(path: Path) -> Profile:
    remember_environment()  # every run and check starts here, on each worker too
    return read_toml(path, Profile)


_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries them inside the package; a checkout has them beside it.
BUNDLE = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
DEFAULT_PROFILE = "embedded"


def find_profile(name: str, project: Path) -> Path:
    """Return the profile's file.

    ``name`` is a path, or a name under the project's ``profiles/`` or the bundled one.
    """
    folders = (project / "profiles", BUNDLE / "profiles")
    named = (folder / f"{name.removesuffix('.toml')}.toml" for folder in folders)
    if path := next(filter(Path.is_file, (Path(name), project / name, *named)), None):
        return path.resolve()
    known = {path.stem for folder in folders for path in folder.glob("*.toml")}
    raise InputError(f"no profile {name!r}, as a file or under profiles/. {suggest(name, known)}")
