"""The build script, as far as it runs without the 210 MB of sources."""

import gzip
import hashlib
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from pyoxigraph import Literal
from pyoxigraph import RdfFormat
from pyoxigraph import parse

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def importable_scripts(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


def test_a_missing_source_names_its_download_and_writes_nothing(tmp_path):
    command = [sys.executable, "-m", "scripts.build_data", tmp_path, "--out", tmp_path / "out"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 2
    assert "is missing: run `pip download --no-deps cellxgene" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_source_is_read_only_while_it_has_the_pinned_checksum(tmp_path):
    from scripts.build_data.sources import Package
    from scripts.build_data.sources import SourceError

    path = tmp_path / "terms.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("terms.tsv", "pinned")
    package = Package(path.name, hashlib.sha256(path.read_bytes()).hexdigest(), "download it")
    assert package.read(tmp_path, "terms.tsv") == b"pinned"

    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("terms.tsv", "changed")
    with pytest.raises(SourceError, match="has SHA-256"):
        package.read(tmp_path, "terms.tsv")


def test_a_graph_is_written_the_same_whatever_the_order_or_the_time(tmp_path):
    from scripts.build_data.trig import write_graph

    awkward = 'a "quoted" \\ label\n} .'
    triples = [("HP:2", "rdfs:subClassOf", "HP:1"), ("HP:1", "rdfs:label", Literal(awkward))]
    path = tmp_path / "g.trig.gz"
    write_graph(tmp_path, "g", "A graph.", triples)
    first = path.read_bytes()
    assert write_graph(tmp_path, "g", "A graph.", triples[::-1] * 2) == 3
    assert path.read_bytes() == first
    assert first[4:8] == bytes(4)  # The gzip header's timestamp.
    assert awkward in {quad.object.value for quad in parse(gzip.decompress(first), RdfFormat.TRIG)}


def test_a_database_has_the_addresses_that_any_registry_gives_it():
    from scripts.build_data.databases import read_registry

    zoo = {
        "synonyms": ["Zoo_ID"],
        "uri_format": "https://www.zoo.example/animal/$1/",
        "providers": [{"uri_format": "https://$1.zoo.example"}],
        "miriam": {"uri_format": "http://old.example/z?id=$1", "pattern": "^[0-9]+$"},
    }
    mirror = {"provides": "zoo", "uri_format": "https://mirror.example/$1"}
    assert [each[:4] for each in read_registry({"zoo": zoo, "mirror": mirror})] == [
        ("zoo", ["mirror"], ["mirror.example/$1"], ""),
        ("zoo", ["zoo", "zooid"], ["old.example/z?id=$1", "zoo.example/animal/$1"], "^[0-9]+$"),
    ]
