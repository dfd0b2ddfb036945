"""Prints the CPU seconds that reading one level of each file into pyarrow takes, for scripts/benchmark.

Usage: python_seconds.py LEVEL SYMFS FILE...
"""

import statistics
import sys
import time
import warnings

import pyarrow

import tracedump

level, symfs, *paths = sys.argv[1:]


def seconds(path: str) -> float:
    start = time.process_time()
    for _ in pyarrow.RecordBatchReader.from_stream(tracedump.read(path, level, symfs=symfs)):
        pass
    return time.process_time() - start


warnings.simplefilter("ignore", tracedump.IncompleteWarning)
print(*(f"{statistics.median(seconds(path) for _ in range(3)):.5f}" for path in paths))
