"""Runs in order of time: since when has a score been what it is, and what changed that night?"""

from collections.abc import Sequence
from pathlib import Path

from pytest_okn.report import figures
from pytest_okn.report.destination import drafting
from pytest_okn.report.destination import publish
from pytest_okn.report.document import Figure
from pytest_okn.report.exports import save_tables
from pytest_okn.report.exports import table_files
from pytest_okn.report.exports import with_named_tables
from pytest_okn.report.glossary import explained
from pytest_okn.report.markdown import render_markdown
from pytest_okn.report.page.render import render_page
from pytest_okn.report.run import Run
from pytest_okn.report.terminal import render_terminal
from pytest_okn.report.trend.nights import Night
from pytest_okn.report.trend.nights import nights_of
from pytest_okn.report.trend.sections import trend_sections
from pytest_okn.util.files import write_atomically
from pytest_okn.util.secrets import redact

_TITLE = "Benchmark trend"


def write_trend(runs: Sequence[Run], folder: Path) -> str:
    """Write every file of the trend into ``folder``, and return the text for the terminal."""
    with drafting() as draft:
        return _write_draft(nights_of(runs, folder), draft) + publish(draft, folder, "trend")


def _write_draft(nights: Sequence[Night], folder: Path) -> str:
    sections = list(with_named_tables(trend_sections(nights)))
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Figure):
            figures.save_figure(block, folder / "figures")
    tables = table_files(sections)
    save_tables(tables, folder / "tables")
    write_atomically(folder / "TREND.md", redact(render_markdown(_TITLE, explained(sections))))
    write_atomically(folder / "index.html", redact(render_page(_TITLE, sections, tables, folder)))
    return redact(render_terminal(sections))
