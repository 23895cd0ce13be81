"""Remake reports/example/ and the pictures of its page, from scripted agents."""

import io
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from pytest_okn.report.build import write_reports
from pytest_okn.report.destination import LEDGER
from pytest_okn.report.run import load_run

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "reports" / "example"
PICTURES = ROOT / "docs" / "images"
SCRIPTED = "These agents are scripts that miss on purpose. No figure here is a model's result."
ARGUMENTS = (
    "corpora/embedded/ontology",
    "-pscripts.example_agents",
    *(f"--okn-model=scripted-{name}" for name in ("careful", "hasty", "guesser")),
    "--okn-repeat=2",
    "--tb=no",
    "-q",
)
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "example"
        command = [sys.executable, "-m", "pytest", *ARGUMENTS, f"--okn-out={folder}"]
        status = subprocess.run(command, cwd=ROOT, check=False).returncode
        run = load_run(folder)
        if status != pytest.ExitCode.TESTS_FAILED or run.errors or run.missing:
            sys.exit(f"The run did not finish cleanly, so {EXAMPLE} is left as it was.")
        marked = [
            each.model_copy(update={"notes": [SCRIPTED, *each.notes]}) for each in run.results
        ]
        report = Path(scratch) / "report"
        write_reports([replace(run, results=marked)], report)
        page = report / "index.html"  # the episodes' files are not kept, so their links go
        page.write_text(page.read_text().replace("</style>", ".files { display: none }</style>"))
        for unread in (*report.glob("figures/*.svg"), *report.glob("tables/*")):
            unread.unlink()  # the page holds them, and saves them
        (report / "tables").rmdir()
        (report / LEDGER).unlink()
        if leaks := _files_naming(report, [str(ROOT), scratch, sys.prefix]):
            sys.exit(f"These name a path of this machine: {', '.join(leaks)}")
        shutil.rmtree(EXAMPLE, ignore_errors=True)
        shutil.copytree(report, EXAMPLE)
    _photograph(EXAMPLE / "index.html")


def _photograph(page_file: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1280, "height": 646}, device_scale_factor=1.5)
        page.goto(page_file.as_uri())
        _save_small(page.screenshot(), "report.png")
        page.set_viewport_size({"width": 1280, "height": 760})
        page.goto(f"{page_file.as_uri()}#episodes?verdict=miss")
        page.locator(".grid tr", has_text="cholestasis · expand").locator(".partial").first.click()
        page.wait_for_selector("#view .why")
        _save_small(page.screenshot(), "episode.png")


def _save_small(png: bytes, name: str) -> None:
    image = Image.open(io.BytesIO(png)).quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(PICTURES / name, optimize=True)


def _files_naming(folder: Path, paths: list[str]) -> list[str]:
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if any(p.encode() in file.read_bytes() for p in paths)]


if __name__ == "__main__":
    main()
