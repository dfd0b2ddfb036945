"""Each consumer reads the stream in its own way."""

import gc
import itertools
import os
import pickle
import resource
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
from conftest import MANY, PROGRAMS, TESTDATA, Build

import tracedump

Columns = dict[str, list[Any]]


def through_pandas(source: tracedump.Table) -> Columns:
    columns: Columns = pyarrow.Table.from_pandas(pandas.DataFrame.from_arrow(source)).to_pydict()
    return columns


def through_duckdb(source: tracedump.Table) -> Columns:
    result = duckdb.connect().sql("SELECT * FROM source")
    rows = result.fetchall()
    return {name: [row[index] for row in rows] for index, name in enumerate(result.columns)}


CONSUMERS: dict[str, Callable[[tracedump.Table], Columns]] = {
    "pyarrow": lambda source: pyarrow.table(source).to_pydict(),
    "pandas": through_pandas,
    "polars": lambda source: polars.DataFrame(source).to_dict(as_series=False),
    "duckdb": through_duckdb,
}

PLANTED: Columns = {
    "total_lat": [n % 1000 for n in range(MANY)],
    "vaddr": [0xFFFF000000000000 + n if n % 2 else None for n in range(MANY)],
    "op": ["B", "LD"] * (MANY // 2),
    "atomic": [None, False] * (MANY // 2),
    "events": [["RETIRED"], ["RETIRED", "L1D-REFILL"]] * (MANY // 2),
    "comm": [f"{chr(65 + n // 10000)}{n // 1000 % 10}" for n in range(MANY)],
    "symbol": [None] * MANY,
    "cpu_events": [None] * MANY,
}


@pytest.mark.parametrize("consumer", CONSUMERS)
def test_planted_values_over_several_batches(consumer: str, many: Path) -> None:
    assert CONSUMERS[consumer](tracedump.read(many, "record", fields=PLANTED)) == PLANTED


@pytest.mark.filterwarnings("ignore::tracedump.IncompleteWarning")
@pytest.mark.parametrize("consumer", ["pandas", "polars", "duckdb"])
@pytest.mark.parametrize("level", ["packet", "event", "insn", "records", "overview", "header"])
def test_levels_with_many_kinds(consumer: str, level: str) -> None:
    source = tracedump.read(TESTDATA / "pt.data", level, symdirs=PROGRAMS)
    table = pyarrow.table(source)
    assert len(table) > 0
    assert CONSUMERS[consumer](source) == table.to_pydict()


@pytest.mark.parametrize("consumer", CONSUMERS)
def test_no_rows_still_have_columns(consumer: str, many: Path) -> None:
    source = tracedump.read(many, "record", fields=PLANTED, where="op=ST")
    assert CONSUMERS[consumer](source) == {name: [] for name in PLANTED}


def test_parquet_reads_back_in_each_way(many: Path, tmp_path: Path) -> None:
    path = tmp_path / "out.parquet"
    tracedump.read(many, "record", fields=PLANTED).to_parquet(path, compression="zstd")
    assert pyarrow.parquet.ParquetFile(path).read().to_pydict() == PLANTED
    assert polars.read_parquet(path).to_dict(as_series=False) == PLANTED
    assert pandas.read_parquet(path)["vaddr"][1] == PLANTED["vaddr"][1]


def test_parquet_with_a_wrong_option_leaves_no_file(tmp_path: Path) -> None:
    (tmp_path / "old").write_text("kept")
    for name in "old", "new":
        with pytest.raises(pyarrow.ArrowException):
            tracedump.read(TESTDATA / "spe.data", "record").to_parquet(tmp_path / name, compression="none?")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("old", "kept")]


@pytest.mark.parametrize("file", ["file", "file big_endian"])
def test_parquet_never_replaces_a_recording(build: Build, file: str) -> None:
    path = build(file + "; spe; trace { spe.load pc=4 }")
    before = path.read_bytes()
    for source in path, TESTDATA / "spe.data":
        with pytest.raises(tracedump.BadCall):
            tracedump.read(source, "record").to_parquet(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(("option", "suffix"), [("kallsyms", ""), ("images", "@0x1000")])
def test_parquet_never_replaces_another_input(tmp_path: Path, option: str, suffix: str) -> None:
    path = tmp_path / "input"
    content = b"ffff800008000000 T _text\n" if option == "kallsyms" else b"\xc0\x03\x5f\xd6"
    path.write_bytes(content)
    options: dict[str, Any] = {option: f"{path}{suffix}"}
    with pytest.raises(tracedump.BadCall, match="never written over"):
        tracedump.read(TESTDATA / "spe.data", "record", **options).to_parquet(path)
    assert path.read_bytes() == content


def test_pyarrow_groups_by_declared_names_at_once_and_by_text_once_unified(many: Path) -> None:
    table = pyarrow.table(tracedump.read(many, "record"))
    assert len(table.group_by("op").aggregate([])) == 2
    assert len(table.unify_dictionaries().group_by("comm").aggregate([])) == MANY // 1000


def test_duckdb_stops_early_and_joins_a_table_to_itself(many: Path) -> None:
    source = tracedump.read(many, "record")  # noqa: F841
    assert duckdb.sql("SELECT total_lat FROM source LIMIT 2").fetchall() == [(0,), (1,)]
    join = 'SELECT count(*) FROM source a JOIN source b USING ("offset")'
    assert duckdb.sql(join).fetchall() == [(MANY,)]


def test_batches_outlive_their_stream_and_table(many: Path) -> None:
    batches = list(itertools.islice(pyarrow.RecordBatchReader.from_stream(tracedump.read(many, "record")), 2))
    gc.collect()
    pyarrow.table(tracedump.read(TESTDATA / "spe.data", "record"))
    table = pyarrow.Table.from_batches(batches)
    assert 0 < len(table) < MANY
    assert table["comm"].to_pylist() == PLANTED["comm"][: len(table)]


def test_threads_share_a_table(many: Path) -> None:
    source = tracedump.read(many, "record")
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(pyarrow.table, [source] * 8))
    assert all(table["vaddr"].to_pylist() == PLANTED["vaddr"] for table in tables)


def test_a_pickled_table_opens_from_another_directory(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(TESTDATA)
    source = tracedump.read("spe.data", "record", symdirs="programs")
    monkeypatch.chdir("/")
    assert "chase_pointers" in pyarrow.table(pickle.loads(pickle.dumps(source)))["symbol"].to_pylist()


def test_a_pipe_is_read_once_and_serves_many_streams(many: Path) -> None:
    with subprocess.Popen(["cat", many], stdout=subprocess.PIPE) as cat:
        assert cat.stdout
        source = tracedump.read(f"/dev/fd/{cat.stdout.fileno()}", "record")
    assert len(pyarrow.table(source)) == MANY
    assert duckdb.sql("SELECT count(*) FROM source").fetchall() == [(MANY,)]


def test_streams_that_are_never_read_or_finished_let_go_of_the_file(many: Path) -> None:
    before = os.listdir("/proc/self/fd")
    with tracedump.read(many, "record") as source:
        capsules = [source.__arrow_c_stream__() for _ in range(3)]
        next(pyarrow.RecordBatchReader.from_stream(source))
        del capsules
    assert len(os.listdir("/proc/self/fd")) <= len(before)


def test_memory_does_not_grow_with_the_trace(many: Path) -> None:
    def resident_bytes() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    source = tracedump.read(many, "record")
    sizes = [resident_bytes() for _ in range(30) for _ in pyarrow.RecordBatchReader.from_stream(source)]
    assert max(sizes) - sizes[0] < 100e6  # the rows take over 400e6


@pytest.mark.parametrize(
    "reading",
    [
        "pyarrow.table(source)",
        "pandas.DataFrame.from_arrow(source)",
        "polars.DataFrame(source)",
        "source.problems",
        "pyarrow.table(tracedump.read(sys.argv[1], 'insn', images=image, where='ip=1'))",
        "source.to_parquet(sys.argv[1] + '.parquet')",
    ],
)
def test_ctrl_c_stops_a_reading(reading: str, build: Build) -> None:
    # A jump to itself, and trace that would take minutes to list.
    path = build("pt; trace { repeat 2000 { pt.sync ip=0x400000; repeat 300 { pt.tnt TTTTTT } } }")
    code = path.with_name("code")
    code.write_bytes(b"\x90" * 4000 + b"\x0f\x85" + (-4006).to_bytes(4, "little", signed=True))
    script = f"""if True:
        import signal, sys, pandas, polars, pyarrow.parquet, tracedump
        image = "{code}@0x400000"
        source = tracedump.read(sys.argv[1], "insn", fields="guest", images=image)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            try:
                {reading}
            except Exception as error:  # the consumer's own
                assert "KeyboardInterrupt" in str(error)
        except KeyboardInterrupt:
            print("interrupted")
    """
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, timeout=60)
    assert (result.stdout, result.stderr) == ("interrupted\n", "")
    assert not path.with_suffix(".data.parquet").exists()


def test_python_ends_cleanly_while_duckdb_reads_ahead(many: Path) -> None:
    script = """if True:
        import sys, duckdb, tracedump
        source = tracedump.read(sys.argv[1], "packet")
        result = duckdb.sql("SELECT * FROM source")
        result.fetchone()
    """
    subprocess.run([sys.executable, "-c", script, many], check=True, timeout=60)


def test_time_order_survives_being_read_from_changing_threads(many: Path) -> None:
    batches = pyarrow.RecordBatchReader.from_stream(tracedump.read(many, "record", order="time"))
    times: list[int] = []
    while len(times) < MANY:
        with ThreadPoolExecutor(1) as pool:
            times += pool.submit(batches.read_next_batch).result()["time"].to_pylist()
    assert times == list(range(1, MANY + 1))
