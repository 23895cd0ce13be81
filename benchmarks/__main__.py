"""Run each benchmark beside its peer, and print the ratios."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tabulate import tabulate

from benchmarks import scoring
from benchmarks import workloads

INSPECT = str(Path(__file__).parent.parent / ".tools/inspect/bin/python")
REPEATS = 3


class Row(NamedTuple):
    work: str
    ours: str
    peer: str
    ratio: str
    target: str
    met: bool

    @classmethod
    def of(cls, work: str, ours_s: float, peer: str, peer_s: float, at_most: float) -> "Row":
        ratio = ours_s / peer_s
        times = f"{ours_s:.3g} s", f"{peer}: {peer_s:.3g} s"
        return cls(work, *times, f"{ratio:.3g}", f"≤ {at_most:.3g}", ratio <= at_most)


def in_turns(
    *works: Callable[[], float],
    repeats: int = REPEATS,
    pick: Callable[[Iterable[float]], float] = median,
) -> list[float]:
    """Each work's usual time. They take turns, so that a busy moment hits all alike."""
    rounds = [[work() for work in works] for _ in range(repeats)]
    return list(map(pick, zip(*rounds, strict=True)))


def in_process() -> Iterator[Row]:
    ours, peer = in_turns(
        lambda: workloads.okn(1080).seconds, lambda: workloads.inspect(INSPECT, 1080).seconds
    )
    yield Row.of("1,080 episodes, one in-process call", ours, "Inspect AI", peer, 1 / 3)


def stdio() -> Iterator[Row]:
    ours, peer, serial_peer = in_turns(
        lambda: workloads.okn(108, server=True).seconds,
        lambda: workloads.inspect(INSPECT, 108, server=True).seconds,
        lambda: workloads.inspect(INSPECT, 108, server=True, at_once=1).seconds,
    )
    yield Row.of("108 episodes, a fresh stdio server each", ours, "Inspect AI", peer, 1 / 2)
    yield Row.of("The same, serial on both sides", ours, "Inspect AI", serial_peer, 1 / 2)


def scale() -> Iterator[Row]:
    (small,) = in_turns(lambda: workloads.okn(1080).seconds)
    seconds, peak_mb = workloads.okn(10800)
    assert peak_mb
    yield Row.of("10,800 episodes", seconds, "1,080", small, 11)
    yield Row(
        "10,800 episodes, peak memory", f"{peak_mb:.0f} MB", "", "", "< 300 MB", peak_mb < 300
    )


def parallel() -> Iterator[Row]:
    eight = workloads.okn(216, "-n8", latency_s=1).seconds
    serial = workloads.okn(216, latency_s=1).seconds
    yield Row.of("216 episodes with 1 s of latency, `-n 8`", eight, "serial", serial, 1 / 5)


def scorer() -> Iterator[Row]:
    for rows in (10_000, 100_000):
        for answer in scoring.ANSWERS:
            timing = scoring.time_large_table(rows, answer)
            work = f"Scoring {rows:,} rows by 5, {answer}"
            yield Row.of(work, timing.scorer_s, "`Counter`", timing.counter_s, 10)
    for right in (True, False):
        seconds, _, grade = scoring.time_alike_columns(right=right)
        work = f"Scoring 1,000 rows by 12 alike columns, {'right' if right else 'unrelated'}"
        target, met = ("found", grade.f1 == 1) if right else ("says bounded", grade.search_bounded)
        yield Row(work, f"{seconds:.3g} s", "", "", target, met)


def unused() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test_nothing.py").write_text("def test_nothing():\n    pass\n")
        command = [sys.executable, "-m", "pytest", "-q"]
        installed, off = in_turns(
            lambda: workloads.timed(command, folder),
            lambda: workloads.timed([*command, "-p", "no:okn"], folder),
            repeats=61,
            pick=min,  # the difference is far smaller than the machine's noise
        )
    yield Row.of("pytest, with the plugin unused", installed, "`-p no:okn`", off, 1.03)


BENCHMARKS = {each.__name__: each for each in (in_process, stdio, scale, parallel, scorer, unused)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    rows: list[Row] = []
    workloads.okn(workloads.RECORDS)  # fills the bytecode and font caches
    for name in parser.parse_args().names or BENCHMARKS:
        print(f"{name} ...", file=sys.stderr)
        rows += BENCHMARKS[name]()
    header = ["Work", "pytest-okn", "Peer", "Ratio", "Target", "Met"]
    cells = [[*row[:-1], "yes" if row.met else "**no**"] for row in rows]
    print(tabulate(cells, header, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
