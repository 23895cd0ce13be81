from pathlib import Path

from pytest_okn.graph.keys import Key


def row(id, question="Who?", **more):
    return {"id": id, "question": question, "query": "ASK {}", **more}


def test_ids_make_safe_and_distinct_names(importer, tmp_path):
    ids = [
        "../up",
        "/abs",
        "a/b",
        "a b",
        "A-B",
        "..",
        "問",
        "x" * 300,
        "x" * 301,
        "g-exact_t",
        "k.A",
    ]
    records = importer("q.jsonl", [*map(row, ids), row("a b", "Again?"), row("a b")])
    assert sorted(each.id for each in records.values()) == sorted([*ids, "a b"])
    assert len({name.lower() for name in records}) == len(records)
    assert not any(each.tier or "." in each.name for each in records.values())
    assert {path.parent.name for path in tmp_path.rglob("*.rq")} == {"out"}
    assert "Skipped 1: it repeats an earlier one" in importer.said
    assert importer.run("q.jsonl") == records
    assert "(12 unchanged)" in importer.said


def test_importing_again_updates_all_but_the_edited(importer):
    importer("q.jsonl", [row("a"), row("b"), row("c")])
    edited = Path("out/a.rq")
    edited.write_text(mine := edited.read_text().replace("ASK {}", "ASK { ?s ?p ?o }"))
    for _ in range(2):
        records = importer("q.jsonl", [row("new"), row("a", "Why?"), row("b", "Why?"), row("c")])
        assert edited.read_text() == mine
        assert "Kept 1: it differs from what was imported" in importer.said
    assert {name: each.summary for name, each in records.items()} == {
        "a": "Who?",
        "b": "Why?",
        "c": "Who?",
        "new": "Who?",
    }
    edited.unlink()
    assert importer.run("q.jsonl")["a"].summary == "Why?"


def test_without_the_ledger_nothing_is_overwritten_or_doubled(importer):
    importer("q.jsonl", [row("a"), row("b")])
    Path("out/.imported.json").unlink()
    Path("out/a.rq").write_text(mine := "#+ summary: Reworded?\n#+ id: a\nASK { ?s ?p ?o }")
    assert list(importer.run("q.jsonl")) == ["a", "b"]
    assert Path("out/a.rq").read_text() == mine


def test_a_moved_source_is_not_imported_twice(importer):
    importer("q.jsonl", [row("a")])
    assert list(importer("moved/q.jsonl", [row("a")])) == ["a"]


def test_other_files_and_other_benchmarks_keep_their_names(importer):
    importer.write("out/a.rq", "#+ summary: Mine?\nASK {}")
    importer("one.jsonl", [row("a", "First?")])
    records = importer("two.jsonl", [row("a", "Second?")])
    assert {name: each.summary for name, each in records.items()} == {
        "a": "Mine?",
        "a-2": "First?",
        "a-3": "Second?",
    }


def test_a_frozen_key_changes_only_with_the_benchmark(importer):
    def publish(truth):
        importer("qald.json", {"questions": [row(1, answers=[{"boolean": truth}])]})
        return Key.load(path)

    path = Path("out/keys/q1.json")
    publish(True).model_copy(update={"endpoint": "mine"}).save(path)
    assert publish(True).endpoint == "mine"
    assert publish(False).rows == [["false"]]
    assert "(1 updated)" in importer.said


def test_rows_that_the_user_froze_outlast_a_change_to_the_benchmark(importer):
    path = Path("out/keys/q1.json")
    importer("qald.json", {"questions": [row(1, answers=[{"boolean": True}])]})
    Key.load(path).model_copy(update={"rows": [['"mine"']]}).save(path)
    importer("qald.json", {"questions": [row(1, answers=[{"boolean": False}])]})
    assert Key.load(path).rows == [['"mine"']]
