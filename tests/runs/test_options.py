import pytest

from pytest_okn.runs.options import Options

OWN = "http://127.0.0.1:1/sparql"


@pytest.mark.parametrize(
    ("endpoint", "variable"), [(None, "TOKEN"), (OWN, "TOKEN"), ("http://127.0.0.1:2/sparql", None)]
)
def test_a_profiles_token_goes_to_its_own_endpoint_only(project, endpoint, variable):
    project.profile(sparql=f'endpoint = "{OWN}"\ntoken_env = "TOKEN"')
    options = Options(root=project.path, profile="zoo", endpoint=endpoint)
    assert options.load_profile().sparql.token_env == variable
