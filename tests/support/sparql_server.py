"""A SPARQL endpoint on loopback that answers from a small graph, or misbehaves on cue."""

import contextlib
from dataclasses import dataclass
from dataclasses import field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs

import pyoxigraph

from pytest_okn.graph.evidence import TRIVIAL_QUERY
from support.loopback import LoopbackServer
from support.project import GRAPH


@dataclass
class Reply:
    status: int = 200
    body: str = ""
    headers: dict = field(default_factory=dict)
    stall_s: float = 0.0  # before the first byte
    drip_s: float = 0.0  # between bytes


class SparqlServer(LoopbackServer):
    """``script`` maps a query to a ``Reply``, or to None for the true answer."""

    def __init__(self, script=lambda query: None, trig=GRAPH, is_union=True, post_status=None):
        super().__init__(_Handler, "/sparql")
        self.script = script
        self.is_union = is_union
        self.post_status = post_status  # with which it refuses any POST
        self.queries = []
        self.requests = []
        self.load(trig)

    def load(self, trig):
        self.store = pyoxigraph.Store()
        self.store.load(trig, pyoxigraph.RdfFormat.TRIG)

    def answer(self, query):
        try:
            is_union = self.is_union and "FROM" not in query
            results = self.store.query(query, use_default_graph_as_union=is_union)
        except SyntaxError as error:
            return Reply(400, str(error))
        return Reply(body=results.serialize(format=pyoxigraph.QueryResultsFormat.JSON).decode())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        owner = self.server.owner
        form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        if self.command == "GET":
            form = parse_qs(self.path.partition("?")[2])
        elif owner.post_status:
            self.send_error(owner.post_status)
            return
        query = form.get("query", [""])[0]
        if query != TRIVIAL_QUERY:  # with which an Endpoint looks at the default graph
            owner.queries.append(query)
            owner.requests.append((self.headers, form))
        reply = owner.script(query) or owner.answer(query)
        body = reply.body.encode()
        headers = {"Content-Type": "application/sparql-results+json", "Content-Length": len(body)}
        owner.closing.wait(reply.stall_s)
        with contextlib.suppress(ConnectionError):
            self.send_response(reply.status)
            for header in (headers | reply.headers).items():
                self.send_header(*header)
            self.end_headers()
            for chunk in [bytes([byte]) for byte in body] if reply.drip_s else [body]:
                self.wfile.write(chunk)
                owner.closing.wait(reply.drip_s)

    do_GET = do_POST

    def log_message(self, *args):
        pass
