"""Eight clients search a server on loopback while the command line adds and removes documents.

    python -m benchmarks.soak stays.pdf comes-and-goes.pdf [more.pdf ...] --seconds 300

Questions are lines of the files. Fails on any error, any wrong hit, or growing memory.
"""

import argparse
import json
import math
import random
import statistics
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from app.server.client import ServerClient, running_server
from benchmarks.processes import resident_megabytes, serving, start_cmdr
from core.errors import CmdrError
from core.library import Library
from core.retrieval.results import Hit, SearchOptions
from core.settings import Settings

QUESTIONS_A_FILE = 40
# The last third's peak against the middle third's. Allocators settle in the first third.
ALLOWED_GROWTH = 1.1


@dataclass
class Truth:
    """What a quiet library says, and when each document was certainly absent.

    Attributes:
        texts: by document and page, less pages with OCR, whose text grows during indexing.
        questions: each with the document and page that a quiet library ranks first.
    """

    stays: str
    texts: dict[tuple[str, int], str] = field(default_factory=dict)
    questions: list[tuple[str, str, int]] = field(default_factory=list)
    absent_since: dict[str, float] = field(default_factory=dict)

    def fault(self, hits: Sequence[Hit], doc: str, page: int, asked: float) -> str | None:
        if doc == self.stays and (doc, page) not in [(hit.doc, hit.page) for hit in hits]:
            return f"{doc}, page {page} was not found"
        for hit in hits:
            if self.absent_since.get(hit.doc, math.inf) < asked:
                return f"{hit.doc} was found after its removal"
            text = self.texts.get((hit.doc, hit.page))
            for passage in hit.passages if text else ():
                if str(text)[passage.start : passage.end] != passage.text:
                    return f"{hit.doc}, page {hit.page} was given another page's text"
        return None


def learn(pdfs: Sequence[Path], settings: Settings) -> Truth:
    """Index every file once, and leave only the first in the library."""
    chance = random.Random(0)
    with closing(Library(settings)) as library:
        docs = [library.add(pdf).doc for pdf in pdfs]
        library.wait()
        truth = Truth(docs[0], absent_since=dict.fromkeys(docs[1:], 0.0))
        for volume in library.volumes():
            pages = [page for page in library.shelf.pages(volume) if not page.ocr]
            truth.texts |= {(volume.name, page.number): page.text for page in pages}
            lines = [(line, p.number) for p in pages for line in p.text.splitlines() if line[60:]]
            for line, number in chance.sample(lines, min(len(lines), QUESTIONS_A_FILE)):
                best = library.search(line).hits[0]
                if (best.doc, best.page) == (volume.name, number):
                    truth.questions.append((line, best.doc, best.page))
        for doc in docs[1:]:
            library.remove(doc)
    return truth


def keep_searching(
    server: ServerClient, truth: Truth, seed: int, until: float
) -> list[tuple[float, str | None]]:
    """Each search's seconds and fault."""
    chance, outcomes = random.Random(seed), []
    while (asked := time.monotonic()) < until:
        question, doc, page = chance.choice(truth.questions)
        within = (doc,) if doc == truth.stays and chance.random() < 0.5 else ()
        try:
            hits = server.search(question, SearchOptions(within)).hits
            fault = truth.fault(hits, doc, page, asked)
        except CmdrError as error:
            fault = f"error: {error}"
        outcomes.append((time.monotonic() - asked, fault))
    return outcomes


def keep_changing(pdfs: Sequence[Path], truth: Truth, folder: Path, until: float) -> list[int]:
    """Each command's exit status."""
    statuses = []
    for pdf in cycle(pdfs):
        if time.monotonic() > until:
            break
        if truth.absent_since.pop(pdf.name, None) is not None:
            statuses.append(start_cmdr(folder, "add", pdf).wait())
        else:
            statuses.append(start_cmdr(folder, "remove", pdf.name).wait())
            truth.absent_since[pdf.name] = time.monotonic()
    return statuses


def soak(pdfs: Sequence[Path], folder: Path, clients: int, seconds: float) -> dict[str, Any]:
    settings = Settings(folder=folder)
    truth = learn(pdfs, settings)
    with serving(folder) as served:
        server = running_server(settings)
        assert server
        server.search(truth.questions[0][0], SearchOptions())
        for arguments in (("add", pdfs[1]), ("remove", pdfs[1].name)):  # Loads what indexing needs.
            start_cmdr(folder, *arguments).wait()
        until, memory = time.monotonic() + seconds, []
        with ThreadPoolExecutor(clients + 1) as pool:
            changing = pool.submit(keep_changing, pdfs[1:], truth, folder, until)
            searching = [
                pool.submit(keep_searching, server, truth, n, until) for n in range(clients)
            ]
            while time.monotonic() < until:
                memory.append(resident_megabytes(served.process))
                time.sleep(0.2)
    outcomes = [outcome for client in searching for outcome in client.result()]
    faults = [fault for _, fault in outcomes if fault]
    with closing(Library(settings)) as library:
        faults += [finding.problem for finding in library.doctor()]
    faults += [f"a command exited with {status}" for status in changing.result() if status]
    third = len(memory) // 3
    return {
        "searches": len(outcomes),
        "adds and removes": len(changing.result()),
        "faults": len(faults),
        "first faults": faults[:5],
        "median ms": round(1000 * statistics.median(taken for taken, _ in outcomes)),
        "peak MB by third": [max(memory[n * third : (n + 1) * third]) for n in range(3)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdfs", nargs="+", type=Path)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=300)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        figures = soak(given.pdfs, Path(scratch), given.clients, given.seconds)
    print(json.dumps(figures, indent=1))
    _, middle, last = figures["peak MB by third"]
    sys.exit(bool(figures["faults"]) or last > ALLOWED_GROWTH * middle)


if __name__ == "__main__":
    main()
