from itertools import count, islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.encoders.vectors import Patches
from core.encoders.windows import Window, chunk, split


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        ("", []),
        ("12", [("12", 0)]),
        ("1234", [("1234", 0)]),
        ("123456", [("1234", 0), ("3456", 2)]),
        ("1234567", [("1234", 0), ("3456", 2), ("567", 2)]),
    ],
)
def test_the_papers_windows(units, expected):
    assert [("".join(w.units), w.seen) for w in chunk(units, 4, 2)] == expected


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 40), st.integers(1, 8), st.data())
def test_each_unit_is_kept_once_from_the_earliest_window_that_holds_it(total, size, data):
    stride = data.draw(st.integers(1, size))
    windows = list(chunk(range(total), size, stride))
    for number, window in enumerate(windows):
        assert window.units == tuple(range(total)[number * stride :][:size])
    kept = [(unit, window) for window in windows for unit in window.units[window.seen :]]
    assert kept == [(u, next(w for w in windows if u in w.units)) for u in range(total)]
    assert all(window.seen < len(window.units) for window in windows)


def test_chunking_streams():
    assert [w.units for w in islice(chunk(count(), 3, 2), 2)] == [(0, 1, 2), (2, 3, 4)]


def test_split_gives_each_new_unit_its_own_rows():
    rows = np.arange(9)
    parts = split(Window(tuple("abcd"), seen=1), Patches(rows, rows + 10, rows + 20), [2, 3, 0, 4])
    assert [(unit, part.vectors.tolist()) for unit, part in parts] == [
        ("b", [2, 3, 4]),
        ("c", []),
        ("d", [5, 6, 7, 8]),
    ]
    assert (parts[0][1].boxes[0], parts[0][1].offsets[0]) == (12, 22)
