import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_okn.records.header import HeaderError
from pytest_okn.records.header import split_header
from pytest_okn.records.reader import corpus_of
from pytest_okn.records.reader import read_records
from pytest_okn.util.errors import InputError
from support.seeded import seeded

QUERY = "SELECT * { ?s ?p ?o }"


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.rq"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        (record,) = read_records(path, "corpus")
        return record

    return read


@pytest.mark.parametrize(
    ("header", "summary"),
    [
        ("#+ summary: Plain.", "Plain."),
        ("#+ summary:No space.", "No space."),
        ("#+summary : Odd spaces.", "Odd spaces."),
        ("#+ Summary: Another case.", "Another case."),
        ("#+ summary: Two parts: a colon.", "Two parts: a colon."),
        ("#+ summary: Gene #1, or # 2?", "Gene #1, or # 2?"),
        ('#+ summary: "Quoted: \\"yes\\"."', 'Quoted: "yes".'),
        ('#+ summary: "Heart block" or "stroke"', '"Heart block" or "stroke"'),
        ('#+ summary: "Heart block" #1 gene?', '"Heart block" #1 gene?'),
        ('#+ summary: "Heart block" #1 or "stroke"', '"Heart block" #1 or "stroke"'),
        ("#+ summary: {gene} and [x]", "{gene} and [x]"),
        ("#+ summary: no", "no"),
        ("#+ summary: One\n#+   two: three", "One two: three"),
        ("#+ summary: One\n#+ two", "One two"),
        ("#+ summary: See\n#+ http://example.org/", "See http://example.org/"),
        ("#+ summary: >-\n#+   One #1\n#+   two\n#+\n#+   Three", "One #1 two\nThree"),
        ("#+ summary: |\n#+   One\n#+     two", "One\n  two"),
        ("#+ summary: > # folded\n#+   One", "One"),
        ("#+ summary: >\n#+   Count the\n#+   tags: all", "Count the tags: all"),
        ("#+ transform:\n#+   summary: ?x\n#+ summary: Ours.", "Ours."),
        ("#++++++\n#+ summary: Between rulers.\n#++++++", "Between rulers."),
        ("#+ summary: Before the query.\nPREFIX : <x:>\n#+ 1 is added", "Before the query."),
        ("#+ summary: One\n# a comment\n\n#+   two", "One two"),
        ("PREFIX : <x:>\n#+ summary: Below a prefix.", "Below a prefix."),
        ("#+ transform: {{{\n#+ summary: After a broken key.", "After a broken key."),
    ],
)
def test_a_summary_is_kept_as_written(read, header, summary):
    assert read(f"{header}\n#+ tags: [a]\n{QUERY}").summary == summary


@pytest.mark.parametrize("tags", ["[a, no]", "a, no", "\n#+   - a\n#+   - no", "\n#+ - a\n#+ - no"])
def test_tags(read, tags):
    assert read(f"#+ summary: Q\n#+ tags: {tags}\n{QUERY}").tags == ["a", "no"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_nothing(read, encoding, newline):
    text = f"#+ summary: Sjögren?\n#+ tags: [a]\n\n{QUERY}\n"
    assert read(text.replace("\n", newline).encode(encoding)) == read(text)


def test_unknown_keys_are_kept_and_do_not_change_the_fingerprint(read):
    record = read(f"#+ summary: Q\n#+ endpoint: http://example.org/\n{QUERY}")
    assert record.other == {"endpoint": "http://example.org/"}
    assert record.fingerprint() == read(f"#+ summary: Q\n{QUERY}").fingerprint()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (QUERY, r"no summary. Add a line `#\+ summary:"),
        (f"#+ summary:\n{QUERY}", "no summary"),
        ("#+ summary: Q\n# nothing\n", "no query"),
        (f"#+ summary: Q\n#+ summary: R\n{QUERY}", "given twice"),
        (f"#+ summary: Q\n#+ tags: [a\n{QUERY}", "tags:` is not valid YAML"),
        (f"#+ summary: Q\n#+  tags:\n#+   - kg\n{QUERY}", "`tags:` is indented"),
        (f"#+ summary: >\n#+   Q\n#+\tTags: [kg]\n{QUERY}", "`Tags:` is indented"),
        (f"#+ summary: Q\n#+ endpoint: x\n#+   xfail: R\n{QUERY}", "`xfail:` is indented"),
        (f"#+ summary: Q\n#+ waive: empty-key\n{QUERY}", "needs a reason"),
        (f"#+ summary: Q\n#+ waive: {{empty-key: }}\n{QUERY}", "needs a reason"),
        (f"#+ summary: Q\n#+ xfail:\n{QUERY}", "needs a reason"),
        (f"#+ summary: Q\n#+ xfail: false\n{QUERY}", "needs a reason"),
        (f"#+ summary: Q\n#+ tags: {'[' * 5000}\n{QUERY}", "limit of 20 levels"),
        (f"#+ summary: Q\n#+ tags: [&a x{', *a' * 11}]\n{QUERY}", "10 aliases"),
        (f"#+ summary: Sjögren\n{QUERY}".encode("cp1252"), "line 1 is not UTF-8"),
        (f"#+ summary: {'x' * 2**20}\n{QUERY}", "limit of 1 MiB"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_broken_record_is_named_with_the_remedy(read, content, message):
    with pytest.raises(InputError, match=rf"a\.rq: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("name", "tier", "arm"),
    [("oard-kg-expand_heart_block", "heart_block", "expand"), ("rdkg_single", None, None)],
)
def test_tier_and_arm_come_from_the_name(read, name, tier, arm):
    record = read(f"#+ summary: Q\n{QUERY}", f"{name}.rq")
    assert (record.tier, record.arm) == (tier, arm)


@pytest.mark.parametrize(
    ("path", "corpus"),
    [
        ("/project/corpora/a/x.rq", "corpora/a"),
        ("/project/x.rq", "."),
        ("/project/.venv/site-packages/pytest_okn/bundled/corpora/a/x.rq", "corpora/a"),
        ("/elsewhere/mine/x.rq", "mine"),
    ],
)
def test_the_corpus_is_the_folder(path, corpus):
    assert corpus_of(Path(path), Path("/project")) == corpus


_PIECES = [
    "#+",
    "\n#+ ",
    "\n",
    " ",
    "summary:",
    "tags:",
    *"\"'[]{}:,-&*!|>#%@\\\t\0a",
    "\\U9",
    "---",
]


@seeded
@given(st.lists(st.sampled_from(_PIECES), max_size=25).map("".join))
def test_any_header_is_read_or_refused(text):
    with contextlib.suppress(HeaderError):
        for entry in split_header(f"#+ tags: {text}")[0].values():
            assert isinstance(entry.text(), str)
            assert isinstance(entry.data(), str | list | dict)
