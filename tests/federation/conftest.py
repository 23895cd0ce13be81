import pytest


@pytest.fixture(scope="session")
def invented_file(tmp_path_factory):
    from federation.invented import graphs  # a benchmark run may load this file too

    return graphs.write(tmp_path_factory.mktemp("federation") / "invented.nq")
