"""Context scoring and heatmaps on a visual encoder's cells, with vectors chosen for the test."""

from dataclasses import replace

import numpy as np
import pytest

from core.encoders.vectors import PageVectors, QueryVectors
from core.retrieval.results import SearchOptions
from core.retrieval.searcher import Searcher

SIDE = 20
CELLS = np.array([(x, y, x + 1, y + 1) for y in range(SIDE) for x in range(SIDE)], "f4") / SIDE
BLANK, TORQUE, GLAND = np.eye(3, 32, dtype=np.float32)
# In the sample manual, a table's header and a row of it overleaf.
PLANTED = {8: ("Spanner", TORQUE), 9: ("Sleeve", GLAND)}


class Encoder:
    reads_images = True

    def encode_query(self, text):
        return QueryVectors(np.stack([TORQUE, GLAND]), np.array([[0, 6], [7, 12]], np.int32))


def cell_of(page, word):
    start = page.text.index(word)
    x, y = page.boxes[page.words_in(start, start + 1)][0].reshape(2, 2).mean(axis=0)
    return int(y * SIDE) * SIDE + int(x * SIDE)


class GridShelf:
    def __init__(self, shelf, folder):
        self.pages, self.outline, self.match = shelf.pages, shelf.outline, shelf.match
        self.cache_folder = lambda volume: folder

    def vectors(self, volume):
        for page in self.pages(volume):
            members, vectors = np.zeros(len(CELLS), np.int32), [BLANK]
            if page.number in PLANTED:
                word, vector = PLANTED[page.number]
                members[cell_of(page, word)] = 1
                vectors.append(vector)
            offsets, window = np.full(len(CELLS), -1, np.int32), (7, 10)
            yield PageVectors(page.number, np.float16(vectors), members, CELLS, offsets, window)


def test_a_cell_borrows_from_the_cell_over_its_tables_header(sample_library, tmp_path):
    volumes = [replace(volume, index="grid") for volume in sample_library.volumes()]
    searcher = Searcher(GridShelf(sample_library.shelf, tmp_path))
    hit = searcher.search("torque gland", volumes, Encoder(), SearchOptions()).hits[0]
    assert hit.page == 9 and "Sleeve gland nut" in hit.snippet
    link = hit.context[0]
    assert (link.page, link.reason, link.words) == (8, "table header", ("torque",))
    assert {link.page for link in hit.context} == {7, 8, 10}
    cell = CELLS[cell_of(sample_library.page(hit.doc, 9), "Sleeve")]
    (patch,) = searcher.heatmap("torque gland", volumes[0], 9, Encoder()).patches
    assert patch.box == pytest.approx(cell.tolist(), abs=1e-3) and patch.matches == (0, 1)
