"""How often a report would separate two models, on the six tiers and on ``corpora/wide``.

The models are invented, and the test is the report's own. An attempt is right or wrong, with
log-odds that add the model's ability to normal effects of the tier, the question and the template.
"""

import argparse
import math
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import NormalDist
from statistics import fmean

from tabulate import tabulate

from pytest_okn.records.reader import read_records
from pytest_okn.report.pairs import compare_pairs
from pytest_okn.report.scores import ranked
from pytest_okn.report.statistics import Clusters
from pytest_okn.report.statistics import is_significant
from pytest_okn.report.statistics import paired_difference
from pytest_okn.runs.result import Result

CORPORA = Path(__file__).parent.parent / "corpora"
BETTER = 0.85  # the better model's share of right answers
GAPS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6)

# Standard deviations, in log-odds.
TIER = 1.0  # some terms are harder, for both models
QUESTION = 0.7  # each model has its own luck with a question, which repeats do not average out
TEMPLATE = 0.7  # and, where asked for, with a wording


def tiers_by_template(corpus: Path) -> list[int]:
    return [len(read_records(path, "")) for path in sorted(corpus.glob("*-expand_*.rq"))]


def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def ability(share: float, spread: float) -> float:
    """The log-odds at which a model gets that share right, over questions that vary so much."""
    effects = [NormalDist(0, spread).inv_cdf((n + 0.5) / 400) for n in range(400)]
    low, high = -20.0, 20.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        is_too_low = fmean(_chance(middle + effect) for effect in effects) < share
        low, high = (middle, high) if is_too_low else (low, middle)
    return low


def separated(
    templates: Sequence[int], gap: float, attempts: int, studies: int, *, wording: float = 0.0
) -> float:
    """The share of studies that find the better model better; with no gap, that find either."""
    lot = random.Random(f"{sum(templates)} {gap} {attempts} {wording}")
    spread = math.hypot(TIER, QUESTION, wording)
    abilities = [ability(share, spread) for share in (BETTER, BETTER - gap)]

    def score(log_odds: float) -> float:
        chance = _chance(lot.gauss(log_odds, QUESTION))
        return fmean(lot.random() < chance for _ in range(attempts))

    def run(level: float, ease: list[list[float]]) -> Clusters:
        knack = [lot.gauss(level, wording) for _ in templates]
        return {
            (str(template), str(tier)): {
                arm: score(knack[template] + effect) for arm in ("expand", "exact")
            }
            for template, tiers in enumerate(ease)
            for tier, effect in enumerate(tiers)
        }

    found = 0
    for _ in range(studies):
        ease = [[lot.gauss(0, TIER) for _ in range(tiers)] for tiers in templates]
        difference = paired_difference(*(run(level, ease) for level in abilities))
        assert difference
        found += difference.separates and (difference.mean > 0 or not gap)
    return found / studies


def false_claims(models: int, questions: int, studies: int) -> tuple[float, float]:
    """Return the share of studies that separate some pair of models which all toss a fair coin.

    The first share is by each pair's own test, and the second is what the report says.
    """
    lot = random.Random(f"{models} {questions}")

    def attempt(model: int, question: int) -> Result:
        is_right = lot.random() < 0.5
        return Result(
            kind="rows",
            corpus="coins",
            record=str(question),
            model=str(model),
            verdict="correct" if is_right else "wrong",
            score=float(is_right),
        )

    uncorrected = corrected = 0
    for _ in range(studies):
        results = (attempt(m, q) for m in range(models) for q in range(questions))
        pairs = compare_pairs(ranked(results))
        uncorrected += any(pair.difference and is_significant(pair.difference.p) for pair in pairs)
        corrected += any(pair.separates for pair in pairs)
    return uncorrected / studies, corrected / studies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000, help="for each cell")
    parser.add_argument("--equal", action="store_true", help="count false claims among equals")
    arguments = parser.parse_args()
    studies = arguments.studies
    if arguments.equal:
        rates = [
            [str(models), str(size), *(f"{n:.1%}" for n in false_claims(models, size, studies))]
            for models, size in ((2, 40), (3, 40), (9, 40), (9, 100))
        ]
        print(tabulate(rates, ["Models", "Questions", "Uncorrected", "The report"], "github"))
        return
    six, wide = (tiers_by_template(CORPORA / name) for name in ("embedded/ontology", "wide"))
    designs = [(six, 1, 0.0), (six, 4, 0.0), (wide, 1, 0.0), (wide, 4, 0.0), (wide, 4, TEMPLATE)]
    rows = [
        [
            f"{sum(templates)}{', wording matters' if wording else ''}",
            attempts,
            2 * sum(templates) * attempts,
            *(
                f"{separated(templates, gap, attempts, studies, wording=wording):.0%}"
                for gap in GAPS
            ),
        ]
        for templates, attempts, wording in designs
    ]
    header = ["Tiers", "Attempts", "Episodes a model", *(f"{gap:g}" for gap in GAPS)]
    print(tabulate(rows, header, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
