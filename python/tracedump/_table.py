"""A selection from a recording, which is decoded whenever a consumer asks for it."""

import itertools
import os
import shutil
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _native
from ._arguments import Path, Spans
from ._problems import BadCall, Error, IncompleteWarning, Problem, printable

PROBLEMS_IN_A_WARNING = 5
BATCHES_IN_A_ROW_GROUP = 8


class Source(NamedTuple):
    """The arguments of _native.open."""

    path: bytes
    raw_format: bytes | None
    settings: tuple[bytes, ...]
    symdirs: tuple[bytes, ...]
    images: tuple[bytes, ...]
    symfs: bytes | None
    buildid_dir: bytes | None
    vmlinux: bytes | None
    kallsyms: bytes | None

    def files(self) -> list[bytes]:
        """Those of the paths that name a file."""
        images = [image.rsplit(b"@", 1)[0] for image in self.images]
        paths = (self.path, *self.symdirs, *images, self.buildid_dir, self.vmlinux, self.kallsyms)
        return [path for path in paths if path and os.path.isfile(path)]


class Selection(NamedTuple):
    """The last arguments of _native.export."""

    columns: tuple[bytes, ...] | None
    levels: int
    flags: int
    cpus: Spans
    pids: Spans
    tids: Spans
    ids: Spans
    times: Spans
    offsets: Spans
    tail: int
    where: tuple[bytes, ...]
    depth: int
    under: bytes | None


@dataclass(frozen=True)
class Stream:
    """The trace of one CPU or thread. The column `stream` is an index into `Table.streams`."""

    name: str
    cpu: int | None
    tid: int | None
    size: int
    period: int | None
    """How many operations each sample stands for, where the recording states it."""


def _shown(path: bytes) -> str:
    return printable(path.decode(errors="backslashreplace"))


class Table:
    """Made by `read`. It holds no rows: each consumer gets a stream of its own, from the start."""

    def __init__(self, source: Source, selection: Selection) -> None:
        self._source = source
        self._selection = selection
        self._reader: object | None = None
        self._problems: list[Problem] | None = None

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """Arrow's PyCapsule interface. It lets a producer ignore `requested_schema`, as this one does."""
        return self._export(warns=True)

    @property
    def problems(self) -> list[Problem]:
        """Everything that is lost, damaged or doubtful. Unless all was read already, this decodes it."""
        if self._problems is None:
            _native.drain(self._export(warns=False))
        return list(self._problems or [])

    @property
    def format(self) -> str | None:
        """The trace's format, such as "spe". None if the recording has no trace of a known format."""
        return _native.describe(self._open_once())[0]

    @property
    def streams(self) -> list[Stream]:
        """All the streams of the recording, selected or not."""
        return [Stream(*stream) for stream in _native.describe(self._open_once())[1]]

    @property
    def lost_records(self) -> int:
        """How many perf records were dropped while recording. Mappings may be among them."""
        return _native.describe(self._open_once())[2]

    def to_parquet(self, path: Path, **options: Any) -> None:
        """Writes a Parquet file in bounded memory. It needs pyarrow, whose ParquetWriter gets the options.

        An old file is replaced only once the new one is whole.
        """
        import pyarrow
        import pyarrow.parquet

        target = os.fsdecode(path)
        replaces = os.path.isfile(target)
        if replaces:
            with open(target, "rb") as old:
                is_precious = old.read(8).startswith((b"\x7fELF", b"PERFILE2", b"2ELIFREP"))
            if is_precious or any(os.path.samefile(target, file) for file in self._source.files()):
                raise BadCall(f"{target} is an input, a recording or a binary, so it is never written over")
            target = os.path.realpath(target)
        written = f"{target}.{os.getpid()}.part" if replaces else target
        with pyarrow.RecordBatchReader.from_stream(self) as batches:
            try:
                with pyarrow.parquet.ParquetWriter(written, batches.schema, **options) as writer:
                    if replaces:
                        shutil.copymode(target, written)
                    while group := list(itertools.islice(batches, BATCHES_IN_A_ROW_GROUP)):
                        writer.write_table(pyarrow.Table.from_batches(group).unify_dictionaries())
                if replaces:
                    os.replace(written, target)
            except BaseException:
                if os.path.isfile(written):  # it would pass for the whole trace
                    os.remove(written)
                raise

    def close(self) -> None:
        """Closes the file once no stream is reading it. Any later use opens it again."""
        self._reader = None

    def __enter__(self) -> "Table":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type["Table"], tuple[Source, Selection]]:
        return Table, (self._source, self._selection)

    def __repr__(self) -> str:
        levels = [name for bit, name in enumerate(_native.LEVELS) if self._selection.levels >> bit & 1]
        return f"<tracedump.Table {','.join(levels)} of {_shown(self._source.path)}>"

    def _open(self) -> object:
        try:
            return _native.open(*self._source)
        except Error as error:
            raise type(error)(f"{_shown(self._source.path)}: {error}") from None

    def _open_once(self) -> object:
        reader = self._reader
        if reader is None:
            reader = self._reader = self._open()
        return reader

    def _export(self, warns: bool) -> object:
        def report(found: list[tuple[Any, ...]], is_whole: int) -> None:
            problems = self._missing_folders() + [Problem(*arguments) for arguments in found]
            if is_whole:
                self._problems = problems
            if problems and warns:
                self._warn(problems)

        # A reader serves one stream at a time.
        stream = _native.export(self._open_once(), report, *self._selection)
        return stream or _native.export(self._open(), report, *self._selection)

    def _missing_folders(self) -> list[Problem]:
        """Not a refusal: the binaries may be found elsewhere, or not be needed."""
        source = self._source
        return [
            Problem("note", "unreadable", f"{_shown(path)} does not exist, so no binary is found there")
            for path in (*source.symdirs, source.symfs, source.buildid_dir)
            if path and not os.path.exists(path)
        ]

    def _warn(self, problems: list[Problem]) -> None:
        shown = [str(problem) for problem in problems[:PROBLEMS_IN_A_WARNING]]
        if len(problems) > len(shown):
            shown.append(f"and {len(problems) - len(shown)} more")
        warnings.warn(f"{_shown(self._source.path)}: {'; '.join(shown)}", IncompleteWarning, stacklevel=3)
