"""A real Virtuoso on loopback, with a database of its own."""

import contextlib
import hashlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from pytest_okn.util.files import locked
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
    shutil.copy(_database(trig_files), folder / "virtuoso.db")
    with _running(folder) as (_, http):
        yield f"http://127.0.0.1:{http}"


def _database(trig_files):
    """Return a database file with the graphs and the user. Building one is slow, so it is kept."""
    inputs = [*trig_files, Path(__file__)]
    name = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()[:16]
    database = _BIN.with_name("cache") / f"virtuoso-{name}.db"
    with locked(database.with_name("virtuoso.lock")):
        if not database.exists():
            for outdated in database.parent.glob("virtuoso-*.db"):
                outdated.unlink()
            with tempfile.TemporaryDirectory(dir=database.parent) as draft:
                _build(Path(draft), trig_files)
                Path(draft, "virtuoso.db").rename(database)
    return database


def _build(folder, trig_files):
    with _running(folder, {str(path.parent) for path in trig_files}) as (sql, _):
        _run(
            sql,
            *(f"ld_dir('{path.parent}', '{path.name}', 'urn:default')" for path in trig_files),
            "rdf_loader_run()",
            f"USER_CREATE('{USER}', '{PASSWORD}')",
            f'GRANT SPARQL_UPDATE TO "{USER}"',  # the role that /sparql-auth asks for
            "checkpoint",
        )


@contextlib.contextmanager
def _running(folder, readable=(".",)):
    """Serve the database in ``folder``, or a new one, and give the SQL port and the HTTP port."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        sql, http = a.getsockname()[1], b.getsockname()[1]
    folders = ", ".join(readable)
    (folder / "virtuoso.ini").write_text(_INI.format(sql=sql, http=http, folders=folders))
    command = [str(_BIN / "virtuoso-t"), "-f", "-c", "virtuoso.ini"]
    log = StderrTail()
    with guarded_process(command, env={}, cwd=folder, stderr=log) as up:
        while "Server online" not in log.text:
            assert up.poll() is None, log.text
            time.sleep(0.05)
        yield sql, http


def _run(port, *statements):
    script = "".join(f"{statement};\n" for statement in statements)
    command = [_BIN / "isql-vt", f"127.0.0.1:{port}", "dba", "dba"]  # a new database's login
    done = subprocess.run(command, input=script, text=True, capture_output=True, check=True)
    assert "*** Error" not in done.stdout + done.stderr, done.stdout + done.stderr
