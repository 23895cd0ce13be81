import gzip
from collections import defaultdict

import pytest
from pyoxigraph import RdfFormat
from pyoxigraph import parse

from pytest_okn.data import federation_files


# Module scope frees the 600,000 quads before the rest of the suite runs.
@pytest.fixture(scope="module")
def quads_by_file():
    """Each file's quads, by the name of its graph, from the strict parser."""
    return {
        path.name.removesuffix(".trig.gz"): list(
            parse(gzip.decompress(path.read_bytes()), RdfFormat.TRIG, lenient=False)
        )
        for path in federation_files()
    }


@pytest.fixture(scope="module")
def edges(quads_by_file):
    """Sets of (subject, object) strings, by graph name and the predicate's local name."""
    found = defaultdict(set)
    for name, quads in quads_by_file.items():
        for quad in quads:
            predicate = quad.predicate.value.rpartition("/")[2].rpartition("#")[2]
            found[name, predicate].add((quad.subject.value, quad.object.value))
    return dict(found)
