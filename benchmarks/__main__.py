"""The speed table: cmdr beside its peers, on an indexed library and questions about it.

    python -m benchmarks LIBRARY QUESTIONS [--rows scan context]

Peers, inputs and each row's figures are kept in the work folder, so a run resumes where it stopped.
"""

import argparse
import json
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, astuple
from multiprocessing import get_context
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks import features, indexing, interfaces, ocr, scoring, shortcuts, waiting
from benchmarks.bench import FULL, TOY, Bench, Figure
from benchmarks.copies import copied_library
from benchmarks.environments import REQUIREMENTS, python_of

ROWS = {
    "indexing": indexing.indexing,
    "avx2": indexing.indexing_with_avx2,
    "ocr": ocr.reading,
    "keywords": waiting.keywords,
    "scan": scoring.scan,
    "context": scoring.context,
    "large": scoring.large,
    "rough": shortcuts.rough,
    "excerpts": shortcuts.excerpts,
    "pooling": indexing.pooling,
    "disk": indexing.disk,
    "start": waiting.start,
    "busy": waiting.busy,
    "interfaces": interfaces.measure,
    "library": features.by_library,
    "jobs": features.by_job,
}


def prepare(bench: Bench) -> None:
    for peer in REQUIREMENTS:
        python_of(peer, bench.work)
    indexing.unpooled(bench)
    scoring.peers_indexes(bench)
    for pages in (bench.sizes.library, bench.sizes.large_library):
        copied_library(bench, pages)


def figures_of(row: str, bench: Bench, file: Path) -> list[Figure]:
    if not file.exists():
        started = time.monotonic()
        # In a new process, so that no row inherits another's memory or threads.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            figures = process.submit(ROWS[row], bench).result()
        file.write_text(json.dumps(list(map(asdict, figures))), encoding="utf-8")
        print(f"({row} took {time.monotonic() - started:.0f} s)", file=sys.stderr)
    return [Figure(**each) for each in json.loads(file.read_bytes())]


def claim(work: Path, given: list[str]) -> None:
    """Drop what was made from another library or other questions."""
    stamp = work / "given.json"
    if stamp.exists() and json.loads(stamp.read_bytes()) != given:
        for name in ("inputs", "results"):
            shutil.rmtree(work / name, ignore_errors=True)
    (work / "results").mkdir(parents=True, exist_ok=True)
    stamp.write_text(json.dumps(given), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("library", type=Path, help="a library's folder; it is copied, not changed")
    parser.add_argument("questions", type=Path, help="as `cmdr eval` takes them")
    parser.add_argument(
        "--rows", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help=" ".join(ROWS)
    )
    parser.add_argument("--work", type=Path, default=user_cache_path("cmdr-benchmarks", False))
    parser.add_argument("--again", action="store_true", help="measure these rows anew")
    parser.add_argument("--toy", action="store_true", help="at sizes that only show that it runs")
    parser.add_argument("--prepare", action="store_true", help="make the slow inputs, and stop")
    given = parser.parse_args()
    if not (given.library.is_dir() and given.questions.is_file()):
        parser.error("LIBRARY must be a folder, and QUESTIONS a file")
    paths = [path.resolve() for path in (given.library, given.questions, given.work)]
    bench = Bench(paths[0], paths[1], paths[2], TOY if given.toy else FULL)
    claim(bench.work, list(map(str, paths[:2])))
    if given.prepare:
        prepare(bench)
        return
    missed = False
    print("| what | cmdr | beside | target | met |\n|---|---|---|---|---|")
    for row in given.rows:
        file = bench.work / "results" / f"{row}{'-toy' * given.toy}.json"
        if given.again:
            file.unlink(missing_ok=True)
        for figure in figures_of(row, bench, file):
            verdict = {True: "yes", False: "**no**", None: ""}[figure.met]
            print(f"| {' | '.join([*astuple(figure)[:-1], verdict])} |", flush=True)
            missed |= figure.met is False
    sys.exit(missed)


if __name__ == "__main__":
    main()
