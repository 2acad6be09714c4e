"""The interface that the text and the visual encoder share."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from core.documents.page import Page
from core.encoders.vectors import Patches, QueryVectors
from core.encoders.windows import Window

if TYPE_CHECKING:
    from PIL.Image import Image


class PageSource(Protocol):
    """A document's pages, streamed in the order asked for. Numbers start at 1."""

    @property
    def count(self) -> int: ...

    def pages(self, numbers: Sequence[int]) -> Iterator[Page]: ...

    def images(self, numbers: Sequence[int], max_pixels: int) -> Iterator["Image"]: ...


@dataclass(frozen=True, eq=False)
class Unit:
    """What a window is made of: a page's image, or a passage of it."""

    page: int


def page_units(source: PageSource, numbers: range, window: int) -> Iterator[Unit]:
    """Every visual encoder's `units`, for which no model need be loaded."""
    return map(Unit, numbers)


@dataclass(frozen=True)
class EncodedWindow:
    """The patches of all a window's units, end to end, and how many each unit has."""

    window: Window[Any]
    patches: Patches
    lengths: Sequence[int]


class Encoder(Hashable, Protocol):
    """Safe to call from several threads at once."""

    reads_images: bool
    dim: int

    def units(self, source: PageSource, numbers: range, window: int) -> Iterator[Unit]:
        """Cut pages into units, small enough for `window` of them to fit in one pass."""

    def encode_windows(
        self, windows: Iterable[Window[Any]], source: PageSource
    ) -> Iterator[EncodedWindow]:
        """Encode each window of this encoder's own units jointly, in order."""

    def encode_query(self, text: str) -> QueryVectors: ...

    def describe(self) -> str:
        """The device, precision and attention kernel."""
