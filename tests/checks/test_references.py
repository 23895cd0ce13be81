"""Records whose answer is not a table."""

import json
import shutil

from pytest_okn.records.profile import BUNDLE
from pytest_okn.records.reader import read_records
from pytest_okn.util.errors import EpisodeError

ORACLE = """\
#+ summary: Record that the human gene {gene} is a gene, in Turtle with the Biolink Model.
#+ answer: rdf
#+ authorities: [biolink, genes]
#+ reference: |
#+   @prefix biolink: <https://w3id.org/biolink/vocab/> .
#+   {gene.iri} a biolink:CLASS ; biolink:symbol "{gene}" .
#+ cases:
#+   - {gene: BLM}
#+   - {gene: WRN}
SELECT ?gene { ?gene a <https://w3id.org/biolink/vocab/Disease> }
"""


def findings(check, path, change=lambda question: None):
    with check.context(check=True) as context:
        questions = list(map(context.bench.question, read_records(path, "corpus")))
        for question in questions:
            change(question)
        return context.check(questions).findings


def test_each_cases_reference_is_graded(check):
    assert findings(check, check.project.write("a.rq", ORACLE.replace("CLASS", "Gene"))) == []
    first, second = findings(check, check.project.write("a.rq", ORACLE.replace("CLASS", "Gnee")))
    assert (first.rule, second.rule) == ("bad-reference", "bad-reference")
    assert "BLM" in first.problem
    assert "Gnee" in " ".join(first.details)


def test_an_exam_that_cannot_be_prepared(check):
    def prepare():
        raise EpisodeError("the term list is gone")

    path = check.project.write("a.rq", ORACLE.replace("CLASS", "Gene"))
    finding, _ = findings(check, path, lambda question: setattr(question, "prepare", prepare))
    assert finding.rule == "key-fails"
    assert "the term list is gone" in finding.problem


def test_a_prose_reference_is_graded_by_its_own_objects(check):
    memos = shutil.copytree(BUNDLE / "corpora" / "memos", check.project.path / "memos")
    assert findings(check, memos / "bearish-long.okn.toml") == []
    objects = json.loads((memos / "bearish-long.objects.json").read_text())
    objects["trades"][0]["side"] = "buy"
    (memos / "bearish-long.objects.json").write_text(json.dumps(objects))
    (finding,) = findings(check, memos / "bearish-long.okn.toml")
    assert finding.rule == "bad-reference"
