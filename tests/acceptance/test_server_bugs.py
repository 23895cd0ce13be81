"""Two bugs put into the real mcp-proto-okn, behind a real Oxigraph. Only the agent is scripted."""

import csv
import json
import re
from pathlib import Path

import pytest

from support.proto_okn import KG
from support.proto_okn import edited_build
from support.proto_okn import oxigraph_endpoint
from support.proto_okn import server_command

pytestmark = pytest.mark.slow

GRAPH = "disease-phenotype"
ANEURYSM = "<http://purl.obolibrary.org/obo/HP_0004942>"
VASCULATURE = "<http://purl.obolibrary.org/obo/HP_0002597>"
HAS = "<https://w3id.org/biolink/vocab/has_phenotype>"
KEY = f"""SELECT DISTINCT ?disease WHERE {{
  GRAPH <{KG}ubergraph> {{ ?kind <http://www.w3.org/2000/01/rdf-schema#subClassOf>%s {ANEURYSM} }}
  GRAPH <{KG}{GRAPH}> {{ ?disease {HAS} ?kind }}
}}"""
PLAIN = f"SELECT DISTINCT ?disease\nWHERE {{ ?disease {HAS} {ANEURYSM} }}"
AGENT = f"""
query = {{"query_string": {PLAIN!r}, "auto_expand_descendants": "exactly" not in task.prompt}}
for call in [("get_schema", {{}}), ("query", query), ("submit_answer", {{"last_result": True}})]:
    log.add_turn()
    task.gateway.call(*call)
"""
FINDS_NOTHING = ('kg/{kg_name}>\\n"', 'kg/{kg_name}/>\\n"')
SCHEMA_RAISES = ("query_schema(compact=compact)", "query_schema(format=compact)")


@pytest.fixture
def night(project, tmp_path):
    project.record("kg-expand_aneurysm", KEY % "*", "Which have an aortic aneurysm?")
    project.record("kg-exact_aneurysm", PLAIN, "Which have exactly an aortic aneurysm?")
    project.agent(AGENT)
    with oxigraph_endpoint() as endpoint:

        def night(edit):
            command = server_command(endpoint, GRAPH, edited_build(tmp_path / "build", edit))
            project.profile(
                f"[server]\ncommand = {json.dumps(command)}", sparql=f'endpoint = "{endpoint}"'
            )
            project.run("--okn-model scripted -k aneurysm")
            return (project.path / "run" / "SUMMARY.md").read_text().replace("\\", "")

        yield night


def test_a_build_whose_queries_find_nothing(project, night):
    summary = night(FINDS_NOTHING)
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    assert re.search(r"The server gave 0 rows.*", readme)[0] in summary
    assert "dead pattern" not in summary
    project.profile(sparql='data = ["gone.trig"]')
    project.run("--okn-rescore=run", out="again")
    for folder in ("run", "again"):
        results = project.results(folder).values()
        assert [(each["verdict"], each["diagnoses"]) for each in results] == [("upstream", [])] * 2


def test_finding_nothing_for_a_term_deeper_than_the_server_expands(project, night):
    for name in ("kg-expand_aneurysm", "kg-exact_aneurysm"):
        project.record(name, (KEY % "*").replace(ANEURYSM, VASCULATURE), "Which affect vessels?")
    project.agent(AGENT.replace(ANEURYSM, VASCULATURE).replace('("get_schema", {}), ', ""))
    night(FINDS_NOTHING)
    faults = [fault for each in project.results().values() for fault in each["upstream"]]
    assert [fault["kind"] for fault in faults] == ["other-rows"] * 2


def test_a_build_whose_schema_raises(project, night):
    summary = night(SCHEMA_RAISES)
    assert [each["verdict"] for each in project.results().values()] == ["correct"] * 2
    assert "get_schema failed on all of its 2 calls" in summary
    assert "unexpected keyword argument 'format'" in summary
    assert "Nothing went wrong" not in summary
    with (project.path / "run" / "tables" / "tools.csv").open() as file:
        rows = {row["tool"]: row for row in csv.DictReader(file)}
    assert [rows[name]["upstream errors"] for name in ("get_schema", "query")] == ["2", "0"]
    assert rows["visualize_schema"]["calls"] == "0"
