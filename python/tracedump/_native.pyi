from collections.abc import Callable
from typing import Any, TypeAlias

_List: TypeAlias = tuple[bytes, ...] | None
_Spans: TypeAlias = tuple[tuple[int, int], ...]

VERSION: str
LEVELS: list[str]  # in the order of their bits
NO_PADDING: int
NO_TIMING: int
SOURCE_LINES: int
OUTERMOST_LINE: int
SUMS: int
TIME_ORDER: int

def open(
    path: bytes,
    raw_format: bytes | None,
    settings: _List,
    symdirs: _List,
    images: _List,
    symfs: bytes | None,
    buildid_dir: bytes | None,
    vmlinux: bytes | None,
    kallsyms: bytes | None,
    /,
) -> object: ...
def export(
    reader: object,
    report: Callable[[list[tuple[Any, ...]], int], None],
    columns: _List,
    levels: int,
    flags: int,
    cpus: _Spans,
    pids: _Spans,
    tids: _Spans,
    ids: _Spans,
    times: _Spans,
    offsets: _Spans,
    tail: int,
    where: _List,
    depth: int,
    under: bytes | None,
    /,
) -> object | None: ...
def drain(stream: object, /) -> None: ...
def describe(reader: object, /) -> tuple[str | None, list[tuple[Any, ...]], int]: ...
