"""Rows on every other feature, at a usual size and at about ten times that."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from benchmarks.bench import Bench, Figure, duration, opened
from benchmarks.copies import copied_library
from benchmarks.peers.shared import timed
from benchmarks.processes import Server, seconds, serving, time_cmdr, wait_until
from core.evaluation.questions import Question

QUESTIONS = 8
# Pages, or questions to evaluate.
USUAL = 2
SCAN_DPI = 150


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
    questions = bench.questions(QUESTIONS)
    query = questions[0].query
    times = {
        "`cmdr list`": time_cmdr(folder, "list"),
        "`cmdr search`, no server": time_cmdr(folder, "search", query),
    }
    launched = time.perf_counter()
    with serving(folder) as server:
        server.post("/api/search", query=query)
        times["from `cmdr serve` to the first hits"] = time.perf_counter() - launched
        for command in ("search", "ask"):
            times[f"`cmdr {command}`, with a server"] = time_cmdr(folder, command, query)
        times |= {what: timed(ask, questions)[0] for what, ask in _requests(server).items()}
        asked = server.post("/api/ask", query=query).json()
        result = server.post("/api/search", query=query).json()
        answer = {"text": asked["answer"], "citations": asked["citations"], "result": result}
        times["HTTP export of an answer"] = seconds(
            lambda: server.post("/api/export/markdown", **answer)
        )
        for interface in ("HTTP", "`cmdr`"):
            server.upload(bench.excerpt(USUAL).read_bytes(), "passing.pdf")
            wait_until(lambda: server.status("passing.pdf") == "ready")
            times[f"{interface} remove"] = (
                seconds(lambda: server.http.delete("/api/documents/passing.pdf"))
                if interface == "HTTP"
                else time_cmdr(folder, "remove", "passing.pdf")
            )
    return times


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
        "the UI's library panel": lambda _: get("/api/library"),
    }


def _time_jobs(bench: Bench, size: int) -> dict[str, float]:
    """Each from launch to exit, so each includes loading the models."""
    pdf = bench.excerpt(size)
    scan = bench.made(f"scan-{size}.pdf", lambda path: _photograph(pdf, path))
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


def _photograph(pdf: Path, path: Path) -> None:
    import pymupdf

    with pymupdf.open(pdf) as source, pymupdf.open() as scan:
        for page in source:
            sheet = scan.new_page(width=page.rect.width, height=page.rect.height)
            sheet.insert_image(sheet.rect, pixmap=page.get_pixmap(dpi=SCAN_DPI, colorspace="gray"))
        scan.ez_save(path)
