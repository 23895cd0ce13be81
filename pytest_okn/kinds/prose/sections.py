"""Prose records: the checks that fired, how far to trust the extractor, and the judge."""

import statistics
from collections import Counter
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from math import sqrt
from statistics import fmean

from pytest_okn.kinds.prose.grade import ProseGrade
from pytest_okn.kinds.prose.grade import ProseResult
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_fraction
from pytest_okn.report.cells import show_number
from pytest_okn.report.document import Block
from pytest_okn.report.document import Items
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.wording import name_of
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted

_MOST_FINDINGS = 20


def sections(results: Sequence[ProseResult]) -> list[Section]:
    """Return the report's sections on the checks, the extractor and the judge."""
    written = _checked([each for each in results if not each.is_baseline])
    judged = [each for each in _checked(results) if each.judge_scores]
    found = [Section("Relation checks", list(_checks(results)))]
    if written:
        texts = [(str(result.id), result) for result in written]
        found.append(Section("Extraction", extraction_blocks(texts)))
    if any("judge" in each.review_spend for each in results):
        blocks = [Paragraph(describe_noise(judged)), *writer_blocks(results)]
        found.append(Section("The judge, beside the checks", blocks))
    return found


def noise_floor(grades: Sequence[ProseGrade]) -> float | None:
    """Return the pooled standard deviation of the judge's repeated scores for the same text."""
    repeats = [each.judge_scores for each in grades if len(each.judge_scores) > 1]
    if not repeats:
        return None
    weights = [len(scores) - 1 for scores in repeats]
    return sqrt(fmean([statistics.variance(scores) for scores in repeats], weights))


def describe_noise(grades: Sequence[ProseGrade]) -> str:
    if (noise := noise_floor(grades)) is None:
        return "The judge's noise is undefined: it scored no text twice."
    texts = counted(sum(len(each.judge_scores) > 1 for each in grades), "text")
    return (
        f"The judge's noise floor is {noise:.2f} points: the pooled standard deviation of its "
        f"scores for the same text, over {texts}."
    )


def describe_correlation(grades: Sequence[ProseGrade], texts: str) -> str:
    """Return a sentence on how judge scores correlate with violations in the named ``texts``."""
    pairs = [(mean, len(each.violations)) for each in grades if (mean := each.judge_mean)]
    scores, violations = [score for score, _ in pairs], [count for _, count in pairs]
    if len(pairs) < 3:
        value = "undefined, as it needs 3 judged texts"
    elif len(set(scores)) == 1 or len(set(violations)) == 1:
        value = "undefined, as one of the two never varies"
    else:
        value = f"Pearson's r = {statistics.correlation(scores, violations):+.2f}"
    return f"Correlation of judge score with violations, on {texts}: {value} (n = {len(pairs)})."


def extraction_blocks(named: Sequence[tuple[str, ProseGrade]]) -> list[Block]:
    """Return a table of how often extractions agreed or failed the audit, with the findings."""
    agreements = [each.extractions_agree for _, each in named if each.extractions_agree is not None]
    counts = Counter(kind for _, each in named for kind in {found.kind for found in each.audit})
    rows = [
        ["both extractions fire the same checks", show_fraction(sum(agreements), len(agreements))],
        ["the extractor back-filled a citation", show_fraction(counts["citation"], len(named))],
        [
            "the extractor gave a quote that is not there",
            show_fraction(counts["quote"], len(named)),
        ],
    ]
    lines = [f"{name}: {finding}" for name, each in named for finding in each.audit]
    if len(lines) > _MOST_FINDINGS:
        lines[_MOST_FINDINGS:] = [f"and {len(lines) - _MOST_FINDINGS} more"]
    note = Note(
        "Ids and quotes are looked up in the prose without a model. An extraction with one that "
        "is not there is asked for again, and no check ever sees it. Errors are not counted here."
    )
    return [ReportTable(["texts where", "share"], rows), *([Items(lines)] if lines else []), note]


def writer_blocks(results: Sequence[ProseResult]) -> list[Block]:
    """Return a table that ranks the models by the checks and by the judge, without baselines."""
    written = [each for each in results if not each.is_baseline]
    attempts: dict[str, list[ProseResult]] = {
        name_of(group): each for group, each in grouped(written, ModelGroup.of).items()
    }
    writers = {name: checked for name, each in attempts.items() if (checked := _checked(each))}
    if not writers:
        return [Paragraph("No writer's text was checked, so there is nobody to rank.")]
    violations = {name: fmean(len(g.violations) for g in each) for name, each in writers.items()}
    judged = {name: [m for g in each if (m := g.judge_mean)] for name, each in writers.items()}
    scores = {name: fmean(each) for name, each in judged.items() if each}
    everything = [grade for each in writers.values() for grade in each]
    # A text that could not be checked ranks below the worst that could, so that failing never pays.
    worst = 1 + max(len(grade.violations) for grade in everything)
    lost = {name: len(attempts[name]) - len(each) for name, each in writers.items()}
    by_checks = {
        name: -fmean([len(grade.violations) for grade in each] + [worst] * lost[name])
        for name, each in writers.items()
    }
    by_judge = {name: fmean(judged[name] + [0.0] * lost[name]) for name in scores}
    rows = [
        [
            name,
            show_number(len(writers[name])),
            show_number(violations[name], ".2f"),
            _rank(name, by_checks),
            show_number(len(judged[name])),
            show_number(scores.get(name), ".2f"),
            _rank(name, by_judge),
            show_number(lost[name]),
        ]
        for name in sorted(writers, key=lambda name: -by_checks[name])
    ]
    header = ["writer", "texts", "violations", "rank by checks", "judged", "score", "rank by judge"]
    note = "Violations and scores are means for a text. The judge never decides an outcome."
    header.append(optional("unchecked"))
    if any(lost.values()):
        note += (
            f" In the ranks, an error or a missing text counts as {counted(worst, 'violation')}, "
            "one more than the worst text has, and as a score of 0."
        )
    return [
        ReportTable(header, rows),
        Paragraph(describe_correlation(everything, "the writers' texts")),
        Note(note),
    ]


def _checked(results: Sequence[ProseResult]) -> list[ProseResult]:
    """Return the results that had objects to check.

    A blank reply has no violations, and must not rank first for that.
    """
    return [each for each in results if each.verdict in ("correct", "wrong")]


def _checks(results: Sequence[ProseResult]) -> Iterator[Block]:
    rows = []
    for group, each in grouped(results, ModelGroup.of).items():
        grades = _checked(each)
        counts = Counter(name for grade in grades for name in sorted(grade.failed_checks))
        rows += [
            [name_of(group), name, show_fraction(n, len(grades))]
            for name, n in counts.most_common()
        ]
    if rows:
        yield ReportTable(["writer", "check", "fired on"], rows)
    elif checked := _checked(results):
        yield Paragraph(f"No check fired, in {counted(len(checked), 'checked text')}.")
    else:
        yield Paragraph("No text was checked.")
    yield Note("Errors, and replies with nothing to check, are not counted here.")


def _rank(name: str, merits: Mapping[str, float]) -> str:
    """Return the rank of ``name``, where the highest merit is 1 and ties share a rank."""
    if name not in merits:
        return show_number(None)
    return show_number(1 + sum(round(merit - merits[name], 9) > 0 for merit in merits.values()))
