"""Constructed runs: no model produced these episodes, and every report of them says so.

The answers are invented, then graded and stored by the real code.
"""

import json
import random

from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.grade import Cause
from pytest_okn.core.kinds import kind_named
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.core.turns import Part
from pytest_okn.core.turns import Turn
from pytest_okn.graph.keys import Key
from pytest_okn.kinds.rows.scoring import KnownMistake
from pytest_okn.records.record import KeyText
from pytest_okn.records.record import tier_and_arm
from pytest_okn.report.run import Run
from pytest_okn.report.run import RunInfo
from pytest_okn.report.run import load_run
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.manifest import Manifest
from pytest_okn.runs.manifest import Plan
from pytest_okn.runs.manifest import Settings
from pytest_okn.runs.result import UpstreamFault
from support.grading import grade_rows

CONSTRUCTED = "This run is constructed: no model produced it."
MODELS = ("constructed-large", "constructed-medium", "constructed-small")
# An attempt is: y correct, A or B a control's table, p partly right, x wrong, c too few columns,
# n no answer, u a miss after an upstream fault, k killed. Each tier has three models' attempts at
# its expand arm, then at its exact arm.
STUDY = {
    "cardiovascular": ("yyy yyy Acx", "yyy yyy yyx"),
    "autoimmune": ("yyy yyp pxc", "yyy yBx yxc"),
    "neurological": ("ykp xpc xnx", "yyy yyy yyp"),
    "metabolic": ("yyu yyy Axc", "yyy ypx Bxc"),
    "hormone-secretion": ("yyy yAu pxx", "yyy yyp yxn"),
    "seizure": ("yyy ypx Acp", "yyy yyx yxc"),
}
_QUERY = "SELECT ?gene ?name WHERE {\n  ?term rdfs:subClassOf* :root .\n  ?gene :about ?term\n}"
_MISTAKES = {"A": "root term only", "B": "keyword matching", "C": "join on the gene symbol"}


def result(record="kg-expand_a", verdict="correct", **fields):
    """One result, with a likely value for each field that is not given."""
    tier, arm = tier_and_arm(record)
    score = {"correct": 1.0, "error": None}.get(verdict, 0.0)
    defaults = {"corpus": "c", "model": "m", "kind": "rows", "tier": tier, "arm": arm, "tries": 1}
    result_type = kind_named(fields.get("kind", "rows")).result
    return result_type(record=record, verdict=verdict, **defaults | {"score": score} | fields)


def run_of(
    results, folder, *, run_id="constructed", unrun=(), rescored=None, info=(), day=1, **settings
):
    episodes = [each.id for each in (*results, *unrun)]
    defaults = {
        "models": {each.model: {"agent": "constructed"} for each in results},
        "toolsets": {each.tools: {} for each in results},
        "kg_hints": ["tags"],
        "repeat": max((each.attempt for each in episodes), default=1),
        "deadline_s": 900,
        "endpoint": "none: constructed",
    }
    questions = {each.question: {"question": "constructed"} for each in episodes}
    manifest = Manifest(
        run_id=run_id,
        started=f"2026-01-{day:02}T00:00:00+00:00",
        command="constructed",
        settings=Settings(**defaults | settings),
        plan=Plan(questions=questions, files=[], episodes=episodes),
        rescored=rescored,
    )
    return Run(folder, RunInfo(manifest=manifest, **dict(info)), list(results))


def save(run):
    """Write the run's report.json and run.json, and read them back."""
    folder = RunFolder(run.folder)
    folder.write_manifest(run.info.manifest)
    tests = [{"user_properties": [{"okn": each.model_dump(mode="json")}]} for each in run.results]
    report = {"tests": tests, "okn": run.info.model_dump(mode="json")}
    folder.report_path.write_text(json.dumps(report))
    return load_run(run.folder)


