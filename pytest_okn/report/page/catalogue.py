"""The list of episodes from which the page draws its grid, and which it filters."""

from collections.abc import Sequence

from pytest_okn.report.arrangement import columns_of
from pytest_okn.report.arrangement import graph_and_side
from pytest_okn.report.arrangement import look_of
from pytest_okn.report.arrangement import symbol_of
from pytest_okn.report.arrangement import template_of
from pytest_okn.report.cells import show_score
from pytest_okn.report.glossary import meanings
from pytest_okn.report.page.inline_code import code_pieces
from pytest_okn.report.page.views import View
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import mean_score
from pytest_okn.report.scores import ranked
from pytest_okn.report.study import Study
from pytest_okn.report.study import StudyEntry
from pytest_okn.report.wording import NO_CATEGORY
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import reason_of
from pytest_okn.report.wording import score_name
from pytest_okn.report.wording import short_names
from pytest_okn.report.wording import show_correct
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import digest
from pytest_okn.util.text import one_line
from pytest_okn.util.text import printable

_MOST_SEARCHED = 1500  # characters of an episode's message and query
_LONGEST_EVIDENCE = 600


class Catalogue:
    """A study's episodes in the order of the page's grid, with the models that head its columns."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self.groups = {g: rs for each in study.by_kind.values() for g, rs in ranked(each).items()}
        self._columns = [c for results in study.by_kind.values() for c in columns_of(results)]
        entries = grouped(study.entries, lambda entry: entry.result.question)
        self.by_question = [entries[column.question] for column in self._columns]
        self.entries = [entry for each in self.by_question for entry in each]

    def address_of(self, entry: StudyEntry) -> str:
        """Return an episode's id in the page's URLs. A merge or a rescoring does not change it."""
        run_id = self._study.runs[entry.run - 1].info.manifest.run_id
        return digest(run_id, entry.original.question, entry.original.full_label)[:12]

    def as_view(self) -> View:
        """Return the data for grid.js: the models, and the questions with their episodes.

        An episode refers by index to its searchable words, and to the evidence for why it failed.
        """
        group_at = {group: place for place, group in enumerate(self.groups)}
        words: dict[str, int] = {}
        evidence = {"": 0}
        questions = []
        for column, entries in zip(self._columns, self.by_question, strict=True):
            episodes = [
                [
                    self.address_of(entry),
                    group_at[ModelGroup.of(result)],
                    result.attempt,
                    result.verdict,
                    look_of(result),
                    printable(symbol_of(result)),
                    printable(reason_of(result) or ""),
                    words.setdefault(_words(result), len(words)),
                    sorted({printable(fault.kind) for fault in result.upstream}),
                    evidence.setdefault(_evidence(result), len(evidence)),
                ]
                for entry in entries
                for result in [entry.result]
            ]
            label = f"{column.heading} · {column.subheading}".removesuffix(" · ")
            about = _question([entry.result for entry in entries])
            questions.append(about | {"label": printable(label), "episodes": episodes})
        names = short_names(self.groups)
        groups = [
            {
                "name": printable(str(group)),
                "short": printable(names[group]),
                "kind": group.kind,
                "correct": show_correct(results),
            }
            for group, results in self.groups.items()
        ]
        texts = {"words": list(words), "evidence": list(map(code_pieces, evidence))}
        return {"groups": groups, "questions": questions, **texts}


def _question(results: Sequence[Result]) -> View:
    first, score = results[0], mean_score(graded(results))  # an error makes no question harder
    return {
        "name": printable(first.question),
        "text": printable(first.question_text),
        "kind": first.kind,
        "corpus": printable(first.corpus),
        "categories": list(map(printable, first.categories or [NO_CATEGORY])),
        "template": printable(template_of(first) or ""),
        "arm": first.arm,
        "graph": printable(graph_and_side(first.record)[0]),
        "meaning": " ".join(meanings(first.arm or "")),
        "correct": show_correct(graded(results)),
        "score": score,
        "scoreName": score_name(first.kind),
        "mean": show_score(score),
    }


def _evidence(result: Result) -> str:
    """Return a line of evidence for why an episode failed, or "" if it was correct or an error."""
    if not reason_of(result):
        return ""
    said = getattr(result, "evidence", result.reason)
    if result.verdict == "upstream" and result.upstream:
        said = str(result.upstream[0])
    return one_line(said, _LONGEST_EVIDENCE)


def _words(result: Result) -> str:
    text = f"{result.message}\n{vars(result).get('query') or ''}"
    return printable(" ".join(dict.fromkeys(text.split()))[:_MOST_SEARCHED])
