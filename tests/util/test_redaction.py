import base64
import json
import os

import pytest

from pytest_okn.util import secrets
from pytest_okn.util.secrets import redact
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import one_line

SECRET = "made-up-1234"
BASIC = base64.b64encode(f"me:{SECRET}".encode()).decode()


@pytest.fixture(autouse=True)
def _nothing_is_known(monkeypatch):
    monkeypatch.setattr(secrets, "_remembered", set())
    monkeypatch.setattr(secrets, "_remembered_after", set())


@pytest.mark.parametrize(
    "words",
    [
        ["--token", SECRET],
        [f"--api-key={SECRET}"],
        ["--apiKey", SECRET],
        ["-H", f"Authorization: Bearer {SECRET}"],
        [f"--header=X-API-Key:{SECRET}"],
        ["--header", f"Authorization: Basic {BASIC}"],
        ["-u", f"me:{SECRET}"],
        ["-e", f"DB_PASSWORD={SECRET}"],
        [f"--db=postgresql://app:{SECRET}@db/kg"],
        [f"redis://:{SECRET}@db"],
        [f"https://{SECRET}@host/path"],
        [f"wss://host/?x=1&token={SECRET}"],
        [f"host=db password={SECRET} port=1"],
        ["--config", json.dumps({"apiKey": SECRET})],
        ["-c", f"exec server --token '{SECRET}'"],
    ],
)
def test_a_secret_in_a_command_is_known_by_its_value(words):
    secrets.remember_command(["program", *words])
    assert redact(f"refused {SECRET}.") == "refused [redacted]."


@pytest.mark.parametrize(
    "words",
    [
        ["--max-tokens", "10000000"],
        ["--sort-key", "diseaseName"],
        ["--key-column", "diseaseName"],
        ["--no-auth", "diseases"],
        ["--bypass", "diseases"],
        ["--key", "http://example.org/id"],
        ["--key", __file__],
        ["postgresql://biologist@db/kg"],
        ["http://localhost:8080/packages/@scope"],
    ],
)
def test_other_arguments_stay_in_answers(words):
    secrets.remember_command(["program", *words])
    assert redact(" ".join(words)) == " ".join(words)


def test_any_variables_url_gives_up_its_password(monkeypatch):
    monkeypatch.setattr(os, "environ", {"SOME_PROXY": "http://me:p%40ss@word-1@proxy:3128"})
    secrets.remember_environment()
    assert redact("p%40ss@word-1, p@ss@word-1, proxy") == "[redacted], [redacted], proxy"


def test_a_password_may_have_a_slash():
    secrets.remember_within("postgresql://app:made/up/1234@db/kg")
    assert redact("made/up/1234") == "[redacted]"


@pytest.mark.parametrize("login", ["me:owl", f"me:{SECRET}", f"{SECRET}:"])
def test_an_echoed_basic_login_is_hidden(login):
    secrets.public_url(f"http://{login}@host/sparql")
    assert redact(f"Basic {base64.b64encode(login.encode()).decode()}") == "Basic [redacted]"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_token_cannot_be_decoded_from_a_login_that_a_program_made(user):
    secrets.remember(SECRET, "TOKEN")
    assert "[redacted]" in redact(base64.b64encode(f"{user}:{SECRET}".encode()).decode())


def test_a_short_secret_is_hidden_only_after_its_name():
    secrets.remember_command(["x", "--token", "owl", "db://app:hen@h", "db://postgres:postgres@h"])
    assert redact("['--token', 'owl'] db://app:hen@h postgres:postgres@h") == (
        "['--token', '[redacted]'] db://app:[redacted]@h postgres:[redacted]@h"
    )
    assert redact("| owl | hen | postgres |") == "| owl | hen | postgres |"


def test_json_keeps_its_fields_and_numbers():
    for secret in ("question", "12345678", "nightjar", 'pä"ss\\word'):
        secrets.remember(secret, "PASSWORD")
    kept = {"question": "a\nightjar", "wall_s": 0.12345678}
    data = kept | {"said": ["a question", 12345678, 'pä"ss\\word']}
    for text in (json.dumps(data), json.dumps(data, ensure_ascii=False, indent=1)):
        said = ["a [redacted]", "[redacted]", "[redacted]"]
        assert json.loads(redact_json(text)) == kept | {"said": said}


def test_a_message_is_not_cut_in_the_middle_of_a_secret():
    secrets.remember(SECRET, "TOKEN")
    assert "made" not in one_line(f"refused {SECRET}, and more", 20)
