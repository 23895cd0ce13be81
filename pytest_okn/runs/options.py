"""What a run was asked to do: the command line and the ini file, checked."""

import os
from pathlib import Path
from typing import Annotated
from typing import Any
from typing import Literal
from typing import TypeVar

from pydantic import AfterValidator
from pydantic import Field

from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.core.condition import ALL_TOOLS
from pytest_okn.core.condition import DEFAULT_PROMPT
from pytest_okn.core.condition import KgHint
from pytest_okn.core.stored import Frozen
from pytest_okn.records.profile import BUNDLE
from pytest_okn.records.profile import DEFAULT_PROFILE
from pytest_okn.records.profile import Profile
from pytest_okn.records.profile import find_profile
from pytest_okn.records.profile import read_profile
from pytest_okn.records.toml import ExistingPath
from pytest_okn.records.values import Seconds
from pytest_okn.records.values import Url
from pytest_okn.util.errors import InputError
from pytest_okn.util.secrets import public_url

T = TypeVar("T")
Distinct = Annotated[list[T], AfterValidator(lambda values: list(dict.fromkeys(values)))]
Share = Annotated[float, Field(ge=0, le=1)]
Budget = Annotated[float, Field(gt=0, allow_inf_nan=False)]
UpstreamMode = Literal["xfail-strict", "xfail", "fail"]


class Options(Frozen):
    """One field for each ``--okn-*`` option, by its name."""

    root: Path  # the project: pytest's rootdir

    model: Distinct[str] = []
    repeat: int = Field(1, ge=1)
    effort: str | None = None
    timeout: Seconds = 900
    tools: Distinct[str] = [ALL_TOOLS]
    kg_hint: Distinct[KgHint] = ["tags"]
    prompt: Distinct[str] = [DEFAULT_PROMPT]
    budget_server: Seconds | None = None
    budget_usd: Budget | None = None
    extractor: str | None = None
    judge: str | None = None
    field: Distinct[str] = []

    profile: str = DEFAULT_PROFILE
    endpoint: Url | None = None
    data: Distinct[ExistingPath] = []
    controls: ExistingPath | None = None
    keys: Literal["live", "frozen"] = "live"
    match: Literal["strict", "lenient"] | None = None
    probes: int | None = Field(None, ge=0)

    out: Path | None = None
    resume: ExistingPath | None = None
    rescore: ExistingPath | None = None
    replay: ExistingPath | None = None
    label: str | None = None
    max_usd: Budget | None = None
    max_errors: int = Field(5, ge=1)

    upstream: UpstreamMode = "xfail-strict"
    fail_under: Share | None = None
    compare: Path | None = None
    max_outage: Share = 0.1

    check: bool = False
    freeze: bool = False
    rerun_outages: bool = False

    @property
    def gated(self) -> bool:
        """Whether ``--okn-fail-under`` or ``--okn-compare`` was given."""
        return self.fail_under is not None or self.compare is not None

    @property
    def reviewers(self) -> dict[str, str]:
        """The models that read a reply, by their role."""
        roles = {"extractor": self.extractor, "judge": self.judge}
        return {role: name for role, name in roles.items() if name}

    @property
    def only_baselines(self) -> bool:
        return all(names_a_baseline(name) for name in self.model)

    def load_profile(self) -> Profile:
        """Read the TOML configuration, and override it with any graphs that the options name.

        The options can also override ``controls``, the folder of deliberately wrong queries.
        """
        if self.endpoint and self.data:
            raise InputError("an endpoint and data files were both given. Give one or the other.")
        profile = read_profile(self._profile_path())
        sparql = profile.sparql
        if self.endpoint or self.data:
            if sparql.endpoint and self.endpoint != sparql.endpoint:  # its token is for it alone
                sparql = sparql.model_copy(update={"token_env": None})
            sparql = sparql.model_copy(update={"endpoint": self.endpoint, "data": self.data})
        controls = self.controls or profile.controls
        return profile.model_copy(update={"sparql": sparql, "controls": controls})

    def graph_options(self) -> dict[str, Any]:
        """Return the options that locate graphs and controls, with relative paths and no secret."""
        profile = self._profile_path()
        is_bundled = profile.parent == BUNDLE / "profiles"
        return {
            "profile": profile.stem if is_bundled else self.relative(profile),
            "endpoint": self.endpoint and public_url(self.endpoint),
            "data": [self.relative(path) for path in self.data],
            "controls": self.controls and self.relative(self.controls),
        }

    def grading_options(self) -> dict[str, Any]:
        return {"match": self.match, "probes": self.probes}

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def _profile_path(self) -> Path:
        return find_profile(self.profile, self.root)
