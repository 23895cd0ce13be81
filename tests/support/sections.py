"""Reading a report's sections in a test."""

from pytest_okn.report.document import ReportTable
from pytest_okn.report.markdown import render_markdown


def tables(sections):
    """The rows of each table."""
    blocks = (block for section in sections for block in section.blocks)
    return [
        [list(row) for row in block.shown.rows]
        for block in blocks
        if isinstance(block, ReportTable)
    ]


def text(sections):
    return render_markdown("", sections).replace("\\", "")


OUTPUTS = ("SUMMARY.md", "QUESTIONS.md", "episodes.csv", "index.html", "figures", "tables")
