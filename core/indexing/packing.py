"""A page as the catalog keeps it: a line of JSON and then its word arrays, compressed."""

import json
import zlib
from dataclasses import fields

import numpy as np

from core.documents.page import Line, Link, Page

_ARRAYS = ("spans", "boxes")
_SPAN_BYTES, _BOX_BYTES = 8, 16


def pack(page: Page) -> bytes:
    head = {f.name: getattr(page, f.name) for f in fields(page) if f.name not in _ARRAYS}
    # Differences of offsets, and boxes column by column, compress to about half the size.
    steps = np.diff(page.spans.ravel(), prepend=0).astype("<i4")
    parts = [json.dumps(head, default=np.generic.item).encode(), b"\n", steps.tobytes()]
    return zlib.compress(b"".join([*parts, page.boxes.T.astype("<f4").tobytes()]))


def unpack(packed: bytes) -> Page:
    line, _, arrays = zlib.decompress(packed).partition(b"\n")
    head = json.loads(line)
    border = len(arrays) // (_SPAN_BYTES + _BOX_BYTES) * _SPAN_BYTES
    head["lines"] = tuple(Line(a, b, tuple(box), *rest) for a, b, box, *rest in head["lines"])
    head["links"] = tuple(Link(*values) for values in head["links"])
    return Page(
        spans=np.frombuffer(arrays[:border], "<i4").cumsum(dtype=np.int32).reshape(-1, 2),
        boxes=np.frombuffer(arrays[border:], "<f4").reshape(4, -1).T.copy(),
        **head,
    )
