"""Reads a structure in a worker, where it does not keep searches from the interpreter."""

from collections.abc import Sequence

from core.documents.page import OutlineEntry
from core.indexing.packing import unpack
from core.retrieval.structure.reading import Structure, read_structure


def read_packed(pages: Sequence[bytes], outline: Sequence[OutlineEntry]) -> Structure:
    return read_structure(lambda: map(unpack, pages), outline, len(pages))
