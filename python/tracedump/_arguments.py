"""Turns the arguments of `read` into the plain values that the native module takes."""

import difflib
import math
import operator
import os
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TypeAlias

from . import _native
from ._problems import BadCall

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Spans: TypeAlias = tuple[tuple[int, int], ...]  # both ends are included

LARGEST = 2**64 - 1


def choose(what: str, word: str, choices: Sequence[str]) -> int:
    if word in choices:
        return choices.index(word)
    hints = "".join(f" (did you mean '{near}'?)" for near in difflib.get_close_matches(str(word), choices, 1))
    raise BadCall(f"unknown {what} {word!r}{hints}; one of: {', '.join(choices)}")


def words(given: str | Iterable[str]) -> list[str]:
    return given.split(",") if isinstance(given, str) else list(given)


def level_bits(levels: str | Iterable[str]) -> int:
    bits = sum({1 << choose("level", name, _native.LEVELS) for name in words(levels)})
    if not bits:
        raise BadCall("the list of levels is empty")
    return bits


def texts(given: str | Iterable[str]) -> tuple[bytes, ...]:
    return tuple(map(os.fsencode, [given] if isinstance(given, str) else given))


def path(given: Path) -> bytes:
    """Absolute, since it may be opened again after a change of directory, or by another process."""
    name = os.fsencode(given)
    return name if os.path.isabs(name) or not name else os.path.join(os.getcwdb(), name)


def optional_path(given: Path | None) -> bytes | None:
    return None if given is None else path(given)


def paths(given: Path | Iterable[Path]) -> tuple[bytes, ...]:
    return (path(given),) if isinstance(given, str | bytes | os.PathLike) else tuple(map(path, given))


def whole_number(name: str, given: int, least: int = 0) -> int:
    number = operator.index(given)
    if not least <= number <= LARGEST:
        raise BadCall(f"{name} takes whole numbers from {least} up, not {number}")
    return number


def spans(name: str, given: int | Iterable[int] | None) -> Spans:
    if given is None:
        return ()
    if isinstance(given, range) and given and given.step == 1:
        return ((whole_number(name, given[0]), whole_number(name, given[-1])),)
    numbers = [whole_number(name, number) for number in (given if isinstance(given, Iterable) else [given])]
    if not numbers:  # the library would take that for all
        raise BadCall(f"the list for {name} is empty")
    return tuple((number, number) for number in numbers)


def _span(name: str, first: int, last: int) -> Spans:
    if first > last:
        raise BadCall(f"the span of {name} is empty")
    return ((whole_number(name, first), whole_number(name, last)),)


def _nanoseconds(time: float | None, otherwise: int) -> int:
    if time is None:
        return otherwise
    if isinstance(time, float) and not math.isfinite(time):
        raise BadCall(f"time takes finite numbers, or None for an open end, not {time}")
    return int(Decimal(str(time)).scaleb(9)) if isinstance(time, float) else time


def time_span(given: tuple[float | None, float | None] | None) -> Spans:
    if given is None:
        return ()
    first, last = given
    return _span("time", _nanoseconds(first, 0), _nanoseconds(last, LARGEST))


def offset_span(given: tuple[int | None, int | None] | None) -> Spans:
    if given is None:
        return ()
    first, end = given
    return _span("offset", first or 0, LARGEST if end is None else end - 1)
