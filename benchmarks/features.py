"""Rows on every other feature, at a usual size and at about ten times that."""

import json
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from benchmarks import ui
from benchmarks.bench import Bench, Figure, duration, opened
from benchmarks.copies import copied_library
from benchmarks.peers.shared import timed
from benchmarks.processes import Server, assistant, seconds, serving, time_cmdr, wait_until
from core.evaluation.questions import Question

QUESTIONS, RUNS = 8, 3
# Pages, or questions to evaluate.
USUAL = 2


def by_library(bench: Bench) -> list[Figure]:
    folders = bench.library(), copied_library(bench, bench.sizes.library)
    return _side_by_side([(_pages(folder), _time_library(bench, folder)) for folder in folders])


def by_job(bench: Bench) -> list[Figure]:
    sizes = USUAL, min(10 * USUAL, bench.sizes.manual)
    return _side_by_side([(f"{n} pages or questions", _time_jobs(bench, n)) for n in sizes])


def _side_by_side(times: list[tuple[str, dict[str, float]]]) -> list[Figure]:
    (small, usual), (large, grown) = times
    return [
        Figure(f"{what}, {small}", duration(usual[what]), f"{large}: {duration(grown[what])}")
        for what in usual
    ]


def _pages(folder: Path) -> str:
    with opened(folder) as library:
        volumes = library.volumes()
    return f"{sum(volume.pages for volume in volumes):,} pages in {len(volumes)} documents"


def _time_library(bench: Bench, folder: Path) -> dict[str, float]:
    """Each interface has questions of its own, since a question's vectors are remembered."""
    questions = bench.questions(3 * QUESTIONS)
    query = questions[0].query
    times = {
        "`cmdr list`": time_cmdr(folder, "list", runs=RUNS),
        "`cmdr search`, no server": time_cmdr(folder, "search", query, runs=RUNS),
    }
    launched = time.perf_counter()
    with serving(folder) as server, bench.scratch() as scratch:
        server.post("/api/search", query=query)
        times["from `cmdr serve` to the first hits"] = time.perf_counter() - launched
        times["`cmdr search` straight after that"] = time_cmdr(folder, "search", query)
        server.wait_for_models()
        commands = {"search": (), "search --save": (scratch,), "ask": ()}
        for command, more in commands.items():
            taken = time_cmdr(folder, *command.split(), *more, query, runs=RUNS)
            times[f"`cmdr {command}`, with a server"] = taken
        times |= {what: timed(ask, questions[::3])[0] for what, ask in _requests(server).items()}
        asked = server.post("/api/ask", query=query).json()
        result = server.post("/api/search", query=query).json()
        answer = {"text": asked["answer"], "citations": asked["citations"], "result": result}
        times["HTTP export of an answer"] = seconds(
            lambda: server.post("/api/export/markdown", **answer)
        )
        with assistant(folder) as call:
            times |= {what: timed(ask, questions[1::3])[0] for what, ask in _tools(call).items()}
        asks, steps = ui.measure(server.url, [each.query for each in questions[2::3]])
        times["UI question to heatmap"] = statistics.median(asks) / 1000
        times["UI step along the chain"] = statistics.median(steps) / 1000
        return times | _time_changes(server, folder, bench.excerpt(USUAL))


def _time_changes(server: Server, folder: Path, pdf: Path) -> dict[str, float]:
    def upload() -> None:
        server.upload(pdf.read_bytes(), pdf.name)
        wait_until(lambda: server.status(pdf.name) == "ready")

    return {
        f"HTTP add of {USUAL} pages, until ready": seconds(upload),
        "HTTP remove": seconds(lambda: server.http.delete(f"/api/documents/{pdf.name}")),
        f"`cmdr add` of {USUAL} pages, with a server": time_cmdr(folder, "add", pdf),
        "`cmdr remove`": time_cmdr(folder, "remove", pdf.name),
    }


def _tools(call: Callable[..., None]) -> dict[str, Callable[[Question], object]]:
    return {
        "MCP search": lambda q: call("search", query=q.query),
        "MCP read_page": lambda q: call("read_page", query=q.query, doc=q.doc, page=q.pages[0]),
        "MCP list_documents": lambda _: call("list_documents"),
    }


def _requests(server: Server) -> dict[str, Callable[[Question], object]]:
    """Search comes first, so only its time includes encoding the question."""
    get, post = server.get, server.post
    return {
        "HTTP search": lambda q: post("/api/search", query=q.query),
        "HTTP ask": lambda q: post("/api/ask", query=q.query),
        "HTTP heatmap": lambda q: post("/api/heatmap", query=q.query, doc=q.doc, page=q.pages[0]),
        "HTTP page image": lambda q: get("/api/page/image", doc=q.doc, page=q.pages[0]),
        "HTTP export of a marked page": lambda q: post(
            "/api/export/pdf", doc=q.doc, marks={q.pages[0]: [[0, 0, 1, 0.1]]}
        ),
        "UI library panel": lambda _: get("/api/library"),
    }


def _time_jobs(bench: Bench, size: int) -> dict[str, float]:
    """Each from launch to exit, so each includes loading the models."""
    pdf, scan = bench.excerpt(size), bench.scan(size)
    with bench.scratch() as scratch:
        lines = (json.dumps(asdict(question)) for question in bench.questions(size))
        (questions := scratch / "questions.jsonl").write_text("\n".join(lines), encoding="utf-8")
        return {
            "`cmdr add`": time_cmdr(scratch / "text", "add", pdf),
            "`cmdr reindex`": time_cmdr(scratch / "text", "reindex", "--pool", 2),
            "`cmdr doctor`": time_cmdr(scratch / "text", "doctor"),
            "`cmdr add` with OCR": time_cmdr(scratch / "scan", "add", scan),
            "`cmdr eval`": time_cmdr(bench.library(), "eval", questions, "--method", "context"),
        }
