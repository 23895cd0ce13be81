from functools import partial

import pytest

from pytest_okn.report.build import write_reports
from pytest_okn.report.document import Figure
from pytest_okn.report.painter import start_painter


def images(folder):
    return {path.name: path.read_bytes() for path in (folder / "figures").iterdir()}


def test_the_painter_draws_the_same_bytes(study_run, no_figures, tmp_path):
    with start_painter() as painter:
        write_reports([study_run], tmp_path, painter)
    assert images(tmp_path) == images(study_run.folder) != {}


def test_an_error_there_is_raised_here_and_later_figures_are_still_drawn(tmp_path):
    broken, folder = Figure("broken", "", partial(divmod, 1)), tmp_path / "figures"
    others = [Figure("blank", "", repr), Figure("closure", "", lambda figure: None)]
    with start_painter() as painter:
        painter.begin([broken, *others], folder)
        with pytest.raises(TypeError, match="divmod"):
            painter.save_figure(broken, folder)
        for figure in others:
            painter.save_figure(figure, folder)
    assert images(tmp_path).keys() == {"blank.png", "blank.svg", "closure.png", "closure.svg"}
