"""Filling the page's template."""

import base64
import functools
import hashlib
import re
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from typing import get_args

from pytest_okn.report.arrangement import MARKS
from pytest_okn.report.arrangement import legend_of
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import Readout
from pytest_okn.report.document import ReportPart
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.exports import with_short_names
from pytest_okn.report.glossary import explained
from pytest_okn.report.glossary import meanings
from pytest_okn.report.page.catalogue import Catalogue
from pytest_okn.report.page.embedding import as_json
from pytest_okn.report.page.embedding import script_element
from pytest_okn.report.page.inline_code import code_pieces
from pytest_okn.report.page.links import Links
from pytest_okn.report.page.links import own_links
from pytest_okn.report.page.transcripts import Transcripts
from pytest_okn.report.study import Study
from pytest_okn.report.wording import figure_name
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import printable

if TYPE_CHECKING:
    import jinja2

_HERE = Path(__file__).parent
_SCRIPTS = ("base.js", "panel.js", "grid.js", "main.js")
_BREAKS = re.compile(r"(?<=\S{5}[/:_])(?=[^\W\d])")
_DATA = "<!-- data -->"
_LARGEST_SVG = 400_000  # bytes; a browser draws a larger one slowly
_PLAIN_CHARACTERS = 4_000_000  # shared out among the questions
_MOST_ROWS = 2000  # of a table; a longer one keeps its cap, and the episodes' list has the rest


class Episodes:
    """A study's episodes, serialised as the script elements that the page embeds."""

    def __init__(self, study: Study, folder: Path) -> None:
        self.study = study
        self.catalogue = Catalogue(study)
        self.elements = list(_elements(self.catalogue, folder))


def render_page(
    title: str,
    sections: Sequence[Section],
    tables: Mapping[str, str],
    folder: Path,
    episodes: Episodes | None = None,
) -> str:
    """Return index.html, with its styles, scripts, figures and episodes embedded.

    ``tables`` has the text of each file that a reader can save, by name. The figures are read from
    ``folder``.
    """
    script = "".join((_HERE / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    study, catalogue = (episodes.study, episodes.catalogue) if episodes else (None, None)
    results = study.results if study else []
    sections = list(with_short_names(sections, results))
    # The page draws its own grid, and a reader may come to any part first.
    by_part = grouped((s for s in sections if s.part != "episodes"), lambda each: each.part)
    legend = legend_of(results)
    grid_words = " ".join({result.arm or "" for result in results} | {m.meaning for _, m in legend})
    page = _template().render(
        title=title,
        parts={
            part: list(explained(map(_uncapped, by_part.get(part, []))))
            for part in get_args(ReportPart)
            if part in by_part or (part == "episodes" and catalogue)
        },
        links=Links(catalogue).of if catalogue else own_links,
        saved=tables,
        embedded=partial(_embedded, folder / "figures"),
        marks=MARKS,
        legend=legend,
        grid_figures=[figure_name("grid", kind) for kind in (study.by_kind if study else ())],
        grid_terms=meanings(grid_words),
        css=(_HERE / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    # One wide character would double the memory that the whole page takes.
    before, after = page.encode("ascii", "xmlcharrefreplace").decode().split(_DATA)
    files = script_element("tables", as_json(tables), _PLAIN_CHARACTERS / 10)
    return "".join([before, files, *(episodes.elements if episodes else ()), after])


def _uncapped(section: Section) -> Section:
    """Return the section with each truncated table in full, and without its note about the cut.

    A table that left out more than ``_MOST_ROWS`` rows stays truncated.
    """
    blocks: list[Block] = []
    for block in section.blocks:
        table = blocks[-1] if blocks and isinstance(block, Note) else None
        if isinstance(table, ReportTable) and 0 < len(table.left_out) <= _MOST_ROWS:
            blocks[-1] = replace(table, rows=table.whole.rows, left_out=())
        else:
            blocks.append(block)
    return replace(section, blocks=blocks)


def _elements(catalogue: Catalogue, folder: Path) -> Iterator[str]:
    """Yield ``<script>`` elements of JSON: the episodes' index, then each question's transcripts.

    Only one question at a time need then be in memory here, or be unpacked by the page.
    """
    yield script_element("catalogue", as_json(catalogue.as_view()), float("inf"))
    transcripts = Transcripts(catalogue.entries, folder)
    share = _PLAIN_CHARACTERS / len(catalogue.by_question)
    for number, entries in enumerate(catalogue.by_question):
        yield script_element(f"question-{number}", transcripts.of_question(entries), share)


@functools.cache
def _template() -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "text": printable,
        "kind": lambda block: type(block).__name__,
        "percent": lambda share: f"{100 * share:.1f}%",
        "curves": _curves,
        "breakable": _breakable,
        "with_code": _with_code,
        "is_wordy": _is_wordy,
        "layout": _layout,
    }
    return environment.from_string((_HERE / "page.html").read_text(encoding="utf-8"))


def _breakable(text: str) -> str:
    """Return HTML in which a long name may wrap after ``/``, ``:`` or ``_``, but not a prefix."""
    from markupsafe import Markup

    return Markup("<wbr>").join(_BREAKS.split(printable(text)))


def _with_code(sentence: str) -> str:
    """Return HTML in which the SPARQL that a sentence quotes is set as code."""
    from markupsafe import Markup

    pieces = enumerate(map(_breakable, code_pieces(printable(sentence))))
    return Markup().join(Markup("<code>%s</code>") % p if at % 2 else p for at, p in pieces)


def _is_wordy(table: ReportTable) -> bool:
    """Return whether a table has sentences beside other columns. A phone makes each row a card."""
    has_sentences = any(cell.count(" ") > 5 for row in table.rows for cell in row)
    return has_sentences and len(table.header) > 2 and not (table.bars or table.shades)


def _layout(section: Section) -> str:
    """Return the CSS class that sets the ranking and the reasons side by side, or "" for others."""
    names = [
        block.name for block in section.blocks if isinstance(block, ReportTable) and block.bars
    ]
    return next((each for each in ("results", "reasons") if names and each in names[0]), "")


def _curves(readout: Readout) -> str:
    return as_json([[curve.spends, curve.attempts] for curve in readout.curves])


def _embedded(folder: Path, name: str) -> tuple[str, str] | None:
    """Return a saved figure's suffix and its content as a data URL, or None if it is missing."""
    suffix, media = "svg", "svg+xml"
    if not (folder / f"{name}.svg").exists():
        return None
    if (folder / f"{name}.svg").stat().st_size > _LARGEST_SVG:
        suffix = media = "png"
    content = base64.b64encode((folder / f"{name}.{suffix}").read_bytes()).decode()
    return suffix, f"data:image/{media};base64,{content}"
