"""Writing a report. A part that fails is named in the output, and costs no other part."""

import contextlib
import importlib
import itertools
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pytest_okn.core.files import write_atomically
from pytest_okn.core.secrets import redact
from pytest_okn.core.text import one_line
from pytest_okn.report import figures
from pytest_okn.report.document import Block
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Items
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import Section
from pytest_okn.report.markdown import render_markdown
from pytest_okn.report.page.render import render_page
from pytest_okn.report.questions import question_sections
from pytest_okn.report.run import Run
from pytest_okn.report.spreadsheet import render_csv
from pytest_okn.report.study import Study
from pytest_okn.report.summary import methods
from pytest_okn.report.summary.budgets import budgets
from pytest_okn.report.summary.causes import causes
from pytest_okn.report.summary.findings import findings
from pytest_okn.report.summary.grid import grid
from pytest_okn.report.summary.records import graph_or_join
from pytest_okn.report.summary.records import spread
from pytest_okn.report.summary.results import breakdown
from pytest_okn.report.summary.results import headline
from pytest_okn.report.summary.results import who_expanded
from pytest_okn.report.summary.spend import time_and_cost
from pytest_okn.report.summary.uncertainty import uncertainty
from pytest_okn.report.terminal import render_terminal
from pytest_okn.report.wording import figure_name
from pytest_okn.runs.result import Result

OUTPUTS = ("SUMMARY.md", "QUESTIONS.md", "episodes.csv", "index.html", "figures")

_MODULE_OF_KIND = {"rows": "grounding", "rdf": "oracle", "prose": "prose"}
# These come and go with the results, and a resumed run must not keep an old one.
_CHANGING_FIGURES = ("grid", "budget-server", "budget-usd", "scores")


def write_reports(runs: Sequence[Run], folder: Path) -> str:
    """Write every file of the report into ``folder``, and return the short form."""
    return Report(Study.of(runs), folder).write()


class Report:
    def __init__(self, study: Study, folder: Path) -> None:
        self.problems: list[str] = []
        self._study = study
        self._folder = folder

    def write(self) -> str:
        study, label = self._study, " (partial)" if self._study.is_partial else ""
        self._write("episodes.csv", lambda: render_csv(study))
        self._write(
            "QUESTIONS.md", lambda: render_markdown(f"Questions{label}", question_sections(study))
        )
        with self._trying("Clearing old figures"):
            for name, kind in itertools.product(_CHANGING_FIGURES, _MODULE_OF_KIND):
                figures.remove_figure(figure_name(name, kind), self._folder / "figures")
        sections = [
            replace(section, blocks=[self._drawn(block) for block in section.blocks])
            for section in self._sections()
        ]
        title = f"Benchmark report{label}"
        self._write(
            "index.html",
            lambda: render_page(title, sections + self._confession(), study, self._folder),
        )
        self._write("SUMMARY.md", lambda: render_markdown(title, sections + self._confession()))
        return redact(render_terminal(sections + self._confession()))

    def _sections(self) -> Iterator[Section]:
        def whole(*topics: Callable[[Study], list[Section]]) -> list[partial[list[Section]]]:
            return [partial(topic, self._study) for topic in topics]

        def by_kind(
            *topics: Callable[[str, Sequence[Result]], list[Section]],
        ) -> list[partial[list[Section]]]:
            kinds = self._study.by_kind.items()
            return [partial(topic, kind, results) for kind, results in kinds for topic in topics]

        for build in (
            *whole(methods.overview, methods.methods),
            *by_kind(headline, grid, breakdown, who_expanded, causes, particulars),
            *whole(methods.errors, time_and_cost, findings),
            *by_kind(budgets, graph_or_join, spread, uncertainty),
        ):
            with self._trying(f"The section on {build.func.__name__.replace('_', ' ')}"):
                yield from build()

    def _drawn(self, block: Block) -> Block:
        if not isinstance(block, Figure):
            return block
        with self._trying(f"The figure {block.name}"):
            figures.remove_figure(block.name, self._folder / "figures")
            figures.save_figure(block, self._folder / "figures")
            return block
        return Paragraph(f"The figure {block.name} could not be drawn.")

    def _write(self, name: str, render: Callable[[], str]) -> None:
        with self._trying(name):
            (self._folder / name).unlink(missing_ok=True)  # an old one must not pass for new
            write_atomically(self._folder / name, redact(render()))

    @contextlib.contextmanager
    def _trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.problems.append(one_line(f"{what} failed: {type(error).__name__}: {error}"))

    def _confession(self) -> list[Section]:
        if not self.problems:
            return []
        remedy = Paragraph("No result is lost. `pytest-okn report RUN` writes the report again.")
        return [Section("Missing from this report", [Items(self.problems), remedy], True)]


def particulars(kind: str, results: Sequence[Result]) -> list[Section]:
    """The sections that only this kind of record has. Their imports are paid for only here."""
    module = importlib.import_module(f"{__package__}.{_MODULE_OF_KIND[kind]}")
    sections: list[Section] = module.sections(results)
    return sections
