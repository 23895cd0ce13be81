"""The federation's templates ship with no cases, and ``pytest-okn cases`` can fill them."""

import shutil

import pytest
from federation.corpus import ROOT

from pytest_okn.cli import main
from pytest_okn.records.reader import read_records

# Without them, nearly all the invented genes of hormone secretion are on the bare term.
INSULIN_GENES = "".join(
    f"<urn:gene:{number}> <https://w3id.org/biolink/vocab/functional_association> "
    "<http://purl.obolibrary.org/obo/GO_0030073> <https://purl.org/okn/frink/kg/pankgraph> .\n"
    for number in range(30)
)


@pytest.mark.parametrize(
    ("name", "found"),
    [("pankgraph-expand_process-genes", "GO_"), ("nde-expand_disease-datasets", "MONDO_")],
)
def test_it_is_filled_from_the_invented_graphs(name, found, invented_file, tmp_path):
    for top in ("corpora", "controls"):
        shutil.copytree(ROOT / top / "federation-wide", tmp_path / top / "federation-wide")
    path = tmp_path / "corpora" / "federation-wide" / f"{name}.rq"
    assert read_records(path, "") == []
    (tmp_path / "more.nq").write_text(INSULIN_GENES)
    data = [f"--data={invented_file}", f"--data={tmp_path / 'more.nq'}"]
    assert main(["cases", str(path), *data, "--count=1", "--max-f1=0.9"]) == 0
    (record,) = read_records(path, "")
    assert f"rdfs:subClassOf* <http://purl.obolibrary.org/obo/{found}" in record.query
