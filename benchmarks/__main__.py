"""Run each benchmark beside its peer, and print the table of docs/speed.md."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import diagnosis
from benchmarks import replay
from benchmarks import scoring
from benchmarks import workloads
from benchmarks.collection import time_collection
from benchmarks.page import EPISODES
from benchmarks.page import time_opening
from benchmarks.redaction import time_a_line

INSPECT = str(Path(__file__).parent.parent / ".tools/inspect/bin/python")
REPEATS = 3
REPEATS_WITH_INSPECT = 9  # a median of three moves by more than these targets' margins


def shown(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.01 else f"{seconds * 1000:.3g} ms"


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
        times = shown(ours_s), f"{peer}: {shown(peer_s)}"
        return cls(work, *times, f"{ratio:.3g}", f"≤ {at_most:.3g}", ratio <= at_most)


Benchmark = Callable[[], Iterator[Row]]
BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(rows: Benchmark) -> Benchmark:
    BENCHMARKS[rows.__name__] = rows
    return rows


def in_turns(
    *works: Callable[[], float],
    repeats: int = REPEATS,
    pick: Callable[[Iterable[float]], float] = median,
) -> list[float]:
    """Each work's usual time. They take turns, so that a busy moment hits all alike."""
    rounds = [[work() for work in works] for _ in range(repeats)]
    return list(map(pick, zip(*rounds, strict=True)))


@benchmark
def in_process() -> Iterator[Row]:
    ours, peer = in_turns(
        lambda: workloads.okn(1080).seconds,
        lambda: workloads.inspect(INSPECT, 1080).seconds,
        repeats=REPEATS_WITH_INSPECT,
    )
    yield Row.of("1,080 episodes, one in-process call", ours, "Inspect AI", peer, 0.2)


@benchmark
def stdio() -> Iterator[Row]:
    ours, prestarted, peer, serial_peer = in_turns(
        lambda: workloads.okn(108, server=True).seconds,
        lambda: workloads.okn(108, server=True, prestart=3).seconds,
        lambda: workloads.inspect(INSPECT, 108, server=True).seconds,
        lambda: workloads.inspect(INSPECT, 108, server=True, at_once=1).seconds,
        repeats=REPEATS_WITH_INSPECT,
    )
    yield Row.of("108 episodes, a fresh stdio server each", ours, "Inspect AI", peer, 0.7)
    yield Row.of("The same, with `prestart = 3`", prestarted, "Inspect AI", peer, 0.7)
    yield Row.of("The same, serial on both sides", ours, "Inspect AI", serial_peer, 0.7)


@benchmark
def scale() -> Iterator[Row]:
    (small,) = in_turns(lambda: workloads.okn(1080).seconds)
    seconds, peak_mb = workloads.okn(10800)
    assert peak_mb
    yield Row.of("10,800 episodes", seconds, "1,080", small, 11)
    yield Row(
        "10,800 episodes, peak memory", f"{peak_mb:.0f} MB", "", "", "< 300 MB", peak_mb < 300
    )


@benchmark
def parallel() -> Iterator[Row]:
    eight = workloads.okn(216, "-n8", latency_s=1).seconds
    serial = workloads.okn(216, latency_s=1).seconds
    yield Row.of("216 episodes with 1 s of latency, `-n 8`", eight, "serial", serial, 1 / 5)


@benchmark
def replaying() -> Iterator[Row]:
    times = replay.time_replay(REPEATS)
    starts = shown(times.starts_s)
    work = f"Replaying {replay.EPISODES} episodes on mcp-proto-okn, less {starts} of starts"
    yield Row.of(work, times.replay_s - times.starts_s, "the server", times.calls_s, 1.5)


@benchmark
def scorer() -> Iterator[Row]:
    for answer in scoring.ANSWERS:
        small, large = (scoring.time_large_table(rows, answer) for rows in (10_000, 100_000))
        work = f"Scoring 100,000 rows by 5, {answer}"
        yield Row.of(work, large.scorer_s, "10,000", small.scorer_s, 15)
    for right in (True, False):
        seconds, grade = scoring.time_alike_columns(right=right)
        work = f"Scoring 1,000 rows by 12 alike columns, {'right' if right else 'unrelated'}"
        target, met = ("found", grade.f1 == 1) if right else ("says bounded", grade.search_bounded)
        yield Row(work, f"{seconds:.3g} s", "", "", target, met)


@benchmark
def coordinates() -> Iterator[Row]:
    small, large = (scoring.time_coordinates(rows) for rows in (10_000, 100_000))
    assert small.grade.f1 == large.grade.f1 == 1
    yield Row.of("Scoring 100,000 right coordinates", large.scorer_s, "10,000", small.scorer_s, 15)


@benchmark
def diagnosing() -> Iterator[Row]:
    seconds = diagnosis.median_seconds()
    work = "Diagnosing a miss on the embedded data, median"
    yield Row(work, shown(seconds), "", "", "< 0.3 s", seconds < 0.3)


@benchmark
def probing() -> Iterator[Row]:
    work = "A run of CK25, in processor time"
    if not diagnosis.CK25.exists():
        yield Row(work, "not run: set OKN_CK25 to its folder", "", "", "≤ 2", False)
        return
    ours, bare = in_turns(diagnosis.ck25_seconds, lambda: diagnosis.ck25_seconds("--okn-probes=0"))
    yield Row.of(work, ours, "`--okn-probes 0`", bare, 2)


@benchmark
def long_miss() -> Iterator[Row]:
    (seconds,) = in_turns(diagnosis.long_miss_seconds)
    work = "A whole run of one miss, on a key of 100,000 rows"
    yield Row(work, shown(seconds), "", "", "≤ 30 s", seconds <= 30)


@benchmark
def redaction() -> Iterator[Row]:
    early, late = time_a_line(10), time_a_line(10_000)
    yield Row.of("Redacting a line, after 10,000 episodes", late, "after 10", early, 1.2)


@benchmark
def collection() -> Iterator[Row]:
    few, many = in_turns(lambda: time_collection(400), lambda: time_collection(4000))
    yield Row.of("Collecting 4,000 records, each with a control", many, "400", few, 12)


@benchmark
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


@benchmark
def page() -> Iterator[Row]:
    opening = time_opening()
    work = f"Opening the page of {EPISODES:,} episodes ({opening.megabytes:.0f} MB)"
    for where, seconds in (("", opening.summary_s), (", at one episode", opening.episode_s)):
        yield Row(work + where, shown(seconds), "", "", "≤ 2 s", seconds <= 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no {unknown[0]}. Choose from: {', '.join(BENCHMARKS)}.")
    workloads.okn(3 * workloads.RECORDS)  # fills the bytecode and font caches
    cells = []
    try:
        for name in names:
            print(f"{name} ...", end="", file=sys.stderr, flush=True)
            started = time.monotonic()
            for row in BENCHMARKS[name]():
                cells.append([f"`{name}`", *row[:-1], "yes" if row.met else "**no**"])
            print(f" {time.monotonic() - started:.0f} s", file=sys.stderr)
    finally:  # what has been measured outlives an error or Ctrl-C
        header = ["Name", "Work", "pytest-okn", "Beside", "Ratio", "Target", "Met"]
        for line in (header, ["---"] * len(header), *cells):
            print(f"| {' | '.join(line)} |")


if __name__ == "__main__":
    main()
