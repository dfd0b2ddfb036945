"""What can go wrong: exceptions for what stops a reading, and problems for what does not."""

from dataclasses import dataclass
from typing import Literal


class Error(Exception):
    """The base of tracedump's exceptions."""


class BadCall(Error, ValueError):
    """The arguments make no sense, at all or for this recording."""


class BadInput(Error):
    """The file is not a recording, or is past a limit."""


class ReadFailed(Error, OSError):
    """The file could not be opened or read."""


class IncompleteWarning(UserWarning):
    """Some of the trace was lost, damaged or doubtful. `Table.problems` has the details."""


@dataclass(frozen=True)
class Problem:
    """All the gaps, or all the errors, of one sort. The place is that of the first."""

    type: Literal["gap", "error", "note"]
    cause: str
    message: str | None
    detail: str | None = None
    advice: str | None = None
    count: int = 1
    lost_bytes: int | None = None
    stream: int | None = None
    offset: int | None = None
    file_offset: int | None = None
    address: int | None = None

    def __str__(self) -> str:
        times = f" ({self.count} times)" if self.count > 1 else ""
        return f"{self.type}: {self.message or self.cause}{times}"
