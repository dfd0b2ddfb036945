"""Times one level into pyarrow beside the same as CSV, for scripts/benchmark. Prints the cells of a row.

Usage: to_pyarrow.py LEVEL FILE SYMFS
"""

import os
import resource
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable

import pyarrow

import tracedump

level, path, symfs = sys.argv[1:]


def batches() -> pyarrow.RecordBatchReader:
    return pyarrow.RecordBatchReader.from_stream(tracedump.read(path, level, symfs=symfs))


def stream() -> int:
    return sum(len(batch) for batch in batches())


def write_csv(output: str) -> None:
    dump = ["tracedump", "-j1", "--dump", level, "--format", "csv", "--symfs", symfs, path]
    with open(output, "wb") as file:
        assert subprocess.run(dump, stdout=file, stderr=subprocess.DEVNULL).returncode < 2


def cpu_seconds(work: Callable[[], object]) -> float:
    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = now()
    work()
    return now() - start


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def one_round() -> tuple[float, ...]:
    """The four take turns, since a shared machine's speed drifts."""
    streamed, whole = cpu_seconds(stream), cpu_seconds(lambda: batches().read_all())
    to_file, discarded = cpu_seconds(lambda: write_csv("out.csv")), cpu_seconds(lambda: write_csv(os.devnull))
    os.remove("out.csv")
    return streamed, to_file / streamed, discarded / streamed, to_file / whole, discarded / whole


warnings.simplefilter("ignore", tracedump.IncompleteWarning)
before = peak_mib()
rows = stream()
added = peak_mib() - before
seconds, *ratios = map(statistics.median, zip(*(one_round() for _ in range(5)), strict=True))
print(f"{rows / 1e6:.1f} | {seconds:.3f} | {added:.0f} |", *(f"{ratio:.1f} |" for ratio in ratios))
