"""Failures are exceptions, and gaps and damage are never silent."""

import os
import shutil
import warnings
from pathlib import Path
from typing import Any

import duckdb
import polars
import pyarrow
import pytest
from conftest import TESTDATA, Build

import tracedump

# Three whole records, with a loss after the first and a record that has no PC after the second.
LOSSY = """
    spe
    trace flags=TRUNCATED { spe.load pc=0x10 ts=1 }
    trace { spe.load pc=0x20 ts=2; spe.va 1; spe.ts 3; spe.load pc=0x30 ts=4 }
"""


@pytest.mark.parametrize(
    ("level", "keywords", "message"),
    [
        ("recrod", {}, "did you mean 'record'"),
        ("insn", {}, "has no level 'insn'"),
        ([], {}, "is empty"),
        ("record", {"fields": ["symbl"]}, "did you mean 'symbol'"),
        ("record", {"fields": []}, "is empty"),
        ("record", {"where": ["op=LOAD"]}, "LD"),
        ("record", {"cpu": []}, "is empty"),
        ("record", {"cpu": -1}, "from 0 up"),
        ("record", {"time": (2.0, 1.0)}, "is empty"),
        ("record", {"tail": 0}, "from 1 up"),
        ("record", {"sums": True}, "only the level 'sample'"),
        ("record", {"settings": {"nonsense": 1}}, "nonsense"),
    ],
)
def test_a_wrong_call_fails_at_once(level: str, keywords: dict[str, Any], message: str) -> None:
    with pytest.raises(tracedump.BadCall, match=message):
        tracedump.read(TESTDATA / "spe.data", level, **keywords)


def test_a_wrong_file_fails_at_once_and_is_named() -> None:
    with pytest.raises(tracedump.ReadFailed, match=r"absent\\xff.data: .*No such file"):
        tracedump.read(b"absent\xff.data", "record")
    with pytest.raises(tracedump.BadInput, match="README"):
        tracedump.read(TESTDATA / "README.md", "record")


def test_a_file_that_shrinks_fails_the_consumer(many: Path, tmp_path: Path) -> None:
    path = shutil.copy(many, tmp_path)
    source = tracedump.read(path, "record")
    os.truncate(path, many.stat().st_size // 2)
    with pytest.raises(OSError, match="read"):
        pyarrow.table(source)
    with pytest.raises(tracedump.ReadFailed):
        _ = source.problems


def test_each_consumer_gets_a_warning_and_every_whole_row(build: Build) -> None:
    source = tracedump.read(build(LOSSY), "record", fields="pc")
    for consume in (
        lambda source: pyarrow.table(source)["pc"].to_pylist(),
        lambda source: polars.DataFrame(source)["pc"].to_list(),
        lambda source: [pc for (pc,) in duckdb.sql("SELECT pc FROM source").fetchall()],
    ):
        with pytest.warns(tracedump.IncompleteWarning, match="gap: truncation; error: damaged SPE record"):
            assert consume(source) == [0x10, 0x20, 0x30]


def test_a_consumer_that_stops_early_is_warned_of_what_it_passed(build: Build) -> None:
    source = tracedump.read(build(LOSSY + "trace { repeat 100000 { spe.load pc=4 ts=5 } }"), "record")
    with pytest.warns(tracedump.IncompleteWarning, match="truncation"):
        next(pyarrow.RecordBatchReader.from_stream(source))


def test_problems_are_listed_without_a_reading_and_whatever_the_filter(build: Build) -> None:
    gap, error = tracedump.read(build(LOSSY), "record", where="op=ST").problems
    assert (gap.type, gap.cause, gap.count, gap.stream) == ("gap", "truncation", 1, 0)
    assert (error.type, error.cause, error.message) == (
        "error",
        "damaged",
        "damaged SPE record: it has no PC",
    )


@pytest.mark.filterwarnings("ignore::tracedump.IncompleteWarning")
def test_problems_are_rows_on_request(build: Build) -> None:
    assert pyarrow.table(tracedump.read(build(LOSSY), "record", fields="pc,cause")).to_pydict() == {
        "type": ["spe.record", "gap", "spe.record", "error", "spe.record"],
        "pc": [0x10, None, 0x20, None, 0x30],
        "cause": [None, "truncation", None, "damaged", None],
    }


def test_a_problem_prints_no_control_character() -> None:
    assert str(tracedump.Problem("error", "no-image", "a\x1b[2J\né")) == "error: a\\x1b[2J\\x0aé"


@pytest.mark.parametrize("end", ["inf", "nan"])
def test_a_time_that_is_not_finite_is_refused(end: str) -> None:
    with pytest.raises(tracedump.BadCall, match="finite"):
        tracedump.read(TESTDATA / "spe.data", "record", time=(0.0, float(end)))


def test_the_warning_can_be_made_a_failure(build: Build, tmp_path: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("error", tracedump.IncompleteWarning)
        assert len(pyarrow.table(tracedump.read(TESTDATA / "spe.data", "record")))
        with pytest.raises(OSError, match="truncation"):
            tracedump.read(build(LOSSY), "record").to_parquet(tmp_path / "out.parquet")
    assert not (tmp_path / "out.parquet").exists()


def test_a_failed_parquet_file_leaves_the_old_one(build: Build, tmp_path: Path) -> None:
    old = tmp_path / "out.parquet"
    old.write_text("old")
    old.chmod(0o600)
    with warnings.catch_warnings(), pytest.raises(OSError, match="truncation"):
        warnings.simplefilter("error", tracedump.IncompleteWarning)
        tracedump.read(build(LOSSY), "record").to_parquet(old)
    assert [path.read_text() for path in tmp_path.glob("out.*")] == ["old"]
    tracedump.read(TESTDATA / "spe.data", "record").to_parquet(old)
    assert [path.read_bytes()[:4] for path in tmp_path.glob("out.*")] == [b"PAR1"]
    assert old.stat().st_mode & 0o777 == 0o600


def test_a_file_with_no_trace_has_the_columns_and_says_why_it_has_no_rows(build: Build) -> None:
    source = tracedump.read(build("attr; comm demo"), "record", fields="symbol,total_lat")
    with pytest.warns(tracedump.IncompleteWarning, match="holds no hardware trace"):
        assert pyarrow.table(source).to_pydict() == {"symbol": [], "total_lat": []}
    assert source.format is None


def test_missing_code_is_a_problem() -> None:
    problems = tracedump.read(TESTDATA / "pt.data", "insn").problems
    assert any(problem.cause == "no-image" and "flow-x86_64" in str(problem) for problem in problems)


def test_a_misspelt_directory_is_a_note() -> None:
    [note] = tracedump.read(TESTDATA / "spe.data", "record", symdirs="biuld").problems
    assert note.type == "note" and "biuld does not exist" in str(note)


def test_a_binary_that_a_condition_needs_is_a_note() -> None:
    assert not tracedump.read(TESTDATA / "spe.data", "record", where="op=LD").problems
    [note] = tracedump.read(TESTDATA / "spe.data", "record", where="symbol=sum_bytes").problems
    assert note.cause == "no-symbols" and "hotspots" in str(note)


def test_dropped_perf_records_are_a_problem(build: Build) -> None:
    source = tracedump.read(build("spe; lost 5; trace { spe.load pc=4 }"), "record")
    with pytest.warns(tracedump.IncompleteWarning, match="dropped 5 perf records"):
        assert pyarrow.table(source).num_rows == 1
    assert [(problem.type, problem.cause) for problem in source.problems] == [("note", "lost-records")]
