"""Times one level into a Parquet file, for scripts/benchmark. Prints the cells of a row.

Usage: to_parquet.py LEVEL FILE SYMFS
"""

import os
import statistics
import sys
import time
import warnings

import pyarrow
import pyarrow.parquet

import tracedump

level, path, symfs = sys.argv[1:]


def one_round() -> tuple[float, float]:
    """The CPU seconds that the file takes, and the share of that which reading alone does."""
    start = time.process_time()
    for _ in pyarrow.RecordBatchReader.from_stream(tracedump.read(path, level, symfs=symfs)):
        pass
    middle = time.process_time()
    tracedump.read(path, level, symfs=symfs).to_parquet("out.parquet")
    seconds = time.process_time() - middle
    return seconds, (middle - start) / seconds


warnings.simplefilter("ignore", tracedump.IncompleteWarning)
seconds, share = map(statistics.median, zip(*(one_round() for _ in range(3)), strict=True))
rows = pyarrow.parquet.read_metadata("out.parquet").num_rows
print(f"{rows} | {seconds:.3f} | {share:.0%} | {os.path.getsize('out.parquet') / 1e6:.2f} |")
