"""What can go wrong: exceptions for what stops a reading, and problems for what does not."""

import re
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


def printable(text: str) -> str:
    """Spells out control characters, so that a name from a file cannot disturb a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: f"\\x{ord(control[0]):02x}", text)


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
        return f"{self.type}: {printable(self.message or self.cause)}{times}"