def constructed_study(folder, tiers=STUDY, models=MODELS):
    """By default: 33, 22 and 7 correct of 36, with one episode killed."""
    dice = random.Random(0)
    results = []
    for tier, arms in tiers.items():
        for arm, attempts in reversed(list(zip(("expand", "exact"), arms, strict=True))):
            record = f"kg-{arm}_{tier}"
            key = _key(tier, range(12 if arm == "expand" else 4))
            key.save(folder / "keys" / f"{record}.json")
            for rank, (model, letters) in enumerate(zip(models, attempts.split(), strict=True)):
                for attempt, letter in enumerate(letters, 1):
                    id = EpisodeId(corpus="ontology", record=record, model=model, attempt=attempt)
                    results.append(_sit(folder, id, key, letter, dice, 0.55 / (rank + 1)))
    return save(run_of(results, folder))


def _key(tier, numbers):
    rows = [[f"<http://example.org/{tier}/{n}>", f'"gene {n}"'] for n in numbers]
    return Key(
        query_hash="", endpoint="", date="", duration_s=0, columns=["gene", "name"], rows=rows
    )


def _sit(folder, id, key, letter, dice, usual_cost):
    tier, arm = tier_and_arm(id.record)
    controls = {"A": range(2), "B": range(2, 20, 3), "C": range(30)}
    tables = {name: _key(tier, numbers).table for name, numbers in controls.items()}
    right = key.table.as_answer()
    answer = {
        "y": right,
        "p": Answer(columns=["id", "label"], rows=[*right.rows[1:], ["ex:other", "other"]]),
        "x": _key(tier, range(50, 53)).table.as_answer(),
        "c": Answer(columns=["gene"], rows=[row[:1] for row in right.rows]),
        **{name: table.as_answer() for name, table in tables.items()},
    }.get(letter)
    mistakes = [KnownMistake(Cause(id=c, name=_MISTAKES[c]), table) for c, table in tables.items()]
    fields = grade_rows(key.table, answer, mistakes).model_dump(mode="json")

    server_s = round(dice.lognormvariate(3.2, 1.1), 2)
    spend = Spend(usd=round(usual_cost * dice.lognormvariate(0, 0.5), 4), complete=True)
    reply = right.model_dump()
    if letter == "u":
        reply = {"error": "the rewritten query binds ?term twice"}
        fault = UpstreamFault(
            tool="query",
            kind="rewriter",
            message=reply["error"],
            call=0,
            arguments={"sparql": _QUERY},
        )
        fields |= {"verdict": "upstream", "upstream": [fault]}
    if letter == "k":
        spend = Spend()
        fields |= {
            "verdict": "timeout",
            "message": "timeout: killed at 900 s",
            "time_complete": False,
        }
    query = _QUERY if letter == "y" else _QUERY.replace("subClassOf*", "subClassOf+")
    call = ToolCall(
        tool="query", arguments={"sparql": query}, result=ToolResult.of(reply), duration_s=server_s
    )
    episode = Episode(
        id=id,
        status="timeout" if letter == "k" else "finished",
        started="2026-01-01T00:00:00+00:00",
        system=CONSTRUCTED,
        prompt=f"Which genes have to do with {tier}?",
        calls=[call],
        turns=[Turn(parts=[Part(type="text", text="Let me ask."), Part(type="call", call=0)])],
        submission=answer,
        final_message="That is all.",
        spend=spend,
        server_s=server_s,
        wall_s=900 if letter == "k" else server_s + 60,
    )
    fields |= {
        "notes": [CONSTRUCTED],
        "key_file": f"keys/{id.record}.json",
        "key_hash": key.rows_hash,
        "record_file": RunFolder(folder).save_key_text(id.record, KeyText(query=_QUERY)),
        "episode_file": f"episodes/{RunFolder(folder).save(episode, 1).path.name}",
        "question_text": episode.prompt,
        "expansion": "none" if arm == "exact" else "server" if id.attempt == 3 else "agent",
        "cost_usd": spend.usd,
        "cost_complete": spend.complete,
        "last_try": spend,
        "server_s": server_s,
        "wall_s": episode.wall_s,
        "tool_calls": 1,
    }
    return result(**id.model_dump(), **fields)
