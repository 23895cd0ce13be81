"""Write records from a benchmark: TEXT2SPARQL's YAML, QALD's JSON, SHACL, CSV or JSON Lines."""

import argparse
import shlex
from collections import Counter
from collections import defaultdict
from pathlib import Path

from pytest_okn.authoring.importing.drafts import DEFAULT_LANGUAGE
from pytest_okn.authoring.importing.drafts import Conventions
from pytest_okn.authoring.importing.drafts import Draft
from pytest_okn.authoring.importing.drafts import NotARecord
from pytest_okn.authoring.importing.drafts import draft
from pytest_okn.authoring.importing.folder import Folder
from pytest_okn.authoring.importing.question import Published
from pytest_okn.authoring.importing.sources import read_sources
from pytest_okn.cli._graphs import read_options
from pytest_okn.graph.prefixes import prefixes_in
from pytest_okn.tables.columns import FieldNames
from pytest_okn.util.errors import InputError
from pytest_okn.util.secrets import public_url
from pytest_okn.util.text import counted
from pytest_okn.util.text import printable

_FIELDS = ("id", "question", "query", "dataset", "language", "category", "tags", "ordered")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE", help="a file or folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the records")
    parser.add_argument(
        "--language",
        default=DEFAULT_LANGUAGE,
        metavar="TAG",
        help=f"which wording to ask (default: {DEFAULT_LANGUAGE})",
    )
    parser.add_argument(
        "--match",
        choices=("strict", "lenient"),
        default="lenient",
        help="which F1 decides (default: lenient, since the questions name no columns)",
    )
    parser.add_argument(
        "--field",
        action="append",
        default=[],
        metavar="NAME=COLUMN",
        help=f"the column that holds one of: {', '.join(_FIELDS)}; repeatable",
    )
    parser.add_argument(
        "--data",
        action="append",
        metavar="FILE",
        help="the graph's file or folder, for prefixes that the keys do not declare; repeatable",
    )
    parser.add_argument("--profile", metavar="P", help="a profile with such data or prefixes")


def run(arguments: argparse.Namespace) -> int:
    out: Path = arguments.out.expanduser()
    names = FieldNames("--field", _FIELDS, arguments.field)
    questions = read_sources([source.expanduser() for source in arguments.sources], names)
    conventions = Conventions.among(questions, arguments.match, _graph_prefixes(arguments))
    language = arguments.language.strip().lower().replace("_", "-")
    drafts, skipped = _drafts(questions, language, conventions)
    if not drafts:
        raise InputError("\n".join(["nothing was imported.", *_grouped("Skipped", skipped)]))
    folder = Folder(out)
    try:
        added = [(each, *folder.add(each)) for each in drafts]
    finally:
        folder.save()

    outcomes = Counter(outcome for *_, outcome in added if outcome != "edited")
    tally = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    lines = [f"Imported {counted(outcomes.total(), 'record')} into {out}{tally and f' ({tally})'}."]
    imported = [(each, path) for each, path, outcome in added if outcome != "edited"]
    if frozen := sum(each.question.answer is not None for each, _ in imported):
        lines.append(f"Froze {counted(frozen, 'published answer')} in {out / 'keys'}.")
    edited = "it differs from what was imported. Delete it to import it anew"
    lines += _grouped("Kept", [(edited, str(p)) for _, p, outcome in added if outcome == "edited"])
    lines += _grouped("Look at", [(r, str(path)) for each, path in imported for r in each.remarks])
    lines += _grouped("Skipped", skipped)
    if len(endpoints := {each.question.endpoint for each in drafts} - {None}) > 1:
        lines.append(
            f"The records are for {len(endpoints)} endpoints, and a run has one. Import each "
            "endpoint's examples into a folder of their own."
        )
    print(printable("\n".join([*lines, "", "Next:", *_next_commands(out, drafts, arguments.data)])))
    return 0


def _graph_prefixes(arguments: argparse.Namespace) -> dict[str, str]:
    """Return the prefixes that the profile names, and those that the data binds in one way."""
    graphs = read_options(arguments).load_profile().sparql
    bound = prefixes_in(graphs.data).items() if graphs.data else ()
    return {name: iris[0] for name, iris in bound if len(iris) == 1} | graphs.prefixes


def _drafts(
    questions: list[Published], language: str, conventions: Conventions
) -> tuple[list[Draft], list[tuple[str, str]]]:
    """Return the records to write, and the reason and label of each question that is skipped."""
    drafts: dict[str, Draft] = {}
    skipped = []
    for question in questions:
        try:
            made = draft(question, language, conventions)
            if drafts.setdefault(made.text, made) is not made:
                raise NotARecord("it repeats an earlier one")
        except NotARecord as reason:
            skipped.append((str(reason), question.label))
    return list(drafts.values()), skipped


def _grouped(verb: str, cases: list[tuple[str, str]]) -> list[str]:
    by_reason = defaultdict(list)
    for reason, label in cases:
        by_reason[reason.rstrip(".")].append(f"  {label}")
    return [
        line
        for reason, labels in by_reason.items()
        for line in (f"{verb} {len(labels)}: {reason}.", *labels)
    ]


def _next_commands(out: Path, drafts: list[Draft], data: list[str] | None) -> list[str]:
    pytest = f"  pytest {shlex.quote(str(out))}"
    if all(each.question.answer is not None for each in drafts):
        return [
            f"{pytest} --okn-keys frozen --okn-model answers:FILE    # tables, with no endpoint",
            f"{pytest} --okn-endpoint=URL --okn-check    # do the keys still give those answers?",
        ]
    endpoint, *others = {each.question.endpoint for each in drafts}
    if data:
        graphs, hint = shlex.join(f"--okn-data={path}" for path in data), "do the keys run?"
    elif endpoint and not others:
        graphs, hint = shlex.quote(f"--okn-endpoint={public_url(endpoint)}"), "do the keys run?"
    else:
        graphs, hint = "--okn-data=GRAPH.ttl", "or --okn-endpoint=URL"
    return [
        f"{pytest} {graphs} --okn-check    # {hint}",
        f"{pytest} {graphs} --okn-model answers:FILE",
    ]
