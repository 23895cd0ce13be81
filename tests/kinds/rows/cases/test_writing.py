"""Cases go into a record, and every other byte of it stays."""

import pytest

from pytest_okn.authoring.cases.writing import add_cases

NEW = [{"term": "obo:GO_1", "label": "a, b"}]
LINE = '{term: obo:GO_1, label: "a, b"}'
HEAD, QUERY = "# mine \n#+ summary: {label}é\n", "\n# why\t\nASK { ?_term_iri ?p 1\n#+ 1\n}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"#+ cases:\n#+   - {LINE}\n"),
        ("#+ cases:\n#+ tags: a\n", f"#+ cases:\n#+   - {LINE}\n#+ tags: a\n"),
        ("#+ Cases: []  # none yet\n", f"#+ Cases:  # none yet\n#+   - {LINE}\n"),
        (
            "#+ cases: [{a: b},\n#+   {a: c}]\n",
            f"#+ cases:\n#+   - {{a: b}}\n#+   - {{a: c}}\n#+   - {LINE}\n",
        ),
        (
            "#+ cases:\n#+ - a:  b # good\n# aside\n#+   c: d\n#+\n#+ tags: a\n",
            f"#+ cases:\n#+ - a:  b # good\n# aside\n#+   c: d\n#+ - {LINE}\n#+\n#+ tags: a\n",
        ),
        (
            "#+ candidates: |\n#+   ASK {}\n",
            f"#+ candidates: |\n#+   ASK {{}}\n#+ cases:\n#+   - {LINE}\n",
        ),
    ],
)
def test_where_they_go(tmp_path, before, after):
    path = tmp_path / "q.rq"
    path.write_text(HEAD + before + QUERY)
    add_cases(path, NEW)
    assert path.read_text() == HEAD + after + QUERY


@pytest.mark.parametrize(
    ("bom", "encoding", "ending"),
    [("\ufeff", "utf-8", "\r\n"), ("\ufeff", "utf-16-be", "\r"), ("", "utf-16-le", "\n")],
)
def test_the_file_stays_as_it_was_saved(tmp_path, bom, encoding, ending):
    def saved(text):
        return (bom + text.replace("\n", ending)).encode(encoding)

    path, link = tmp_path / "q.rq", tmp_path / "link.rq"
    path.write_bytes(saved(HEAD + QUERY))
    path.chmod(0o640)
    link.symlink_to(path)
    add_cases(link, NEW)
    assert path.read_bytes() == saved(f"{HEAD}#+ cases:\n#+   - {LINE}\n{QUERY}")
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)


def test_a_header_below_the_query(tmp_path):
    path = tmp_path / "q.rq"
    path.write_text("ASK {}\n#+ summary: {label}")
    add_cases(path, NEW)
    assert path.read_text() == f"ASK {{}}\n#+ summary: {{label}}\n#+ cases:\n#+   - {LINE}\n"
