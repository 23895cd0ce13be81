"""episodes.csv: one row for each episode. What is unknown is empty."""

import csv
import io

from pytest_okn.core.episode import Spend
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.study import Study
from pytest_okn.report.study import StudyEntry
from pytest_okn.runs.result import Result
from pytest_okn.util.text import printable

# Programs may count on the columns' places, so a new one goes last.
COLUMNS = (
    *("run", "corpus", "record", "case", "tier", "arm", "kind"),
    *("model", "resolved_model", "effort", "condition", "tools", "kg_hint"),
    *("budget_server_s", "budget_usd", "attempt"),
    *("verdict", "score", "f1", "precision", "recall"),
    *("rows_returned", "rows_expected", "rows_matched", "cause_id", "cause", "also_matches"),
    *("diagnostic", "upstream", "expansion", "tool_calls", "tries"),
    *("cost_usd", "cost_complete", "last_try_usd", "last_try_complete"),
    *("review_usd", "review_complete", "server_s", "wall_s", "time_complete"),
    *("key_hash", "episode_file", "message", "prompt"),
    *("f1_strict", "f1_lenient", "set_f1", "match", "accepted"),
    *("diagnosis", "evidence", "diagnoses", "probes"),
    *("question", "record_id", "categories", "query", "input_tokens", "output_tokens"),
    *("cache_read_tokens", "cache_write_tokens", "waited_s", "suspect"),
)


def render_csv(study: Study) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    columns = dict.fromkeys([*COLUMNS, *Result.axes()])
    writer.writerow(columns)
    for entry in study.entries:
        fields = _fields(entry)
        writer.writerow([_cell(fields.get(name)) for name in columns])
    return text.getvalue()


def _fields(entry: StudyEntry) -> dict[str, object]:
    result = entry.result
    fields: dict[str, object] = vars(result) | result.spreadsheet_fields()
    fields |= {
        "run": entry.run,
        "question": result.question_text,
        "categories": "; ".join(result.categories),
        "condition": ModelGroup.of(result).condition,
        "cause_id": result.cause and result.cause.id,
        "cause": result.cause and result.cause.name,
        "also_matches": "; ".join(cause.id for cause in result.also_matches),
        "upstream": "; ".join(
            f"{fault.tool or 'record'}: {fault.kind}" for fault in result.upstream
        ),
        "last_try_usd": result.last_try.usd,
        "last_try_complete": result.last_try.complete,
    }
    if result.review_spend:
        review = Spend.total(result.review_spend.values())
        fields |= {"review_usd": review.usd, "review_complete": review.complete}
    if result.verdict == "error":
        fields |= dict.fromkeys(vars(result).keys() - Result.model_fields.keys())
    if not result.episode_file and result.verdict == "error":  # nothing was timed
        fields |= dict.fromkeys(("server_s", "wall_s", "time_complete", "tool_calls"))
    return fields


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return inert(value) if isinstance(value, str) else value


def inert(text: str) -> str:
    """Return printable text, led by an apostrophe if a spreadsheet would run it as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
