"""A row on reading scans, beside RapidOCR as it comes and Tesseract. Each has every core."""

import os
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pymupdf

from benchmarks.bench import Bench, Figure, duration
from benchmarks.environments import run_peer
from core.documents.readers import Readers
from core.encoders.hardware import cpu_threads


def reading(bench: Bench) -> list[Figure]:
    """Ours is timed from the PDF to pages in reading order, and the peers on its pictures."""
    count = bench.sizes.scanned
    scan, numbers = bench.scan(count), range(1, count + 1)
    with closing(Readers()) as readers, bench.scratch() as scratch:
        truth = [each.page.text for each in readers.pages(bench.excerpt(count), numbers)]
        list(readers.recognise(scan, [1] * cpu_threads()))  # Loading is timed for no one.
        ours, texts = _clocked(lambda: [page.text for page in readers.recognise(scan, numbers)])
        with pymupdf.open(scan) as pdf:
            pictures = [scratch / f"{number:04}.png" for number in numbers]
            for page, picture in zip(pdf, pictures, strict=True):
                pymupdf.Pixmap(pdf, page.get_images()[0][0]).save(picture)
        peers = {"RapidOCR, defaults": run_peer("run_rapidocr", bench.work, "read", scratch)}
        if shutil.which("tesseract"):
            with ThreadPoolExecutor(cpu_threads()) as cores:
                peers["Tesseract, English"] = _clocked(lambda: [*cores.map(_tesseract, pictures)])
    what = f"OCR of {count} scanned pages ({_right(texts, truth):.1%} of words right)"
    return [
        Figure(
            what,
            duration(ours),
            f"{name}, {_right(found, truth):.1%} right: {duration(theirs)} ({theirs / ours:.1f}×)",
        )
        for name, (theirs, found) in peers.items()
    ]


def _tesseract(picture: Path) -> str:
    """On one thread, since there is a process for each core."""
    env = os.environ | {"OMP_THREAD_LIMIT": "1"}
    command = ["tesseract", str(picture), "-"]
    return subprocess.check_output(command, env=env, stderr=subprocess.DEVNULL).decode()


def _clocked(read: Callable[[], list[str]]) -> tuple[float, list[str]]:
    started, texts = time.perf_counter(), read()
    return time.perf_counter() - started, texts


def _right(texts: Sequence[str], truth: Sequence[str]) -> float:
    """The share of the text layer's words that were read on their page, in any order."""
    pairs = [(_words(text), _words(layer)) for text, layer in zip(texts, truth, strict=True)]
    return sum((read & real).total() for read, real in pairs) / sum(r.total() for _, r in pairs)


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", text.replace("-\n", "")))
