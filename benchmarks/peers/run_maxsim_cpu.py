"""maxsim-cpu, on pages of uneven length."""

from pathlib import Path
from typing import Any

import maxsim_cpu
import numpy as np
from shared import answer, read_pages, read_queries, timed, top


def scan(vectors: Path, queries: Path) -> dict[str, Any]:
    numbers, pages = read_pages(vectors)
    floats = [page.astype(np.float32) for page in pages]

    def best(query: Any) -> list[int]:
        return top(maxsim_cpu.maxsim_scores_variable(query, floats), numbers)

    return {"float32": timed(best, read_queries(queries))}


if __name__ == "__main__":
    answer(scan=scan)
