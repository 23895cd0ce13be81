import pytest

from pytest_okn.report import figures
from pytest_okn.report.build import write_reports
from support.constructed import constructed_study


@pytest.fixture(scope="session")
def study_run(tmp_path_factory):
    """The constructed run, with its whole report. Tests only read it."""
    run = constructed_study(tmp_path_factory.mktemp("constructed"))
    write_reports([run], run.folder)
    return run


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(figures, "save_figure", lambda figure, folder: None)
