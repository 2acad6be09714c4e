"""Chunk, then split: the windows of CMDR-Embed, over page images or passages alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from typing import Generic, TypeVar

from core.encoders.vectors import Patches

UnitT = TypeVar("UnitT")


@dataclass(frozen=True)
class Window(Generic[UnitT]):
    """Units encoded in one pass. The first `seen` were in an earlier window: context only."""

    units: tuple[UnitT, ...]
    seen: int


def chunk(units: Iterable[UnitT], size: int, stride: int) -> Iterator[Window[UnitT]]:
    """Slide a window over a stream of units, until one holds the last.

    With size 4 and stride 2, units 1 to 7 give 1234, (34)56 and (56)7; brackets mark `seen`.
    """
    stream = iter(units)
    overlap: tuple[UnitT, ...] = ()
    while fresh := tuple(islice(stream, size - len(overlap))):
        window = Window(overlap + fresh, seen=len(overlap))
        yield window
        overlap = window.units[stride:]


def split(
    window: Window[UnitT], patches: Patches, lengths: Sequence[int]
) -> list[tuple[UnitT, Patches]]:
    """Cut a window's output back into its units, of `lengths` patches each.

    A unit in two windows keeps the vectors of the earlier, so those already seen are left out.
    """
    rows = [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
    parts = [(unit, patches[own]) for unit, own in zip(window.units, rows, strict=True)]
    return parts[window.seen :]
