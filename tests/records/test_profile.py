import pytest

from pytest_okn.records.profile import BUNDLE
from pytest_okn.records.profile import find_profile
from pytest_okn.records.profile import read_profile
from pytest_okn.util.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "my profile.toml"
        path.write_bytes(text.encode(encoding))
        return read_profile(path)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_are_relative_to_the_file(read, tmp_path, encoding):
    (tmp_path / "é.ttl").touch()
    assert read('[SPARQL]\r\nData = ["é.ttl"]', encoding).sparql.data == [tmp_path / "é.ttl"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sparql", "not valid TOML"),
        ('[sparql]\nendpont = "x"', "sparql: unknown key 'endpont'. Did you mean 'endpoint'?"),
        ("[toolset.a]", "Did you mean 'toolsets'?"),
        ('[sparql]\nendpoint = "file:///x"', "sparql.endpoint: give a URL"),
        ('corpora = ["nowhere"]', "nowhere does not exist"),
        ("[server]", "either url or command"),
        ('[models.a]\nagent = "openai"', "models.a.id is missing"),
        ('[models.a]\nagent = "openai"\nid = "a"\nprice = {input = -1, output = 0}', "price.input"),
        ("[toolsets.all-tools]", "all-tools is built in"),
    ],
)
def test_a_broken_profile_is_named_with_the_remedy(read, text, message):
    with pytest.raises(InputError, match=rf"my profile\.toml: .*{message}"):
        read(text)


def test_a_secret_written_by_mistake_is_not_echoed(read):
    with pytest.raises(InputError) as raised:
        read('[models.a]\nagent = "openai"\nid = "a"\napi_key = "sk-planted"')
    assert "Did you mean 'api_key_env'?" in str(raised.value)
    assert "sk-planted" not in str(raised.value)


def test_the_projects_profile_comes_before_the_bundled_one(tmp_path):
    assert find_profile("embedded", tmp_path) == BUNDLE / "profiles" / "embedded.toml"
    (tmp_path / "profiles").mkdir()
    (tmp_path / "profiles" / "embedded.toml").touch()
    assert find_profile("embedded", tmp_path) == tmp_path / "profiles" / "embedded.toml"


@pytest.mark.parametrize("path", sorted((BUNDLE / "profiles").glob("*.toml")), ids=lambda p: p.stem)
def test_the_bundled_profiles_load(path):
    assert read_profile(path).corpora


def test_mcp_okns_toolsets_hold_for_tools_that_a_later_build_adds():
    tools = ["sparql_query", "lookup_term", "expand_ontology_term", "find_context_sources"]
    toolsets = read_profile(BUNDLE / "profiles/mcp-okn.toml").toolsets
    assert {name: list(filter(each.offers, tools)) for name, each in toolsets.items()} == {
        "query-only": ["sparql_query"],
        "no-expand": ["sparql_query", "lookup_term", "find_context_sources"],
        "no-join-help": ["sparql_query", "lookup_term", "expand_ontology_term"],
    }
