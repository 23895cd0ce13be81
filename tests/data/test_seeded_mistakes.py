"""A quick part of ``python -m benchmarks.diagnosis``."""

from benchmarks.diagnosis import KEYS
from benchmarks.diagnosis import trials

RECORDS = ("gene-disease_cross", "disease-phenotype-expand_brain-atrophy")


def test_each_edit_of_an_embedded_key_is_named_with_the_controls_hidden():
    done = list(trials([each for each in KEYS if each.stem in RECORDS]))
    assert [each for each in done if each.mistake not in each.named] == []
    assert len({each.mistake for each in done}) >= 16
