"""Writing a report. A part that fails is named in the output, and the rest is still written."""

import contextlib
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pytest_okn.core.kinds import kind_named
from pytest_okn.report import figures
from pytest_okn.report.destination import drafting
from pytest_okn.report.destination import publish
from pytest_okn.report.document import Alert
from pytest_okn.report.document import Block
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportPart
from pytest_okn.report.document import Section
from pytest_okn.report.exports import save_tables
from pytest_okn.report.exports import table_files
from pytest_okn.report.exports import with_named_tables
from pytest_okn.report.exports import with_short_names
from pytest_okn.report.markdown import render_markdown
from pytest_okn.report.page.render import Episodes
from pytest_okn.report.page.render import render_page
from pytest_okn.report.questions import question_sections
from pytest_okn.report.run import Run
from pytest_okn.report.spreadsheet import render_csv
from pytest_okn.report.study import Study
from pytest_okn.report.summary import methods
from pytest_okn.report.summary.budgets import budgets
from pytest_okn.report.summary.faults import whose_fault
from pytest_okn.report.summary.findings import findings
from pytest_okn.report.summary.grid import grid
from pytest_okn.report.summary.lead import main_reasons
from pytest_okn.report.summary.lead import overview
from pytest_okn.report.summary.lead import ranking
from pytest_okn.report.summary.lead import red_night
from pytest_okn.report.summary.records import graph_or_join
from pytest_okn.report.summary.records import spread
from pytest_okn.report.summary.results import breakdown
from pytest_okn.report.summary.results import by_arm
from pytest_okn.report.summary.results import by_category
from pytest_okn.report.summary.results import by_corpus
from pytest_okn.report.summary.results import without_faults
from pytest_okn.report.summary.spend import time_and_cost
from pytest_okn.report.summary.templates import by_template
from pytest_okn.report.summary.templates import template_intervals
from pytest_okn.report.summary.tools import tools
from pytest_okn.report.summary.uncertainty import uncertainty
from pytest_okn.report.terminal import fitted
from pytest_okn.report.terminal import render_terminal
from pytest_okn.report.wording import listed
from pytest_okn.runs.result import Result
from pytest_okn.util.files import write_atomically
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import one_line

_MOST_WORDS = 460  # with the title, the last line and the gate's verdict, under 500
_THE_REST = "The rest is in index.html, and every table in tables/."


def particulars(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the report's sections that are specific to one type of question, such as "prose"."""
    return kind_named(kind).sections(results)


def other_scores(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the report's sections on the secondary scores of one type of question, if any."""
    build = kind_named(kind).other_scores
    return build(results) if build else []


_OfStudy = Callable[[Study], list[Section]]
_OfKind = Callable[[str, Sequence[Result]], list[Section]]

# In the order of a reader's questions: what happened, why, how surely, at what cost, and how.
_CONTENTS: list[tuple[ReportPart, list[_OfStudy], list[_OfKind]]] = [
    ("summary", [red_night, overview], [ranking, main_reasons]),
    ("summary", [whose_fault], [other_scores, without_faults, by_arm, by_category, by_template]),
    ("episodes", [], [grid]),
    ("misses", [], [particulars]),
    ("misses", [methods.errors, findings], []),
    ("scores", [], [uncertainty, template_intervals, by_corpus, breakdown, graph_or_join, spread]),
    ("cost", [time_and_cost, tools], [budgets]),
    ("methods", [methods.methods, methods.data_and_credits], []),
]


def write_reports(runs: Sequence[Run], folder: Path) -> str:
    """Write every file of the report into ``folder``, and return the text for the terminal."""
    return Report(Study.of(runs), folder).write()


def _subject(study: Study) -> str:
    """Return the corpora, dates and labels that tell this report from others, for its title."""
    manifests = [run.info.manifest for run in study.runs]
    corpora = {episode.corpus for each in manifests for episode in each.plan.episodes} - {"."}
    dates = sorted(each.started.partition("T")[0] for each in manifests)
    labels = dict.fromkeys(each.settings.label for each in manifests if each.settings.label)
    span = " to ".join(dict.fromkeys((dates[0], dates[-1])))
    return one_line(
        ", ".join(filter(None, [listed(sorted(corpora), 3), span, listed([*labels], 3)]))
    )


class Report:
    """Writes a study's report into a folder, and collects in ``problems`` the parts that failed."""

    def __init__(self, study: Study, folder: Path) -> None:
        self.problems: list[str] = []
        self._study = study
        self._folder = folder

    def write(self) -> str:
        """Write every file, and return the text for the terminal."""
        with drafting() as draft:
            return self._write_draft(draft) + publish(draft, self._folder, "report")

    def _write_draft(self, draft: Path) -> str:
        study, label = self._study, " (partial)" if self._study.is_partial else ""
        sections = list(with_named_tables(self._sections()))
        self._write(draft / "episodes.csv", lambda: render_csv(study))
        self._write(
            draft / "QUESTIONS.md",
            lambda: render_markdown(f"Questions{label}", question_sections(study)),
        )
        episodes = None
        with self._trying("Putting the episodes on the page"):
            episodes = Episodes(study, self._folder) if study.entries else None
        sections = [replace(s, blocks=[self._drawn(b, draft) for b in s.blocks]) for s in sections]
        tables = {}
        with self._trying("Saving the tables"):
            tables = table_files(with_short_names(sections, study.results))
            save_tables(tables, draft / "tables")
        title = f"Benchmark report{label}: {_subject(study)}"
        self._write(
            draft / "index.html",
            lambda: render_page(title, self._confessing(sections), tables, draft, episodes),
        )
        self._write(
            draft / "SUMMARY.md",
            lambda: f"{render_markdown(title, self._short(sections))}\n{_THE_REST}\n",
        )
        return redact(f"{render_terminal(self._short(sections))}\n\n{_THE_REST}")

    def _short(self, sections: list[Section]) -> list[Section]:
        return fitted(self._confessing(sections), _MOST_WORDS)

    def _sections(self) -> Iterator[Section]:
        for part, of_study, of_kind in _CONTENTS:
            builds: list[tuple[str | None, partial[list[Section]]]]
            builds = [(None, partial(topic, self._study)) for topic in of_study]
            for kind, results in self._study.by_kind.items():
                builds += [(kind, partial(topic, kind, results)) for topic in of_kind]
            for about, build in builds:
                with self._trying(f"The section on {build.func.__name__.replace('_', ' ')}"):
                    yield from (replace(section, part=part, kind=about) for section in build())

    def _drawn(self, block: Block, draft: Path) -> Block:
        if not isinstance(block, Figure):
            return block
        with self._trying(f"The figure {block.name}"):
            figures.save_figure(block, draft / "figures")
            return block
        return Paragraph(f"The figure {block.name} could not be drawn.")

    def _write(self, path: Path, render: Callable[[], str]) -> None:
        with self._trying(path.name):
            write_atomically(path, redact(render()), durable=False)

    @contextlib.contextmanager
    def _trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.problems.append(one_line(f"{what} failed: {type(error).__name__}: {error}"))

    def _confessing(self, sections: list[Section]) -> list[Section]:
        """Return the sections, with a list of any that could not be built after the overview."""
        if not self.problems:
            return sections
        remedy = Paragraph("No result is lost. `pytest-okn report RUN` writes the report again.")
        missing = Section("Missing from this report", [Alert(self.problems), remedy], True)
        return [*sections[:1], missing, *sections[1:]]
