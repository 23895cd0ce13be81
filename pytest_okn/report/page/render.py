"""Filling the page's template."""

import base64
import hashlib
from collections.abc import Iterator
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pytest_okn.core.text import printable
from pytest_okn.report.arrangement import MARKS
from pytest_okn.report.arrangement import columns_of
from pytest_okn.report.arrangement import legend_of
from pytest_okn.report.arrangement import look_of
from pytest_okn.report.arrangement import symbol_of
from pytest_okn.report.document import Section
from pytest_okn.report.page.transcripts import Transcripts
from pytest_okn.report.scores import Group
from pytest_okn.report.study import Study
from pytest_okn.report.wording import name_of
from pytest_okn.runs.result import Result

_HERE = Path(__file__).parent
_DATA = "<!-- episodes -->"
_LARGEST_SVG = 150_000  # bytes; a browser draws one with thousands of squares slowly


class _Square(NamedTuple):
    number: int  # its episode's place in the study
    look: str
    symbol: str
    verdict: str
    model: int  # places in the filters' lists
    cause: int | str
    attempt: int


class _Grid(NamedTuple):
    kind: str
    groups: list[str]
    rows: list[tuple[str, str, bool, list[list[_Square]]]]  # name, question, is first of family


def render_page(title: str, sections: Sequence[Section], study: Study, folder: Path) -> str:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"text": printable, "kind": lambda block: type(block).__name__}
    template, script, css = (
        (_HERE / name).read_text(encoding="utf-8") for name in ("page.html", "page.js", "page.css")
    )
    results = study.results
    models = list(dict.fromkeys(result.model for result in results))
    causes = sorted({cause for result in results if (cause := _cause(result))})
    page = environment.from_string(template).render(
        title=title,
        sections=sections,
        # The episodes follow the first table of results.
        episodes_after=next((s for s in sections if s.title.startswith("Results")), None),
        embedded=partial(_embedded, folder / "figures"),
        grids=list(_grids(study, models, causes)),
        models=models,
        verdicts=sorted({result.verdict for result in results}),
        causes=causes,
        marks=MARKS,
        legend=legend_of(results),
        css=css,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    # One wide character would double the memory that the whole page takes.
    before, after = page.encode("ascii", "xmlcharrefreplace").decode().split(_DATA)
    return "".join([before, *Transcripts(study.entries, folder).json_pieces(), after])


def _embedded(folder: Path, name: str) -> str | None:
    path, media = folder / f"{name}.svg", "svg+xml"
    if not path.exists():
        return None
    if path.stat().st_size > _LARGEST_SVG:
        path, media = folder / f"{name}.png", "png"
    return f"data:image/{media};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _grids(study: Study, models: Sequence[str], causes: Sequence[str]) -> Iterator[_Grid]:
    model_at = {model: place for place, model in enumerate(models)}
    cause_at = {cause: place for place, cause in enumerate(causes)}
    squares: dict[tuple[Group, str], list[_Square]] = {}
    for number, result in enumerate(study.results):
        no_cause = "" if result.verdict in ("correct", "error") else "none"
        square = _Square(
            number,
            look_of(result),
            symbol_of(result),
            result.verdict,
            model_at[result.model],
            cause_at.get(_cause(result), no_cause),
            result.attempt,
        )
        squares.setdefault((Group.of(result), result.question), []).append(square)
    for kind, results in study.by_kind.items():
        groups = list(dict.fromkeys(map(Group.of, results)))
        rows, family = [], None
        for column in columns_of(results):
            cells = [squares.get((group, column.question), []) for group in groups]
            name = f"{column.heading} · {column.subheading}".removesuffix(" · ")
            rows.append((name, column.question, column.family != family, cells))
            family = column.family
        yield _Grid(kind, list(map(name_of, groups)), rows)


def _cause(result: Result) -> str:
    return f"{result.cause.id}: {result.cause.name}" if result.cause else ""
