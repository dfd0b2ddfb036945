"""Arm SPE, CoreSight and Intel PT traces as columns, for pyarrow, pandas, Polars and DuckDB.

table = pyarrow.table(tracedump.read("perf.data", "record", symdirs=["build"], where=["op=LD"]))
"""

import os
from collections.abc import Iterable, Mapping
from typing import Literal

from . import _arguments, _native
from ._arguments import Path
from ._problems import BadCall, BadInput, Error, IncompleteWarning, Problem, ReadFailed
from ._table import Selection, Source, Stream, Table

__all__ = [
    "BadCall",
    "BadInput",
    "Error",
    "IncompleteWarning",
    "Problem",
    "ReadFailed",
    "Stream",
    "Table",
    "read",
]
__version__: str = _native.VERSION


def read(
    path: Path,
    level: str | Iterable[str],
    *,
    fields: str | Iterable[str] | None = None,
    where: str | Iterable[str] = (),
    order: Literal["file", "time"] = "file",
    cpu: int | Iterable[int] | None = None,
    pid: int | Iterable[int] | None = None,
    tid: int | Iterable[int] | None = None,
    id: int | Iterable[int] | None = None,
    time: tuple[float | None, float | None] | None = None,
    offset: tuple[int | None, int | None] | None = None,
    tail: int | None = None,
    depth: int | None = None,
    under: str | None = None,
    no_pad: bool = False,
    no_timing: bool = False,
    sums: bool = False,
    lines: bool = False,
    blame: Literal["innermost", "outermost"] | None = None,
    symdirs: Path | Iterable[Path] = (),
    images: Path | Iterable[Path] = (),
    symfs: Path | None = None,
    buildid_dir: Path | None = None,
    vmlinux: Path | None = None,
    kallsyms: Path | None = None,
    settings: Mapping[str, str | int] | None = None,
    raw_format: str | None = None,
) -> Table:
    """Opens a recording, and selects a level of it, such as "record", "branch" or "packet".

    Each keyword does what the command line's option of that name does. These differ in form:

    time: (first, last), both included. An int is nanoseconds, a float seconds, and None leaves that end open.
    offset: (first, end) in bytes, without the end.
    sums: for the level "sample" of traced flow, one row for many executions, with their number as `weight`.
    images: each is "FILE" or "FILE@ADDRESS".
    settings: what --set gives.
    raw_format: the file is bare trace of this format; "" recognises SPE and PT.

    Raises BadCall, BadInput or ReadFailed. Gaps and damage do not stop a reading: they give an
    IncompleteWarning at its end, and are listed in `Table.problems`.
    """
    flags = {
        _native.NO_PADDING: no_pad,
        _native.NO_TIMING: no_timing,
        _native.SUMS: sums,
        _native.TIME_ORDER: _arguments.choose("order", order, ["file", "time"]),
        _native.SOURCE_LINES: lines or blame is not None,
        _native.OUTERMOST_LINE: _arguments.choose("blame", blame or "innermost", ["innermost", "outermost"]),
    }
    source = Source(
        path=_arguments.path(path),
        raw_format=None if raw_format is None else os.fsencode(raw_format),
        settings=_arguments.texts(f"{key}={value}" for key, value in (settings or {}).items()),
        symdirs=_arguments.paths(symdirs),
        images=_arguments.paths(images),
        symfs=_arguments.optional_path(symfs),
        buildid_dir=_arguments.optional_path(buildid_dir),
        vmlinux=_arguments.optional_path(vmlinux),
        kallsyms=_arguments.optional_path(kallsyms),
    )
    selection = Selection(
        columns=None if fields is None else _arguments.texts(_arguments.words(fields)),
        levels=_arguments.level_bits(level),
        flags=sum(flag for flag, is_set in flags.items() if is_set),
        cpus=_arguments.spans("cpu", cpu),
        pids=_arguments.spans("pid", pid),
        tids=_arguments.spans("tid", tid),
        ids=_arguments.spans("id", id),
        times=_arguments.time_span(time),
        offsets=_arguments.offset_span(offset),
        tail=0 if tail is None else _arguments.whole_number("tail", tail, least=1),
        where=_arguments.texts(where),
        depth=0 if depth is None else _arguments.whole_number("depth", depth, least=1),
        under=None if under is None else os.fsencode(under),
    )
    table = Table(source, selection)
    table.__arrow_c_stream__()  # so that a wrong file or argument fails here, and not inside a consumer
    return table
