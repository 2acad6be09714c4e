"""LanceDB's multivector index, searched at several settings."""

import math
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import IvfSq
from shared import DEPTH, answer, read_pages, read_queries, timed

# Partitions probed for a token, and how many times `DEPTH` pages are scored again in full.
SETTINGS = (1, 1), (2, 5), (8, 10), (20, 30)


def build(vectors: Path, index: Path) -> None:
    numbers, pages = read_pages(vectors)
    flat = np.concatenate(pages)
    rows = pa.FixedSizeListArray.from_arrays(pa.array(flat.ravel()), flat.shape[1])
    column = pa.ListArray.from_arrays(np.cumsum([0, *map(len, pages)], dtype=np.int32), rows)
    table = lancedb.connect(index).create_table("pages", pa.table({"page": numbers, "v": column}))
    partitions = math.isqrt(len(flat))
    config = IvfSq(distance_type="cosine", num_partitions=partitions, sample_rate=64)
    table.create_index("v", config=config)


def search(vectors: Path, queries: Path, index: Path) -> dict[str, Any]:
    table: Any = lancedb.connect(index).open_table("pages")
    table.prewarm_index("v_idx")

    def at(probes: int, refined: int) -> Any:
        def best(query: Any) -> list[int]:
            asked = table.search(query).distance_type("cosine").nprobes(probes).limit(DEPTH)
            found = asked.refine_factor(refined).select(["page", "_distance"]).to_arrow()
            return found["page"].to_pylist()

        return timed(best, read_queries(queries))

    return {f"IVF_SQ, nprobes={a}, refine_factor={b}": at(a, b) for a, b in SETTINGS}


if __name__ == "__main__":
    answer(build=build, search=search)
