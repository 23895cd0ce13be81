"""Runs mcp-proto-okn against a loopback endpoint. Usage: ENDPOINT GRAPH [FOLDER OF ANOTHER BUILD]

The server has no option for that, so its one fixed URL is redirected and all others are refused.
"""

import sys
import urllib.error
import urllib.request

HOST = "https://frink.apps.renci.org"
FEDERATION = f"{HOST}/federation/sparql?"


class LoopbackOnly(urllib.request.BaseHandler):
    def __init__(self, endpoint):
        self._endpoint = endpoint
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def default_open(self, request):
        if not request.full_url.startswith(FEDERATION):
            raise urllib.error.URLError(f"refused by the test: {request.full_url}")
        request.full_url = f"{self._endpoint}?{request.full_url.removeprefix(FEDERATION)}"
        return self._opener.open(request, timeout=request.timeout)


def only_to(endpoint):
    """An opener with no handler that could reach a network by itself."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(LoopbackOnly(endpoint))
    return opener


if __name__ == "__main__":
    endpoint, graph, *build = sys.argv[1:]
    sys.path[:0] = build
    urllib.request.install_opener(only_to(endpoint))
    sys.argv[1:] = ["--endpoint", f"{HOST}/{graph}/sparql"]

    from mcp_proto_okn.server import main

    main()
