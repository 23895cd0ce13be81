"""From a profile's ``[sparql]`` to the graphs that it names."""

from urllib.parse import quote

from pytest_okn import data
from pytest_okn.graph.dataset import has_from
from pytest_okn.graph.dataset import with_dataset
from pytest_okn.graph.facts import reads_named_graphs
from pytest_okn.graph.source import Source
from pytest_okn.graph.store import LocalStore
from pytest_okn.graph.store import MissingData
from pytest_okn.query.tree import parse
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.util.secrets import read_secret

EMBEDDED = "embedded data, not the live federation"
NO_GRAPH = MissingData("no graph", "This run has no graph. Give --okn-data or --okn-endpoint.")


def connect(spec: SparqlSpec) -> Source:
    """Return what to query for ``spec``: its endpoint, its RDF files, or else the bundled data."""
    if spec.endpoint:
        from pytest_okn.graph.endpoint import Endpoint

        token = read_secret(spec.token_env, "[sparql] token_env") if spec.token_env else None
        return Endpoint(spec.endpoint, spec.timeout, token)
    if spec.data:
        return LocalStore(spec.data, ", ".join(path.name for path in spec.data), spec.timeout)
    return LocalStore(data.federation_files(), EMBEDDED, spec.timeout)


def as_run(query: str, tags: list[str], spec: SparqlSpec) -> str:
    """Return a record's query as it is sent, with a FROM clause for the graph of each tag.

    It is unchanged unless ``spec.scope_by_tags`` is set and it has no FROM or GRAPH of its own.
    """
    if not spec.scope_by_tags or has_from(query) or reads_named_graphs(parse(query).root):
        return query
    # A frozen key is known by the hash of this text, so not even its spaces may change.
    return with_dataset(query, "".join(f" FROM <{spec.graph_prefix}{quote(tag)}> " for tag in tags))
