"""The real mcp-proto-okn, Oxigraph and claude, in one run. Only the model's words are scripted."""

import json
import urllib.error

import pytest

from support.claude import use_claude
from support.messages_api import MessagesAPI
from support.messages_api import Turn
from support.proto_okn import KG
from support.proto_okn import oxigraph_endpoint
from support.proto_okn import server_command
from support.proto_okn_launcher import only_to

GRAPH = "disease-phenotype"
ANEURYSM = "<http://purl.obolibrary.org/obo/HP_0004942>"
HAS = "<https://w3id.org/biolink/vocab/has_phenotype>"
KEY = f"""SELECT DISTINCT ?disease WHERE {{
  GRAPH <{KG}ubergraph> {{ ?kind <http://www.w3.org/2000/01/rdf-schema#subClassOf>* {ANEURYSM} }}
  GRAPH <{KG}{GRAPH}> {{ ?disease {HAS} ?kind }}
}}"""
# This release adds its FROM only before a WHERE that starts a line.
PLAIN = f"SELECT DISTINCT ?disease\nWHERE {{ ?disease {HAS} {ANEURYSM} }}"
IN_VALUES = f"SELECT DISTINCT ?disease\nWHERE {{ VALUES ?k {{ {ANEURYSM} }} ?disease {HAS} ?k }}"
SCRIPTS = {
    "collision": [IN_VALUES],
    "recovery": [IN_VALUES, PLAIN],
    "typo": [IN_VALUES.removesuffix("}")],
    "default": [PLAIN],
}


def model(request):
    (queries,) = (SCRIPTS[name] for name in SCRIPTS if f"Case {name}." in request.prompt)
    calls = [("query", {"query_string": query}) for query in queries]
    calls.append(("submit_answer", {"last_result": True}))
    return Turn(calls=[calls[request.turn]]) if request.turn < len(calls) else Turn("Done.")


@pytest.mark.slow
def test_blame_and_expansion_on_the_real_server(project, monkeypatch, tmp_path):
    for name in SCRIPTS:
        project.record(f"kg-expand_{name}", KEY, f"Case {name}. Which have an aortic aneurysm?")
    with oxigraph_endpoint() as endpoint, MessagesAPI(model) as api:
        project.profile(
            f"""
            [server]
            command = {json.dumps(server_command(endpoint, GRAPH))}
            [toolsets.no-auto-expand]
            pin = {{ query = {{ auto_expand_descendants = false }} }}
            """,
            sparql=f'endpoint = "{endpoint}"',
        )
        use_claude(monkeypatch, api.url, tmp_path)
        run = project.run(
            "--okn-model haiku --okn-tools all-tools --okn-tools no-auto-expand -rx -k",
            "kg-expand and (default or not no-auto-expand)",
        )

    run.assert_outcomes(xfailed=1, failed=3, passed=1)
    run.stdout.fnmatch_lines(
        [
            "*XPASS(strict)* correct despite an upstream fault: query: rewriter: *",
            "XFAIL *kg-expand_collision*upstream fault: query: rewriter: *",
        ]
    )
    results = {(each["tier"], each["tools"]): each for each in project.results().values()}
    assert {
        name: (each["verdict"], [fault["kind"] for fault in each["upstream"]], each["expansion"])
        for name, each in results.items()
    } == {
        ("collision", "all-tools"): ("upstream", ["rewriter"], "none"),
        ("recovery", "all-tools"): ("correct", ["rewriter"], "server"),
        ("typo", "all-tools"): ("no_answer", [], "none"),
        ("default", "all-tools"): ("correct", [], "server"),
        ("default", "no-auto-expand"): ("wrong", [], "none"),
    }
    pinned = results["default", "no-auto-expand"]
    assert 0 < pinned["recall"] < pinned["precision"] == 1
    assert {"query", "get_descendants", "submit_answer"} <= set(api.requests[0].tools)


def test_the_launcher_refuses_every_other_url():
    with pytest.raises(urllib.error.URLError, match="refused by the test"):
        only_to("http://127.0.0.1/unused").open("file:///")
