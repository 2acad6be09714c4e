"""Documents cut into the windows that indexing would use, and questions pinned to their units."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from core.encoders.encoder import PageSource, Unit
from core.encoders.windows import Window


@dataclass(frozen=True, eq=False)
class Document:
    """`key` names its content. A unit is known by its position in `units`."""

    key: str
    source: PageSource
    windows: Sequence[Window[Unit]]

    @cached_property
    def units(self) -> list[Unit]:
        return [unit for window in self.windows for unit in window.units[window.seen :]]

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """For each unit, the window whose vectors it keeps, and its position there."""
        return [
            (number, position)
            for number, window in enumerate(self.windows)
            for position in range(window.seen, len(window.units))
        ]

    def kept(self, window: int) -> range:
        """The units that keep this window's vectors."""
        return range(bisect_left(self.places, (window,)), bisect_left(self.places, (window + 1,)))

    def companions(self, unit: int) -> range:
        """The units of the window whose vectors this one keeps."""
        window, position = self.places[unit]
        return range(unit - position, unit - position + len(self.windows[window].units))


@dataclass(frozen=True)
class Example:
    """A question, the unit that answers it, and every page that does."""

    query: str
    document: Document
    unit: int
    pages: tuple[int, ...]

    @property
    def window(self) -> int:
        return self.document.places[self.unit][0]
