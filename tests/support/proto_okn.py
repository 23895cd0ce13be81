"""The real mcp-proto-okn, and a real Oxigraph server with the embedded data behind it."""

import contextlib
import gzip
import hashlib
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from pytest_okn.data import federation_files
from pytest_okn.util.files import locked
from pytest_okn.util.processes import guarded_process

KG = "https://purl.org/okn/frink/kg/"
_TOOLS = Path(__file__).parents[2] / ".tools"


def installed(program):
    """A program of the server's own environment. Without it a test skips, but not in CI."""
    path = _TOOLS / "mcp-proto-okn" / "bin" / program
    if not (_TOOLS / "bin" / "oxigraph").is_file():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("mcp-proto-okn and oxigraph are not installed: run `make tools`")
    return str(path)


def server_command(endpoint, graph, build=None):
    launcher = Path(__file__).with_name("proto_okn_launcher.py")
    return [
        installed("python"),
        "-I",
        str(launcher),
        endpoint,
        graph,
        *map(str, filter(None, [build])),
    ]


def edited_build(folder, *edits):
    """Copy the server's package into ``folder``, with pieces of its source replaced."""
    (package,) = Path(installed("python")).parents[1].glob("lib/*/site-packages/mcp_proto_okn")
    source = shutil.copytree(package, folder / package.name) / "server.py"
    text = source.read_text(encoding="utf-8")
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    source.write_text(text, encoding="utf-8")
    return folder


@contextlib.contextmanager
def listening(command_for):
    """Run ``command_for(port)``, and give its address once it listens there."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with guarded_process(command_for(port), env={}) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        assert process.poll() is None, f"{process.args} has exited"
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def oxigraph_endpoint():
    serve = [installed("oxigraph"), "serve-read-only", "--location", _store()]
    with listening(lambda port: [*serve, "--bind", f"127.0.0.1:{port}"]) as address:
        yield f"{address}/query"


@contextlib.contextmanager
def oxigraph_with(trig_file):
    """Serve the file as Oxigraph does unless told: the default graph is not the union."""
    store = trig_file.with_suffix(".store")
    load = [installed("oxigraph"), "load", "--location", store, "--file", trig_file]
    subprocess.run(load, check=True, capture_output=True)
    serve = [installed("oxigraph"), "serve-read-only", "--location", store]
    with listening(lambda port: [*serve, "--bind", f"127.0.0.1:{port}"]) as address:
        yield f"{address}/query"


def _store():
    """The embedded graphs under the IRIs that the server expects, built once."""
    files = [path.read_bytes() for path in federation_files()]
    store = _TOOLS / "cache" / f"proof-{hashlib.sha256(b''.join(files)).hexdigest()[:16]}"
    store.parent.mkdir(exist_ok=True)
    with locked(store.with_suffix(".lock")):
        if not store.exists():
            trig = b"".join(map(gzip.decompress, files))
            trig = trig.replace(b"https://example.org/pytest-okn/graph/", KG.encode())
            trig = trig.replace(b"graph:ontology ", b"graph:ubergraph ")
            draft = store.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            load = [installed("oxigraph"), "load", "--location", draft, "--format", "trig"]
            subprocess.run(load, input=trig, check=True, capture_output=True)
            draft.rename(store)
    return str(store)
