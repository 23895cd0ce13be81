import json
from pathlib import Path

import pytest

from pytest_okn.cli import main
from pytest_okn.records.reader import read_records


class Importer:
    """Imports into ``out``, in an empty working folder."""

    def __init__(self, capsys):
        self.out = Path("out")
        self._capsys = capsys

    def __call__(self, name, content, *more):
        """Write a source (a list is JSON Lines) and import it. Returns the records, by name."""
        self.write(name, content)
        return self.run(name, *more)

    def write(self, name, content):
        if isinstance(content, list):
            content = "\n".join(map(json.dumps, content))
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")

    def run(self, *arguments):
        self.status = main(["import", *map(str, arguments), "--out", str(self.out)])
        self.said = "".join(self._capsys.readouterr())
        return {path.stem: read_records(path, "out")[0] for path in sorted(self.out.glob("*.rq"))}


@pytest.fixture
def importer(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Importer(capsys)
