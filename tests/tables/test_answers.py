import json

import pytest
from hypothesis import given
from hypothesis import settings
from hypothesis import strategies as st

from pytest_okn.core.table import Answer
from pytest_okn.core.thinking import without_thinking
from pytest_okn.tables.answers import answer_in_message
from pytest_okn.tables.answers import answer_in_payload
from pytest_okn.tables.answers import read_answer_file
from pytest_okn.util import limits
from pytest_okn.util.errors import InputError

quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)

COLUMNS, ROWS = ["name", "score"], [["Sjögren", "7.354"], ["INS", "1234.5"]]
CLEAN = Answer(columns=COLUMNS, rows=ROWS)
OBJECTS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
BINDINGS = [{k: {"type": "literal", "value": v} for k, v in row.items()} for row in OBJECTS]
RESULTS = {"head": {"vars": COLUMNS}, "results": {"bindings": BINDINGS}}
JSON = json.dumps({"columns": COLUMNS, "rows": ROWS})
CSV = "name,score\nSjögren,7.354\nINS,1234.5\n"
MARKDOWN = "| name | score |\n|:--|--:|\n| Sjögren | 7.354 |\n| INS | 1234.5 |\n"
DRAFT = "| a |\n|---|\n| draft |\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "my answer.txt"
        path.write_bytes(text.encode(encoding))
        return read_answer_file(path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        JSON,
        f"```json\n{JSON}\n```\n",
        json.dumps(OBJECTS, indent=2),
        json.dumps(RESULTS),
        CSV,
        f"```csv\n{CSV}```",
        f"```json {JSON}\n```",
        f"```{CSV}```",
        CSV.replace(",", "\t"),
        CSV.replace("\n", "\n\n"),
        CSV.replace("\n", ",\n") + ",,\n",
        f"Results\n\n{CSV}",
        f"My results,\n,\n{CSV}",
        "name;score\nSjögren;7,354\nINS;1234,5\n",
        "sep=;\nname;score\nSjögren;7,354\nINS;1.234,5\n",
        "name;score\nSjögren;7,354\nINS;1 234,5\n",
        '?name\t?score\n"Sjögren"@en\t7.354\n<INS>\t1234.5\n',
        MARKDOWN,
        f"# Results\n\n{MARKDOWN}\nThat is all.",
        MARKDOWN.replace("\n", "\n\n"),
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text) == CLEAN
    assert read(text.replace("\n", "\r\n"), "utf-8-sig") == CLEAN
    assert read(text, "utf-16") == CLEAN


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ('{"head": {}, "boolean": false}', ["boolean"], [[False]]),
        ('[{"a": 1}, {"b": NaN}]', ["a", "b"], [[1, None], [None, "NaN"]]),
        ('{"head": {"vars": ["a"]}, "results": {"bindings": [null]}}', ["a"], [[None]]),
        ("[]", [], []),
        ("a,b\n", ["a", "b"], []),
        ("code\n01001\n\n01003\n", ["code"], [["01001"], ["01003"]]),
        ('n\n"1,409"\n', ["n"], [["1,409"]]),
        ("genes\nA|B\nC|D\n", ["genes"], [["A|B"], ["C|D"]]),
        ("a;b\nx;0,5\ny;n/a\n", ["a", "b"], [["x", "0.5"], ["y", "n/a"]]),
        ("a;b\nx;(7,354)\ny;\u22120,5\n", ["a", "b"], [["x", "-7.354"], ["y", "-0.5"]]),
        ("a,b\nx,n/a\ny,1\nz,2\n", ["a", "b"], [["x", "n/a"], ["y", "1"], ["z", "2"]]),
        ("a,b\nx,-\ny,1\nz,2\n", ["a", "b"], [["x", "-"], ["y", "1"], ["z", "2"]]),
        ('{"columns": ["a"], "rows": ["x", 1, null]}', ["a"], [["x"], [1], [None]]),
        ("a;b\n1,2 x;0,5\n", ["a", "b"], [["1,2 x", "0.5"]]),
    ],
)
def test_other_files(read, text, columns, rows):
    assert read(text) == Answer(columns=columns, rows=rows)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "it is empty"),
        ("a,b\n1,2\n3,4,5\n", "line 3 has 3 cell"),
        ('a,b\n"1,2\n', "line 2 is not valid CSV"),
        ("a;b\nx;7,354\n", "line 2: the comma in '7,354'"),
        ('a,b\nx,"7,35"\n', "line 2: the comma in '7,35'"),
        ("a;b\nx;0,5\ny;0.5\n", "line 2: the comma in '0,5'"),
        ("Results\n\ngene\nINS\nGCG\n", "may be line 1 or line 3"),
        ("# from a query\ngene\nINS\n", "may be a comment"),
        ("label\nblock, congenital\nblock, acquired\n", "may be line 1 or line 2"),
        (",gene,n\nx,INS,3\n", "without a name"),
        ("what,how\ngene,n\nINS,3\nGCG,4\n", "may have two lines"),
        ("gene,n\n,-\nINS,3\nGCG,4\n", "may have two lines"),
        ("MONDO:0004995\nMONDO:0005578\n", "holds values, not column names"),
        (f"{DRAFT}\n{MARKDOWN}", "lines 1 and 5"),
        (MARKDOWN + "| a | b | c |\n", "line 5 has 3 cell"),
        ("| a | b |\n| 1 | 2 |\n", "there is no table"),
        (f"<think>\n{MARKDOWN}\nNo, wait", "no table outside the model's reasoning"),
        (JSON[:-2], "not valid JSON"),
        ('{"error": "timed out", "columns": [], "rows": []}', "reports an error"),
        ('[{"a": 1, "a": 2}]', "'a' twice"),
        ('[{"a": [1]}]', "row 1 has a list"),
        ('["INS"]', "not a table"),
        ("[" * 100_000, "nested too deeply"),
        (f'[{{"a": {"9" * 5000}}}]', "too many digits"),
        (CSV + " !!!!>># An error", "cut this result off"),
        ("<?xml version='1.0'?>", "format is not read"),
        ("PK\x03\x04\0", "NUL"),
    ],
    ids=lambda value: value[:30],
)
def test_a_doubtful_file_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(InputError, match=r"my answer\.txt") as refusal:
        read(text)
    assert cause in str(refusal.value)


