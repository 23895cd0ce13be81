"""Only what pytest-okn can show it wrote is replaced or deleted."""

import itertools
import shutil

import pytest

from pytest_okn.report import destination
from pytest_okn.report.build import write_reports
from pytest_okn.report.destination import LEDGER
from pytest_okn.report.destination import drafting
from pytest_okn.report.destination import make_room
from pytest_okn.runs.folder import RunFolder
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import write_atomically
from support.constructed import result
from support.constructed import run_of


def fill(folder, files):
    for name, text in files.items():
        write_atomically(folder / name, text, durable=False)


def publish(folder, files):
    with drafting() as draft:
        fill(draft, files)
        return destination.publish(draft, folder, "trend")


def held(folder):
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))
    return {name: (folder / name).read_text() for name in names if not name.startswith(".")}


def test_our_old_files_go_and_a_users_copies_and_edits_stay(tmp_path):
    publish(tmp_path, dict.fromkeys(["tables/a.tex", "tables/b.tex", "figures/c.svg"], "old"))
    mine = {"tables/a.tex": "edited", "tables/copy.tex": "old", "index.html": "mine"}
    fill(tmp_path, mine)
    for text in ("new", "newer"):
        said = publish(tmp_path, {"tables/a.tex": text, "index.html": text})
        assert held(tmp_path) == mine | {"tables/a.new.tex": text, "index.new.html": text}
        assert f"Kept your {tmp_path}/tables/a.tex. The new one is" in said
    (tmp_path / "tables/a.tex").unlink()
    assert publish(tmp_path, {"tables/a.tex": "last"}) == ""
    assert held(tmp_path) == mine | {"tables/a.tex": "last"}


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("writes", range(4))
def test_a_folder_left_half_written_is_still_ours(tmp_path, monkeypatch, writes, is_first):
    names, count = ["figures/a.png", "TREND.md"], itertools.count()

    def dying(*arguments, **options):
        if next(count) == writes:
            raise KeyboardInterrupt
        write_atomically(*arguments, **options)

    if not is_first:
        publish(tmp_path, dict.fromkeys(names, "1"))
    monkeypatch.setattr(destination, "write_atomically", dying)
    with pytest.raises(KeyboardInterrupt):
        publish(tmp_path, dict.fromkeys(names, "2"))
    make_room(tmp_path, "trend")
    assert publish(tmp_path, dict.fromkeys(names, "3")) == ""
    assert held(tmp_path) == dict.fromkeys(names, "3")


def test_a_report_with_no_ledger_is_rewritten_and_none_of_it_is_lost(tmp_path, no_figures):
    write_reports([run_of([result(model="earlier")], tmp_path)], tmp_path)
    (tmp_path / LEDGER).unlink()
    (tmp_path / "SUMMARY.md").write_text("# Benchmark report\n![grid](figures/grid.png)")
    table = (tmp_path / "tables/results.tex").read_text()
    fill(tmp_path, {"tables/paper.tex": table, "figures/grid.png": "an earlier one"})
    make_room(tmp_path, "report")
    said = write_reports([run_of([result(model="later")], tmp_path)], tmp_path)
    (aside,) = tmp_path.glob(".earlier-*")
    assert str(aside) in said
    assert (aside / "tables/results.tex").read_text() == table
    assert [name for name, text in held(tmp_path).items() if "earlier &" in text] == [
        "tables/paper.tex"
    ]
    assert not [name for name in held(tmp_path) if ".new" in name or name.startswith("figures")]


def test_without_a_ledger_the_page_shows_which_figures_are_ours(study_run, tmp_path, no_figures):
    shutil.copytree(study_run.folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / LEDGER).unlink()
    write_reports([run_of([result()], tmp_path)], tmp_path)
    assert list(tmp_path.glob(".earlier-*/figures/grid.png"))
    assert not list(tmp_path.glob("figures/*"))


def test_a_trend_is_no_place_for_a_report(tmp_path):
    publish(tmp_path, {"index.html": "a trend"})
    with pytest.raises(InputError, match="never overwritten"):
        make_room(tmp_path, "report")


def test_a_run_removes_no_folder_that_it_did_not_make(tmp_path):
    for folder in (tmp_path / "new", tmp_path):
        with RunFolder(folder).claimed():
            pass
    assert list(tmp_path.iterdir()) == []
    fill(tmp_path, {".locks/theirs": "x"})
    with pytest.raises(InputError, match="is not pytest-okn's"), RunFolder(tmp_path).claimed():
        pass
    assert (tmp_path / ".locks/theirs").exists()
