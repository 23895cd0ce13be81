"""Scripted agents, which no model is behind. Each sends its queries and hands in the last table."""

import os

PREFIXES = """\
PREFIX : <http://example.org/orchard/>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
"""
QUERIES = {
    "careful": {
        "north": ["SELECT ?fruit ?tree { ?tree :growsIn :north ; :bears ?fruit }"],
        "ranked": ["SELECT ?t { ?t :growsIn :south ; :yieldKg ?kg } ORDER BY ?kg"],
        "best": ["SELECT ?t { ?t :yieldKg ?kg } ORDER BY DESC(?kg) ?t LIMIT 1"],
        "pomes": ["SELECT ?t { ?f rdfs:subClassOf+ :pome . ?t :bears ?f }"],
    },
    "hasty": {
        "north": ["SELECT ?fruit { ?tree :grownIn :north ; :bears ?fruit }"],
        "ranked": ["SELECT ?t { ?t :yieldKg ?kg ORDER BY ?kg"],
        "best": ["SELECT ?t { ?t :yieldKg ?kg } ORDER BY DESC(?kg) DESC(?t) LIMIT 1"],
        "pomes": ["SELECT ?t { ?t :bears :pome", "SELECT ?t { ?t :bears :pome }"],
    },
}


class Scripted:
    def __init__(self, model):
        self.model = model

    def run(self, task, log):
        with open("calls.txt", "a") as calls:  # noqa: PTH123
            print(self.model, file=calls)
        log.cost_usd, log.cost_complete = 0.25, True
        log.resolved_model = f"{self.model}-{os.environ.get('MODEL_VERSION', '1')}"
        for query in self.queries(task, log):
            result = task.gateway.call("query", {"sparql": PREFIXES + query})
        if not result.is_error:
            task.gateway.call("submit_answer", {"last_result": True})

    def queries(self, task, log):
        if not task.question.case:
            return QUERIES[self.model][task.question.record]
        field = ":north" if "North" in task.prompt else ":south"
        if (log.resolved_model, field) == ("careful-2", ":south"):
            return ["SELECT ?t { :south :growsIn ?t }"]
        return [f"SELECT ?t {{ ?t :growsIn {field} }}"]


def pytest_okn_agent(model):
    return Scripted(model) if model in QUERIES else None
