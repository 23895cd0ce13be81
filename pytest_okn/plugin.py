"""Options and wiring. Nothing heavy is imported, and nothing is done, until an option asks."""

from typing import Literal
from typing import NamedTuple

import pytest

from pytest_okn.adapter import hooks


class _Option(NamedTuple):
    """Values are checked, and given their defaults, in ``runs/options.py``."""

    name: str
    metavar: str
    help: str
    repeats: bool = False
    has_ini_key: bool = True


OPTIONS = (
    _Option(
        "model",
        "M",
        "opus, sonnet, haiku, claude-*, openai:ID, answers:FILE, text2sparql:URL, baseline:key, "
        "baseline:A, or a profile's model",
        repeats=True,
        has_ini_key=False,  # a plain `pytest` never spends money
    ),
    _Option("field", "NAME=COLUMN", "the column of answers:FILE with id, query...", repeats=True),
    _Option("repeat", "N", "attempts at each question (default: 1)"),
    _Option("effort", "E", "reasoning effort (default: high for opus, medium for sonnet)"),
    _Option("timeout", "S", "an episode's deadline in seconds (default: 900)"),
    _Option("profile", "P", "a name under profiles/, or a path (default: embedded)"),
    _Option("endpoint", "URL", "a SPARQL endpoint, in place of the profile's graphs"),
    _Option(
        "data", "PATH", "an RDF file or folder, in place of the profile's graphs", repeats=True
    ),
    _Option("controls", "DIR", "where controls are (default: the nearest controls/)"),
    _Option("tools", "SET", "one of the profile's toolsets (default: all-tools)", repeats=True),
    _Option("kg_hint", "{tags,none}", "name the graphs or not (default: tags)", repeats=True),
    _Option("prompt", "NAME", "one of the profile's prompts (default: default)", repeats=True),
    _Option(
        "upstream",
        "{xfail-strict,xfail,fail}",
        "the outcome of an episode that met an upstream fault (default: xfail-strict)",
    ),
    _Option("budget_server", "S", "seconds of server time for each episode"),
    _Option("budget_usd", "X", "dollars for each episode"),
    _Option("max_usd", "X", "start no more episodes once the run has cost this much"),
    _Option("max_errors", "N", "stop the run after this many errors in a row (default: 5)"),
    _Option("out", "DIR", "the run folder (default: a new one under reports/)", has_ini_key=False),
    _Option("resume", "DIR", "finish the run in DIR; give its options too", has_ini_key=False),
    _Option("rescore", "DIR", "grade the episodes in DIR again, for free", has_ini_key=False),
    _Option("replay", "RUN", "send RUN's tool calls to the server again", has_ini_key=False),
    _Option("label", "TEXT", "name the build under test, such as a commit", has_ini_key=False),
    _Option("fail_under", "SCORE", "gate: fail if a mean score is under this, from 0 to 1"),
    _Option("compare", "DIR", "gate: fail on a drop beyond noise from the run in DIR"),
    _Option("max_outage", "SHARE", "fail if over this share meets an outage (default: 0.1)"),
    _Option("keys", "{live,frozen}", "which keys to grade against (default: live)"),
    _Option("match", "{strict,lenient}", "which F1 decides (default: the record's, else strict)"),
    _Option("probes", "N", "the most extra queries spent on explaining one miss; 0 sends none"),
    _Option("extractor", "M", "the model that turns prose into typed objects"),
    _Option("judge", "M", "a model that scores prose; it never decides an outcome"),
)
FLAGS = {
    "check": "run and lint the records' keys and controls, with no model",
    "freeze": "with --okn-check, save the keys",
    "rerun_outages": "with --okn-resume, run again each episode that met an outage",
}


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("okn", "benchmarking agents on knowledge graphs (join paths with =)")
    for option in OPTIONS:
        flag = f"--okn-{option.name.replace('_', '-')}"
        group.addoption(
            flag,
            metavar=option.metavar,
            action="append" if option.repeats else "store",
            help=f"{option.help}; repeatable" if option.repeats else option.help,
        )
        if option.has_ini_key:
            kind: Literal["linelist", "string"] = "linelist" if option.repeats else "string"
            parser.addini(f"okn_{option.name}", f"default for {flag}", type=kind)
    for name, meaning in FLAGS.items():
        group.addoption(f"--okn-{name.replace('_', '-')}", action="store_true", help=meaning)


@pytest.hookimpl(tryfirst=True)  # pytest-json-report reads its options in this hook too
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "okn(corpus, record, case, tier, arm, kind, model, tools, kg_hint, prompt, attempt): "
        "a benchmark item, as in -m \"okn(arm='expand')\".",
    )
    asking = ("model", "check", "freeze", "resume", "rescore", "replay", "rerun_outages")
    if any(config.getoption(f"okn_{name}") for name in asking) and not config.option.help:
        from pytest_okn.adapter.activation import activate

        activate(config, ini_keys=[option.name for option in OPTIONS if option.has_ini_key])
