"""A real Virtuoso on loopback, with a database of its own."""

import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

import pytest

from pytest_okn.util.processes import StderrTail
from pytest_okn.util.processes import guarded_process

USER, PASSWORD = "reader", "made-up-password"
_BIN = Path(__file__).parents[2] / ".tools" / "bin"
_INI = """\
[Parameters]
ServerPort = 127.0.0.1:{sql}
DisableUnixSocket = 1
DirsAllowed = {folders}
NumberOfBuffers = 20000
CheckpointInterval = 0
[HTTPServer]
ServerPort = 127.0.0.1:{http}
ServerThreads = 4
"""


@contextlib.contextmanager
def virtuoso(folder, trig_files):
    """Give the server's address, with ``/sparql`` and ``/sparql-auth`` below it."""
    if not (_BIN / "virtuoso-t").is_file():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Virtuoso is not installed: run `make tools` on Debian or Ubuntu")
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        sql, http = a.getsockname()[1], b.getsockname()[1]
    folders = ", ".join({str(path.parent) for path in trig_files})
    (folder / "virtuoso.ini").write_text(_INI.format(sql=sql, http=http, folders=folders))
    command = [str(_BIN / "virtuoso-t"), "-f", "-c", "virtuoso.ini"]
    log = StderrTail()
    with guarded_process(command, env={}, cwd=folder, stderr=log) as up:
        while "Server online" not in log.text:
            assert up.poll() is None, log.text
            time.sleep(0.1)
        _run(
            sql,
            *(f"ld_dir('{path.parent}', '{path.name}', 'urn:default')" for path in trig_files),
            "rdf_loader_run()",
            f"USER_CREATE('{USER}', '{PASSWORD}')",
            f'GRANT SPARQL_UPDATE TO "{USER}"',  # the role that /sparql-auth asks for
        )
        yield f"http://127.0.0.1:{http}"


def _run(port, *statements):
    script = "".join(f"{statement};\n" for statement in statements)
    command = [_BIN / "isql-vt", f"127.0.0.1:{port}", "dba", "dba"]  # a new database's login
    done = subprocess.run(command, input=script, text=True, capture_output=True, check=True)
    assert "*** Error" not in done.stdout + done.stderr, done.stdout + done.stderr
