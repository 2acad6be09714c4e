"""Rows on what a person waits for: starting, the first keyword hits, a search while indexing."""

import shutil
import statistics
import time
from collections import defaultdict
from dataclasses import replace
from itertools import count

from benchmarks.bench import Bench, Figure, duration, opened, within
from benchmarks.copies import copies
from benchmarks.processes import POLL_SECONDS, Server, seconds, serving, time_cmdr, wait_until

RUNS = 5
# Between one question and the next.
PAUSE_SECONDS = 0.3
SEARCHES = 16


def start(bench: Bench) -> list[Figure]:
    library, query = bench.library(), bench.questions()[0].query
    time_cmdr(library, "search", query)  # Whatever is made once is made now.
    figures = [
        within("`cmdr --help`", time_cmdr(library, "--help", runs=RUNS), 0.5),
        within("`cmdr list`", time_cmdr(library, "list", runs=RUNS), 0.5),
    ]
    launched = time.perf_counter()
    with serving(library) as server:
        server.get("/")
        figures.append(within("the UI answering after launch", time.perf_counter() - launched, 5))
        server.post("/api/search", query=query)
        figures.append(
            Figure("the first hits after launch", duration(time.perf_counter() - launched))
        )
        searches = [time_cmdr(library, "search", each.query) for each in bench.questions(RUNS)]
    return [*figures, within("`cmdr search` while a server runs", statistics.median(searches), 1)]


def keywords(bench: Bench) -> list[Figure]:
    """From the first byte sent until a search that covers every page sent has hits."""
    sizes, query = bench.sizes, bench.questions()[0].query
    with opened(bench.library()) as source:
        # Bytes after a PDF's end make it another file.
        queue = {
            copy.name: source.file(copy.original.key).read_bytes() + copy.name.encode()
            for copy in copies(source, sizes.queued)
        }
    manual = {"manual.pdf": bench.excerpt(sizes.added).read_bytes()}
    times = []
    for _ in range(RUNS):
        with bench.scratch() as library, serving(library) as server:
            server.wait_for_models()
            times.append(_until_hits(server, manual, query))
    with bench.scratch() as library, serving(library) as server:
        server.wait_for_models()
        many = _until_hits(server, queue, query)
        # Left alone, the queue would come to the longest last.
        last = max(server.get("/api/documents").json()[::-1], key=lambda each: each["pages"])["doc"]
        server.post("/api/search", query=query, docs=[last])
        turn = seconds(lambda: wait_until(lambda: server.status(last) != "queued"))
    what = f"keyword hits after adding {sizes.added} pages to a server"
    one = within(what, statistics.median(times), 5)
    return [
        replace(one, beside=f"slowest of {RUNS}: {duration(max(times))}"),
        within(f"keyword hits after queueing {sizes.queued:,} pages", many, 120),
        Figure("until the manual being searched is the one being encoded", duration(turn)),
    ]


def _until_hits(server: Server, files: dict[str, bytes], query: str) -> float:
    started = time.perf_counter()
    for name, content in files.items():
        server.upload(content, name)
    for name in files:
        while not server.get(f"/api/documents/{name}").json()["searchable"]:
            time.sleep(POLL_SECONDS)
    assert server.post("/api/search", query=query).json()["hits"]
    return time.perf_counter() - started


def busy(bench: Bench) -> list[Figure]:
    """The same questions of the whole library: idle, and in each stage of an upload's indexing."""
    queries = [each.query for each in bench.questions(min(SEARCHES, bench.sizes.questions))]
    manual, scan = bench.excerpt(bench.sizes.added), bench.scan(bench.sizes.scanned)
    spaces, stages = count(), defaultdict(list)
    with bench.scratch() as scratch:
        shutil.copytree(bench.library(), scratch / "library")
        with serving(scratch / "library") as server:

            def search(query: str) -> float:
                time.sleep(PAUSE_SECONDS)
                # A question's vectors are remembered, so no two are quite the same.
                return seconds(lambda: server.post("/api/search", query=query + " " * next(spaces)))

            server.wait_for_models()
            idle = list(map(search, queries))
            for pdf, later in ((scan, "OCR"), (manual, "encoding")):
                server.upload(pdf.read_bytes(), pdf.name)
                for query, alone in 2 * list(zip(queries, idle, strict=True)):
                    document = server.get(f"/api/documents/{pdf.name}").json()
                    if document["status"] != "ready":
                        stage = later if document["searchable"] else "reading"
                        stages[stage].append(search(query) / alone)
                server.http.delete(f"/api/documents/{pdf.name}")
    return [
        Figure(
            f"search during a document's {stage}, median of {len(ratios)}",
            f"{statistics.median(ratios):.1f}× (slowest: {max(ratios):.1f}×)",
            f"idle: {duration(statistics.median(idle))}",
            "≤ 2×",
            statistics.median(ratios) <= 2,
        )
        for stage, ratios in stages.items()
    ]
