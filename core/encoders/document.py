"""A document's way to vectors: units, windows, encode, split, pool."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from core.encoders.encoder import Encoder, PageSource, Unit
from core.encoders.pooling import pool
from core.encoders.recipe import Recipe
from core.encoders.threads import map_ahead
from core.encoders.vectors import PageVectors, Patches
from core.encoders.windows import Window, chunk, split

# Enough to keep up with a fast GPU, which should never wait for pooling.
POOLING_THREADS = 2


@dataclass(frozen=True)
class _Piece:
    """One unit's patches, and the first and last page of the window that they came from."""

    page: int
    patches: Patches
    window: tuple[int, int]


@dataclass(frozen=True)
class Part:
    """A run of a document's pages, and the windows that give them their vectors."""

    pages: range
    windows: Iterable[Window[Unit]]


def encode_document(
    encoder: Encoder, recipe: Recipe, source: PageSource, first_page: int = 1
) -> Iterator[PageVectors]:
    """Stream every page's vectors from `first_page` on. They do not depend on where one starts."""
    return encode_part(encoder, recipe, source, rest_of(encoder.units, recipe, source, first_page))


def rest_of(
    units: Callable[[PageSource, range, int], Iterator[Unit]],
    recipe: Recipe,
    source: PageSource,
    first_page: int,
) -> Part:
    """The document from `first_page` on. `units` is `Encoder.units`."""
    # Where a window falls depends on every unit before it, so count them from the first page.
    numbers = range(first_page if recipe.window == 1 else 1, source.count + 1)
    windows = chunk(units(source, numbers, recipe.window), recipe.window, recipe.stride)
    wanted = (window for window in windows if window.units[-1].page >= first_page)
    return Part(range(first_page, source.count + 1), wanted)


def divide(whole: Part, size: int) -> Iterator[Part]:
    """Cut at window borders, into parts of about `size` pages that can be encoded apart.

    Where the border falls inside a page, the window after it is in both parts.
    """
    first, ended, held = whole.pages.start, 0, list[Window[Unit]]()
    for window in whole.windows:
        if first + size - 1 <= ended < window.units[-1].page:
            shared = [window] if window.units[window.seen].page == ended else []
            yield Part(range(first, ended + 1), held + shared)
            first, held = ended + 1, []
        held.append(window)
        ended = window.units[-1].page
    if first < whole.pages.stop:
        yield Part(range(first, whole.pages.stop), held)


def encode_part(
    encoder: Encoder, recipe: Recipe, source: PageSource, part: Part
) -> Iterator[PageVectors]:
    pages = _by_page(_encode_units(encoder, source, part), part.pages, encoder.dim)
    return map_ahead(
        partial(_pool_page, factor=recipe.pool), pages, POOLING_THREADS, background=True
    )


def _encode_units(encoder: Encoder, source: PageSource, part: Part) -> Iterator[_Piece]:
    for encoded in encoder.encode_windows(part.windows, source):
        units = encoded.window.units
        for unit, patches in split(encoded.window, encoded.patches, encoded.lengths):
            if unit.page in part.pages:
                yield _Piece(unit.page, patches, (units[0].page, units[-1].page))


def _by_page(pieces: Iterator[_Piece], numbers: range, dim: int) -> Iterator[list[_Piece]]:
    """Each page's pieces. A page with nothing to encode gets one without patches."""
    blank = Patches(
        np.empty((0, dim), np.float32), np.empty((0, 4), np.float32), np.empty(0, np.int32)
    )
    following = numbers.start
    for page, own in groupby(pieces, key=lambda piece: piece.page):
        yield from ([_Piece(n, blank, (n, n))] for n in range(following, page))
        yield list(own)
        following = page + 1
    yield from ([_Piece(n, blank, (n, n))] for n in range(following, numbers.stop))


def _pool_page(pieces: Sequence[_Piece], factor: int) -> PageVectors:
    vectors, members = pool(np.concatenate([piece.patches.vectors for piece in pieces]), factor)
    return PageVectors(
        page=pieces[0].page,
        vectors=vectors.astype(np.float16),
        members=members,
        boxes=np.concatenate([piece.patches.boxes for piece in pieces]),
        offsets=np.concatenate([piece.patches.offsets for piece in pieces]),
        window=(pieces[0].window[0], pieces[-1].window[1]),
    )
