from itertools import pairwise

import numpy as np
import pytest

from storage import vectors
from storage.errors import StorageError
from storage.vectors import Row, VectorTable


def row(page):
    """Every fifth page is blank."""
    chance, patches = np.random.default_rng(page), page % 5 * 3
    return Row(
        page,
        chance.normal(size=(patches // 3, 8)).astype(np.float16),
        chance.integers(0, 3, patches, dtype=np.int32),
        chance.random((patches, 4), np.float32),
        np.arange(patches, dtype=np.int32),
        (page, page + 1),
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "odd # 100%20 é" / f"{'a' * 32}.lance"


def test_rows_come_back_exactly_and_in_order_from_one_version(path, monkeypatch):
    monkeypatch.setattr(vectors, "_MAX_VERSIONS", 4)
    table, borders = VectorTable(path), [1, 2, 5, 6, 150, 151, 290, 295, 301]
    for first, stop in pairwise(borders):
        table.append([row(page) for page in range(first, stop)])
        assert table.count() == stop - 1
        assert len(list(path.glob("_versions/*.manifest"))) <= 5
    table.compact(300)
    assert len(list(path.glob("_versions/*.manifest"))) == 1
    for page, found in zip(range(1, 301), table.rows(range(1, 301)), strict=True):
        for actual, expected in zip(found, row(page), strict=True):
            np.testing.assert_array_equal(actual, expected, strict=True)


def test_chosen_pages_come_alone(path):
    VectorTable(path).append([row(page) for page in range(1, 50)])
    assert [found.page for found in VectorTable(path).rows([2, 7, 49])] == [2, 7, 49]


def test_a_document_of_blank_pages_is_stored(path):
    VectorTable(path).append([row(5)._replace(page=1)])
    VectorTable(path).compact(1)
    assert [found.vectors.shape for found in VectorTable(path).rows([1])] == [(0, 8)]


@pytest.mark.parametrize("pages", [[1, 3], [1, 2, 2, 3]])
def test_a_missing_or_repeated_page_is_an_error(path, pages):
    VectorTable(path).append([row(page) for page in pages])
    with pytest.raises(StorageError):
        list(VectorTable(path).rows([1, 2, 3]))
    with pytest.raises(StorageError):
        VectorTable(path).compact(3)


def test_one_changed_byte_is_noticed(path):
    table = VectorTable(path)
    table.append([row(1), row(2)])
    table.compact(2)
    table.seal(table.digest())
    table.verify(2)
    (file,) = path.glob("data/*")
    vector = row(1).vectors.tobytes()
    file.write_bytes(file.read_bytes().replace(vector, b"\1" + vector[1:]))
    with pytest.raises(StorageError, match="changed"):
        table.verify(2)
