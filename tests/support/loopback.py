"""What the tests' HTTP servers share."""

import threading
from http.server import ThreadingHTTPServer


class LoopbackServer:
    """Serves ``handler`` inside a ``with`` block. The handler finds this as ``server.owner``."""

    def __init__(self, handler, path=""):
        self.closing = threading.Event()  # ends the waits of replies that stall
        self._handler = handler
        self._path = path

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler)
        self._server.owner = self
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._server.server_port}{self._path}"
