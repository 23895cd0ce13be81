"""Other people's records. Their headers name live endpoints, which nothing here contacts."""

import csv
import re
from pathlib import Path

import pytest
import yaml

from pytest_okn.graph.connect import as_run
from pytest_okn.graph.endpoint import Endpoint
from pytest_okn.graph.evidence import TRIVIAL_QUERY
from pytest_okn.graph.readonly import syntax_error
from pytest_okn.query.tree import parse
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.records.reader import read_records
from pytest_okn.util.errors import InputError
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

CASES = Path(__file__).parents[3] / "shared" / "cases" / "records"
EMPTY = Reply(body='{"head": {"vars": ["x"]}, "results": {"bindings": []}}')


@pytest.fixture(scope="module")
def manifest():
    if not CASES.is_dir():
        pytest.skip("the third-party records are not beside this checkout")
    with (CASES / "MANIFEST.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def records(manifest):
    """Each record that has a summary, with its row of the manifest."""
    rows = [row for row in manifest if "no-summary" not in row["features"]]
    assert len(rows) > 50
    return [(read_records(CASES / row["file"], "theirs")[0], row) for row in rows]


@pytest.fixture(scope="module")
def selects(records):
    """A key is a table, so a CONSTRUCT is read but never run."""
    return [
        (record, row) for record, row in records if not re.search("(?im)^construct", record.query)
    ]


def as_grlc_reads_it(path):
    """The whole header as one YAML document; or, where that fails, the summary's line."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    header = "\n".join(line[2:] for line in lines if line.startswith("#+"))
    try:
        fields = yaml.safe_load(header)
        return fields["summary"].strip(), fields.get("tags", [])
    except yaml.YAMLError:
        return re.search("summary:(.*)", header)[1].strip(), re.findall(r"(?m)^ +- (.+)", header)


def test_summaries_and_tags_are_intact(records):
    for record, row in records:
        assert (record.summary, record.tags) == as_grlc_reads_it(record.path), row["file"]


def test_a_record_with_no_summary_is_told_to_get_one(manifest):
    for row in manifest:
        if "no-summary" in row["features"]:
            with pytest.raises(InputError, match="there is no summary"):
                read_records(CASES / row["file"], "theirs")


def test_every_query_reaches_an_endpoint_as_written(selects):
    with SparqlServer(lambda query: None if query == TRIVIAL_QUERY else EMPTY) as server:
        for record, _ in selects:
            Endpoint(server.url).select(record.query)
    for (record, row), sent in zip(selects, server.queries, strict=True):
        lines = record.path.read_text(encoding="utf-8-sig").splitlines()
        written = " ".join(line for line in lines if not line.startswith("#+"))
        assert sent.split() == written.split(), row["file"]


def test_every_query_can_be_read(selects):
    for record, row in selects:
        tree = parse(record.query)
        unordered = tree.query.is_cut and not tree.query.order_by
        assert unordered == ("limit-without-order" in row["features"]), row["file"]
        assert not (tree.unread and row["pyoxigraph"] == "ok"), row["file"]


def test_a_query_that_names_no_graph_is_scoped_to_its_tags(selects):
    spec = SparqlSpec(graph_prefix="http://example.org/", scope_by_tags=True)
    for record, row in selects:
        if record.tags and "uses-graph" not in row["features"]:
            query = as_run(record.query, record.tags, spec)
            graphs = [str(each.name) for each in parse(query).query.dataset]
            assert graphs == [f"<http://example.org/{tag}>" for tag in record.tags], row["file"]
            if row["pyoxigraph"] == "ok":
                assert syntax_error(query) is None, row["file"]


def test_every_file_is_one_item(manifest, pytester):
    result = pytester.runpytest(CASES, "--okn-check", "--collect-only", "-q")
    items = [line for line in result.outlines if "::" in line]
    assert len(items) == len(manifest)
    assert sum(item.endswith("[check]") for item in items) == sum(
        "no-summary" not in row["features"] for row in manifest
    )