def test_a_saved_reply_is_read_without_its_reasoning(read):
    assert read(f"Perhaps\n{DRAFT}\nNo.</think>\n{MARKDOWN}") == CLEAN
    assert read("| tag |\n|---|\n| <think> |\n").rows == [["<think>"]]


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(limits.ANSWER_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit of 32 MiB"):
        read_answer_file(path)


def test_a_small_text_cannot_become_a_huge_table(read):
    sparse = json.dumps([{f"c{number}": 1} for number in range(4000)])
    with pytest.raises(InputError, match="more than 10,000,000 cells"):
        read(sparse)
    assert answer_in_message("|a" * 4000 + "\n|-|\n" + "|x\n" * 4000) is None


@pytest.mark.parametrize(
    "message",
    [
        f'The 5" [sic {{ answer: {JSON}. Done [1].',
        f"{DRAFT}\nNo:\n```json\n{json.dumps(OBJECTS, indent=2)}\n```",
        f'{{"columns": ["a"], "rows": []}}\nNo:\n{MARKDOWN}P(a|b) or P(b|a) is not given.',
        f"{DRAFT}\n{MARKDOWN}",
        f"{MARKDOWN}<think>\n{DRAFT}</think>",
        f'{{"name": "submit_answer", "arguments": {JSON}}}',
        f'{MARKDOWN}\nI ran {{"query": "ASK {{}}"}} and got [] at first.',
        json.dumps({"name": "submit_answer", "arguments": JSON}),
        f'{{"graphs": [{{"name": "kg"}}], "answer": {JSON}}}',
        f'{{"answer": "two genes", "table": {JSON}}}',
        MARKDOWN.replace("| INS", "|---|---|\n| INS") + "|---|---|",
        "> " + MARKDOWN.replace("\n", "\r\n> "),
        "name | score\n--- | ---\nSjögren | 7.354\nINS | 1234.5",
    ],
)
def test_the_last_table_in_a_message(message):
    assert answer_in_message(message) == CLEAN


@pytest.mark.parametrize(
    "message",
    [
        "I could not find out.",
        f"<think>{MARKDOWN}",
        f"{MARKDOWN}</think>I do not know.",
        f"{DRAFT}\n{JSON[:-9]}",
        f'{DRAFT}\n{{"columns": ["a"], "rows": [[1, 2]]}}',
        '{"answer": ["INS"], "sources": [{"graph": "kg"}]}',
        pytest.param(json.dumps({"answer": '{"a":' * 900 + JSON + "}" * 900}), id="deep"),
        '{"error": "down", "result": {"columns": [], "rows": []}}',
    ],
)
def test_a_message_without_an_answer(message):
    assert answer_in_message(message) is None


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("**INS**", "INS"),
        ("***INS***", "INS"),
        ("_INS_", "INS"),
        ("*E. coli* infection", "E. coli infection"),
        ("`**a\\_b**`", "**a\\_b**"),
        ("**[`HP:1`](https://example.org/a_(b))**", "HP:1"),
        ("<http://example.org/_a_>", "http://example.org/_a_"),
        ("a \\| b", "a | b"),
        ("MONDO\\_1 &amp; \\*x\\*", "MONDO_1 & *x*"),
        ("**HLA-A*02:01**", "HLA-A*02:01"),
        ("HLA-A*02:01, HLA-B*07:02", "HLA-A*02:01, HLA-B*07:02"),
        ("[Na+](aq)", "[Na+](aq)"),
        ("_:b_", "_:b_"),
        ("a&copy=1", "a&copy=1"),
    ],
)
def test_markdown_decoration_is_not_part_of_a_value(cell, value):
    assert answer_in_message(f"| a | b |\n|-|-|\n| {cell} | x |").rows == [[value, "x"]]


