"""A night on the real mcp-proto-okn and Oxigraph, replayed on the same build and on broken ones."""

import json
import re
import shlex

import pytest

from pytest_okn.cli import main
from support.proto_okn import KG
from support.proto_okn import edited_build
from support.proto_okn import oxigraph_endpoint
from support.proto_okn import server_command

GRAPH = "disease-phenotype"
HAS = "<https://w3id.org/biolink/vocab/has_phenotype>"
TERMS = {"aneurysm": "HP_0004942", "heart": "HP_0001627"}
AGENT = """
term = f"<http://purl.obolibrary.org/obo/{task.prompt.split()[0]}>"
query = f"SELECT DISTINCT ?disease\\nWHERE {{ ?disease %s {term} }}"
task.gateway.call("get_schema", {})
task.gateway.call("create_chat_transcript", {})
task.gateway.call("query", {"query_string": query})
task.gateway.call("submit_answer", {"last_result": True})
"""
# As released, get_schema raises whenever it cannot fetch a graph's metadata, as is so here.
MEND = (", format='compact')", ")")
BUILDS = {
    "no-rows": (
        [MEND, ("frink/kg/{kg_name}>", "frink/graph/{kg_name}>")],
        r"broken: query gave \d+ rows, and now gives 0$",
    ),
    "no-schema": (
        [],
        r"broken: get_schema worked, and now fails: .*'format'",
    ),
    "shallow": (
        [MEND, ("max_depth: int = 5", "max_depth: int = 1")],
        r"broken: query gave \d+ rows, and now gives [1-9]",
    ),
}


def key(term):
    return f"""SELECT DISTINCT ?disease WHERE {{
      GRAPH <{KG}ubergraph> {{ ?kind <http://www.w3.org/2000/01/rdf-schema#subClassOf>*
        <http://purl.obolibrary.org/obo/{term}> }}
      GRAPH <{KG}{GRAPH}> {{ ?disease {HAS} ?kind }}
    }}"""


@pytest.mark.slow
def test_the_same_build_is_green_and_each_broken_one_red(project, tmp_path, capsys):
    def use(build):
        command = json.dumps(server_command(endpoint, GRAPH, build))
        project.profile(f"[server]\ncommand = {command}", sparql=f'endpoint = "{endpoint}"')

    for name, term in TERMS.items():
        project.record(f"kg-expand_{name}", key(term), f"{term} is a phenotype of which diseases?")
    project.agent(AGENT % HAS)
    with oxigraph_endpoint() as endpoint:
        use(edited_build(tmp_path / "good", MEND))
        night = "--okn-model scripted --okn-repeat 3 --okn-probes 0 -k kg-expand"
        project.run(night, "--okn-label=good").assert_outcomes(passed=6)
        for _ in range(10):
            replay = project.run("--okn-replay=run", out=None)
            assert (replay.ret, "6 calls: 2 same." in replay.stdout.str()) == (0, True)

        for name, (edits, message) in BUILDS.items():
            use(edited_build(tmp_path / name, *edits))
            replay = project.run("--okn-replay=run", out=None)
            assert replay.ret == pytest.ExitCode.TESTS_FAILED
            replay.stdout.re_match_lines([message, r"  call: (query|get_schema) \{"])
            (command,) = re.findall(r"repeat it: pytest-okn (.*)", replay.stdout.str())
            assert main(shlex.split(command)) == (name == "no-schema")
        assert "  tool `query`: `max_depth`: default 5, now 1" in replay.outlines

        use(tmp_path / "no-rows")
        assert project.run(night, "--okn-label=bad --okn-compare=run", out="red").ret == 1
    opening = (project.path / "red/SUMMARY.md").read_text().partition("Overview")[0]
    assert re.search(r"dropped.*was good; is now bad.*and now gives 0.*SELECT", opening, re.DOTALL)
