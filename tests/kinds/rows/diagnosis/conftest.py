import contextlib

import pytest

from support.bookshop import Bookshop
from support.bookshop import in_named_graphs
from support.proto_okn import oxigraph_with


@pytest.fixture(scope="session", params=["files", "empty default graph"])
def shop(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with contextlib.ExitStack() as stack:
        options = {}
        if request.param != "files":
            (folder / "shop.trig").write_text(in_named_graphs())
            options["endpoint"] = stack.enter_context(oxigraph_with(folder / "shop.trig"))
            options["probes"] = 1000  # an endpoint gets fewer than files do, unless told
        yield stack.enter_context(contextlib.closing(Bookshop(folder, **options)))
