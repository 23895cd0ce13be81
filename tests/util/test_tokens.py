from pytest_okn.util import secrets


def test_a_token_is_hidden_without_being_remembered():
    before = set(secrets._remembered)
    first, second = secrets.new_token(), secrets.new_token()
    assert first != second
    assert secrets.redact(f"Bearer {first}, {second}x") == "Bearer [redacted], [redacted]x"
    assert secrets._remembered == before
