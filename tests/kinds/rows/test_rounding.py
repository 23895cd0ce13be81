import pytest

from pytest_okn.kinds.rows.compare.decimals import rounded_text


@pytest.mark.parametrize(
    ("text", "rounded"),
    [
        ("2.675", "2.68"),
        ("-0.125", "-0.13"),
        ("3.14159E1", "31.42"),
        ("1.5e25", "15000000000000000000000000.00"),
        ("7", "7"),
        ("1.2.3", "1.2.3"),
    ],
)
def test_a_decimal_is_rounded_half_up_in_any_spelling(text, rounded):
    assert rounded_text(text, 2) == rounded
