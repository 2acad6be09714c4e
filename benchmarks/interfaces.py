"""What the HTTP API and MCP add to a search: the same questions, asked in each way."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from benchmarks.bench import Bench, Figure, duration, opened
from benchmarks.processes import assistant, seconds, serving
from core.retrieval.results import SearchOptions

QUESTIONS, ROUNDS = 12, 3
# An interface may add either this share of a search or this long, whichever is more.
SHARE, SECONDS = 0.2, 0.02

Search = Callable[[str], object]


def measure(bench: Bench) -> list[Figure]:
    folder, count = bench.library(), min(QUESTIONS, bench.sizes.questions)
    queries = [question.query for question in bench.questions(count)]
    with opened(folder) as library, assistant(folder) as call:

        def through_mcp(query: str) -> None:
            call("search", query=query, k=SearchOptions.k)

        figures = _compared(queries, library.search, {"MCP": through_mcp})
        with serving(folder) as server:
            server.wait_for_models()
            ways: dict[str, Search] = {
                "the HTTP API": lambda query: server.post("/api/search", query=query).json(),
                "MCP through a running server": through_mcp,
            }
            return figures + _compared(queries, library.search, ways)


def _compared(queries: Sequence[str], direct: Search, ways: Mapping[str, Search]) -> list[Figure]:
    """Each question is asked in every way in turn, so that a machine's slow spells hit all alike.

    The quickest of the rounds counts. The first also loads whatever is needed.
    """
    searches = [direct, *ways.values()]
    rounds = [
        [[seconds(partial(search, query)) for search in searches] for query in queries]
        for _ in range(ROUNDS)
    ]
    alone, *others = np.min(rounds, axis=0).T.tolist()
    return [_figure(way, times, alone) for way, times in zip(ways, others, strict=True)]


def _figure(way: str, times: Sequence[float], direct: Sequence[float]) -> Figure:
    usual = statistics.median(direct)
    added = statistics.median(ours - alone for ours, alone in zip(times, direct, strict=True))
    return Figure(
        f"added to a search by {way}",
        duration(added),
        f"the search itself: {duration(usual)}",
        f"≤ {SHARE:.0%} or {SECONDS * 1000:g} ms",
        added <= max(SHARE * usual, SECONDS),
    )
