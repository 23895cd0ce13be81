"""How often --okn-compare fails a night, by simulation: ``python -m benchmarks.comparison``."""

import random
from collections.abc import Callable

from tabulate import tabulate

from pytest_okn.report.permutation import chance_of_drop
from pytest_okn.report.statistics import is_significant

Change = Callable[[list[float]], list[float]]  # from each record's pass rate to its new one

CHANGES: dict[str, Change] = {
    "none (false alarms)": lambda rates: rates,
    "every pass rate falls by 0.1": lambda rates: [max(0, rate - 0.1) for rate in rates],
    "every pass rate falls by 0.2": lambda rates: [max(0, rate - 0.2) for rate in rates],
    "every pass rate falls by 0.3": lambda rates: [max(0, rate - 0.3) for rate in rates],
    "one record always misses": lambda rates: [0, *rates[1:]],
    "three records always miss": lambda rates: [0, 0, 0, *rates[3:]],
}


def failure_rate(change: Change, mean: float, records: int, attempts: int, nights: int) -> float:
    """Pass rates vary between records as Beta(2 mean, 2 - 2 mean); a miss scores 0 to 0.6."""
    rng = random.Random(0)

    def scores(rate: float) -> list[float]:
        return [1 if rng.random() < rate else rng.uniform(0, 0.6) for _ in range(attempts)]

    failed = 0
    for _ in range(nights):
        rates = [rng.betavariate(2 * mean, 2 - 2 * mean) for _ in range(records)]
        pairs = zip(map(scores, rates), map(scores, change(rates)), strict=True)
        failed += is_significant(chance_of_drop(pairs))
    return failed / nights


def main() -> None:
    designs = [(0.9, 12, 1), (0.9, 12, 3), (0.6, 12, 3), (0.9, 36, 3), (0.6, 36, 3)]
    header = ["Change", *(f"{mean}, {records} × {attempts}" for mean, records, attempts in designs)]
    rows = [
        [name, *(f"{failure_rate(change, *design, nights=2000):.1%}" for design in designs)]
        for name, change in CHANGES.items()
    ]
    print(tabulate(rows, header, tablefmt="github"))


if __name__ == "__main__":
    main()
