import sys
import tracemalloc

from pytest_okn.util.processes import StderrTail
from pytest_okn.util.processes import guarded_process

FLOOD = """
import os, stat
for _ in range(64):
    os.write(2, b"retrying...\\n" * 87382)
os.write(2, b"a pipe" if stat.S_ISFIFO(os.fstat(2).st_mode) else b"a file")
"""


def test_a_flood_of_standard_error_fills_neither_memory_nor_a_file():
    stderr = StderrTail()
    tracemalloc.start()
    try:
        with guarded_process([sys.executable, "-c", FLOOD], stderr=stderr) as process:
            process.wait()
            assert stderr.text.endswith("retrying...\na pipe")
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


def test_last_words_do_not_wait_for_a_child_that_holds_the_pipe():
    stderr = StderrTail()
    with guarded_process(["sh", "-c", "sleep 600 & echo bye >&2"], stderr=stderr) as process:
        process.wait()
        assert stderr.text == "bye"