def test_an_uneven_row_in_a_message_costs_only_that_row():
    answer = answer_in_message("| a | b |\n|-|-|\n| 1 |\n| 2 | x|y |\n| - | - |")
    assert answer.rows == [["1", ""], ["2", "x|y"], ["-", "-"]]


def test_without_thinking():
    assert without_thinking("a<think>b</think>c<THINKING>d</THINKING>e<think>f") == "ace"
    assert without_thinking("a</think>b") == "b"


@pytest.mark.parametrize(
    "payload",
    [
        {"columns": COLUMNS, "rows": ROWS, "error": None},
        {"graph_name": "g", "columns": COLUMNS, "data": ROWS, "count": 2, "errors": {}},
        {"vars": COLUMNS, "rows": OBJECTS},
        RESULTS,
        OBJECTS,
        JSON,
        CSV,
        f"2 rows:\n{MARKDOWN}",
    ],
)
def test_the_table_in_a_payload(payload):
    assert answer_in_payload(payload) == CLEAN


@pytest.mark.parametrize(
    "payload",
    [
        {"columns": COLUMNS, "data": [], "error": "Query execution failed"},
        {"columns": COLUMNS, "data": ROWS, "batch_errors": [{"batch": 2}]},
        {"columns": COLUMNS, "data": ROWS, "errors": {"g": "Unknown graph"}},
        {"columns": COLUMNS, "data": [["one"]]},
        {"columns": COLUMNS},
        {"results": {"bindings": None}},
        [{"error": "down"}],
        "Error,timeout\n",
        "No results",
        f"Query failed after:\n{MARKDOWN}",
        MARKDOWN + "| x |",
        "",
        None,
    ],
)
def test_an_error_is_never_a_table(payload):
    assert answer_in_payload(payload) is None


PIECES = [*'{}[]",:;|-*_`\\\n\t 1a\0', "\n|-|\n", '"rows":', '"columns":', "](/", "<think>", JSON]
soup = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=40).map("".join)
names = st.sampled_from(["columns", "rows", "head", "vars", "results", "bindings", "value", "a"])
values = st.recursive(
    st.none() | st.booleans() | st.floats() | names,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=10,
)


def assert_whole(answer):
    assert answer is None or Answer(columns=answer.columns, rows=answer.rows) == answer


@quick
@given(soup, values)
def test_any_message_or_payload_gives_a_whole_table_or_none(text, value):
    for message in (text, f"|a|b|\n|-|-|\n|{text}", json.dumps(value)):
        assert_whole(answer_in_message(message))
    assert_whole(answer_in_payload(text))
    assert_whole(answer_in_payload(value))


@quick
@given(text=soup)
def test_any_file_gives_a_whole_table_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text(text, encoding="utf-8")
    try:
        answer, message = read_answer_file(path), None
    except InputError as error:
        answer, message = None, str(error)
    assert_whole(answer)
    assert answer or message.startswith(str(path))


@quick
@given(soup)
def test_a_final_table_is_found_after_any_text(text):
    text = text.replace("<think>", "")
    assert answer_in_message(f"{text}\nAnswer:\n{JSON}") == CLEAN
    assert answer_in_message(f"{text}\n\nAnswer:\n{MARKDOWN}") == CLEAN
