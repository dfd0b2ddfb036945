"""The columns hold what the command line prints."""

import json
import subprocess
from typing import Any

import pyarrow
import pytest
from conftest import PROGRAMS, TESTDATA, Build

import tracedump

pytestmark = pytest.mark.filterwarnings("ignore::tracedump.IncompleteWarning")

FLOW = ["raw", "packet", "branch", "insn", "range", "sample", "call", "records"]
LEVELS = {
    "spe": ["raw", "packet", "record", "branch", "range", "sample", "records"],
    "etm": [*FLOW, "element"],
    "pt": [*FLOW, "event"],
}


def command_line(*arguments: object) -> list[str]:
    result = subprocess.run(["tracedump", *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode < 2, result.stderr
    return result.stdout.splitlines()


def is_same(value: Any, printed: Any) -> bool:
    if isinstance(value, list):
        return len(value) == len(printed) and all(map(is_same, value, printed))
    if isinstance(value, bytes):
        return bool(value.hex() == printed)
    if isinstance(value, int) and isinstance(printed, str):
        return value == int(printed, 0)
    return bool(value == printed or value == str(printed))


def assert_as_printed(source: tracedump.Table, *arguments: object) -> None:
    table = pyarrow.table(source)
    table.validate(full=True)
    assert table.column_names == command_line("--format=csv", *arguments)[0].split(",")
    others = ("gap", "error", "buffer", "auxtrace.info", "auxtrace.unit")
    items = [json.loads(line) for line in command_line("--format=jsonl", *arguments)]
    items = [item for item in items if item["type"] not in others]
    assert len(table) == len(items) > 0
    for row, item in zip(table.to_pylist(), items, strict=True):
        recorded = {name: value for name, value in row.items() if value is not None}
        assert recorded.keys() == item.keys()
        if item["type"] != "hint":  # only the program's own wording names its options
            assert all(is_same(value, item[name]) for name, value in recorded.items()), (recorded, item)


@pytest.mark.parametrize(
    ("format", "level"), [(format, level) for format in LEVELS for level in LEVELS[format]]
)
def test_each_level(format: str, level: str) -> None:
    path = TESTDATA / f"{format}.data"
    dump = "--records" if level == "records" else f"--dump={level}"
    assert_as_printed(tracedump.read(path, level, symdirs=PROGRAMS), dump, "--symdir", PROGRAMS, path)


def test_the_overview() -> None:
    assert_as_printed(tracedump.read(TESTDATA / "pt.data", "overview"), TESTDATA / "pt.data")


def test_the_header(build: Build) -> None:
    path = build("spe version=2 { spe.cpu 3 midr=0x410fd490 }\ntrace cpu=3 { fill 32 }")
    rows = pyarrow.table(tracedump.read(path, "header", fields="format,cpu,midr")).to_pylist()
    assert rows == [
        {"format": "spe", "cpu": None, "midr": None},
        {"format": None, "cpu": 3, "midr": 0x410FD490},
    ]


@pytest.mark.parametrize(
    ("name", "level", "keywords", "options"),
    [
        ("spe", "record", {"where": ["op=LD", "total_lat>=20"]}, "--where op=LD --where total_lat>=20"),
        ("spe", "record", {"cpu": 1, "pid": [100], "tail": 7}, "--cpu 1 --pid 100 --tail 7"),
        ("spe", "record", {"time": (1.00004, 1000060000)}, "--time 1.00004,1000060000"),
        ("spe", "record", {"offset": (1000, 2000)}, "--offset 1000-2000"),
        ("spe", "record", {"lines": True}, "--lines"),
        ("spe", "record", {"blame": "outermost"}, "--blame outermost"),
        ("spe", "record", {"fields": ["type", "source"]}, "--fields source"),
        ("spe", "record", {"settings": {"midr": 0}}, "--set midr=0"),
        ("spe-bare", "packet", {"raw_format": "", "no_pad": True}, "-r --no-pad"),
        ("etm", "branch", {"id": 0x12, "tid": range(101, 200)}, "--id 0x12 --tid 101-199"),
        ("spe", "record", {"order": "time"}, "--order time"),
        ("etm", "insn", {"order": "time", "tail": 50}, "--order time --tail 50"),
        ("pt", "call", {"depth": 2, "under": "sort_numbers"}, "--depth 2 --under sort_numbers"),
        ("pt", "packet", {"no_timing": True}, "--no-timing"),
    ],
)
def test_keywords_do_what_options_do(name: str, level: str, keywords: dict[str, Any], options: str) -> None:
    path = TESTDATA / f"{name}.data"
    source = tracedump.read(path, level, symdirs=[PROGRAMS], **keywords)
    assert_as_printed(source, "--dump", level, "--symdir", PROGRAMS, *options.split(), path)


def test_sums_count_each_instruction_that_was_stepped() -> None:
    sums = tracedump.read(TESTDATA / "pt.data", "sample", sums=True, symdirs=PROGRAMS)
    steps = (TESTDATA / "pt.data.truth").read_text().splitlines()
    assert sum(pyarrow.table(sums)["weight"].to_pylist()) == len(steps)


def test_types() -> None:
    schema = pyarrow.table(tracedump.read(TESTDATA / "spe.data", "record")).schema
    assert schema.field("pc").type == schema.field("time").type == pyarrow.uint64()
    assert schema.field("total_lat").type == pyarrow.int64()
    assert schema.field("atomic").type == pyarrow.bool_()
    assert schema.field("symbol").type == pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    assert schema.field("events").type == pyarrow.list_(pyarrow.string())


def test_text_stays_as_it_is_unless_it_is_not_utf8(build: Build) -> None:
    path = build(r'attr; comm "=\x1b\xc3\xa9,\""; comm "a\xff"; comm "a\xfe"; comm ""')
    table = pyarrow.table(tracedump.read(path, "records", fields="comm"))
    table.validate(full=True)
    assert table["comm"].to_pylist() == ['=\x1bé,"', r"a\xff", r"a\xfe", ""]


def test_bytes_are_hex_where_another_level_has_a_number_of_that_name() -> None:
    alone = pyarrow.table(tracedump.read(TESTDATA / "spe.data", "packet", fields="bytes"))
    mixed = pyarrow.table(tracedump.read(TESTDATA / "spe.data", "overview,packet", fields="type,bytes"))
    texts = [row["bytes"] for row in mixed.to_pylist() if row["type"] == "spe.packet"]
    assert texts
    assert texts == [value.hex() for value in alone["bytes"].to_pylist()]
