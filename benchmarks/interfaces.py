"""What the HTTP API and MCP add to a search: the same questions, asked in each way."""

import statistics
from collections.abc import Callable, Sequence
from functools import partial

from benchmarks.bench import Bench, Figure, duration, opened
from benchmarks.processes import assistant, seconds, serving
from core.retrieval.results import SearchOptions

QUESTIONS, ROUNDS = 12, 3
# An interface may add either this share of a search or this long, whichever is more.
SHARE, SECONDS = 0.2, 0.02

Search = Callable[[str], object]


def measure(bench: Bench) -> list[Figure]:
    folder, count = bench.library(), min(QUESTIONS, bench.sizes.questions)
    timed = partial(_times, [question.query for question in bench.questions(count)])
    ways = {}
    with opened(folder) as library:
        direct = timed(library.search)
    with assistant(folder) as call:
        ways["MCP"] = timed(lambda query: call("search", query=query, k=SearchOptions.k))
    with serving(folder) as server, assistant(folder) as call:
        server.wait_for_models()
        ways["the HTTP API"] = timed(lambda query: server.post("/api/search", query=query).json())
        ways["MCP through a running server"] = timed(
            lambda query: call("search", query=query, k=SearchOptions.k)
        )
    return [_figure(way, times, direct) for way, times in ways.items()]


def _times(questions: Sequence[str], search: Search) -> list[float]:
    """The quickest of the rounds, the first of which also loads whatever is needed."""
    rounds = [[seconds(partial(search, query)) for query in questions] for _ in range(ROUNDS)]
    return list(map(min, *rounds))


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
