from dataclasses import fields

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from core.documents.page import Line, Link, Page
from core.indexing.packing import pack, unpack

offsets = st.integers(0, 2**30)
fractions = st.floats(-1, 2, width=32)
boxes = st.tuples(fractions, fractions, fractions, fractions)
lines = st.builds(Line, offsets, offsets, boxes, fractions, st.booleans(), st.booleans(), offsets)


@st.composite
def pages(draw):
    words = draw(st.lists(st.tuples(st.tuples(offsets, offsets), boxes), max_size=5))
    return Page(
        number=draw(st.integers(1, 20_000)),
        label=draw(st.text()),
        width=612.5,
        height=792.0,
        text=draw(st.text(st.characters())),
        spans=np.array([span for span, _ in words], np.int32).reshape(-1, 2),
        boxes=np.array([box for _, box in words], np.float32).reshape(-1, 4),
        lines=tuple(draw(st.lists(lines, max_size=3))),
        links=tuple(
            draw(st.lists(st.builds(Link, offsets, offsets, offsets, fractions), max_size=2))
        ),
        ocr=draw(st.booleans()),
        problem=draw(st.none() | st.text()),
    )


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(pages())
def test_a_page_comes_back_exactly(page):
    back = unpack(pack(page))
    for field in fields(Page):
        actual, expected = getattr(back, field.name), getattr(page, field.name)
        if isinstance(expected, np.ndarray):
            np.testing.assert_array_equal(actual, expected, strict=True)
        else:
            assert actual == expected
