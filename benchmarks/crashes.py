"""Kill add, remove and reindex at seeded random moments, and check the library each time.

    python -m benchmarks.crashes A.pdf B.pdf --kills 30

The last file is the one that is added and removed. Give small files: each kill indexes them.
"""

import argparse
import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from core.library import Library
from core.retrieval.terms import index_terms
from core.settings import Settings

# Short enough for a file of a few pages to pass several checkpoints.
CHECKPOINT_SECONDS = 0.05
# Shorter words turn up in binary files by chance.
TRACE_CHARS = 7


@dataclass(frozen=True)
class Operation:
    """A command, the libraries before and after an unbroken run of it, and how long that took."""

    arguments: tuple[str, ...]
    before: Path
    after: Path
    seconds: float


def rehearse(pdfs: Sequence[Path], scratch: Path) -> list[Operation]:
    """Run each command once without a kill."""
    others = scratch / "others"
    with _open(others) as library:
        library.wait([library.add(pdf).key for pdf in pdfs[:-1]])

    def unbroken(before: Path, *arguments: str) -> Operation:
        after = shutil.copytree(before, scratch / f"after-{arguments[0]}")
        return Operation(arguments, before, after, _run(after, arguments, kill_after=None) or 0)

    add = unbroken(others, "add", str(pdfs[-1].absolute()))
    remove = unbroken(add.after, "remove", pdfs[-1].name)
    return [add, remove, unbroken(add.after, "reindex", "--pool", "2")]


def kill(operation: Operation, share: float, folder: Path) -> None:
    """Leave at `folder` a library whose command was killed `share` of the way through."""
    seconds: float | None = operation.seconds
    while seconds is not None:  # A run that ends before its kill sets the pace for another.
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(operation.before, folder)
        seconds = _run(folder, operation.arguments, kill_after=share * seconds)


def check(operation: Operation, folder: Path) -> str:
    """How far the killed command had got. Raises on any fault."""
    with _open(operation.before) as old, _open(operation.after) as new, _open(folder) as library:
        before, after = _contents(old), _contents(new)
        _require(not library.doctor(), "doctor found a fault")
        _require(_contents(library) in (before, after), "what is published is neither old nor new")
        asked = library.page(next(iter(before)), 1).text[:200] + "?"
        _require(bool(library.search(asked).hits), "a search found nothing")
        unfinished = [each for each in library.documents() if each.status != "ready"]
        if unfinished:
            library.start()  # As a launch does, unasked.
            library.wait()
            stage = "midway" if any(each.progress for each in unfinished) else "queued"
        else:
            stage = "after" if _contents(library) == after else "before"
        expected = old if stage == "before" else new
        _require(_contents(library) == _contents(expected), "it differs from an unbroken run")
        _require(library.recipe() == expected.recipe(), "it has the wrong recipe")
        gone = _terms(old) | _terms(new)
        kept = _bytes(operation.before if operation.arguments[0] == "add" else operation.after)
        if len(library.documents()) < max(len(before), len(after)):
            held = _bytes(folder)
            traces = [term for term in gone if term in held and term not in kept]
            _require(not traces, f"text was left behind: {traces[:5]}")
    _require(_counts(folder) == _counts(expected.settings.folder), "it has stray or missing files")
    return stage


def _open(folder: Path) -> "closing[Library]":
    return closing(Library(Settings(folder=folder)))


def _run(folder: Path, arguments: Sequence[str], kill_after: float | None) -> float | None:
    """The seconds that the command took after its imports, or None if it was killed."""
    with subprocess.Popen(
        [sys.executable, "-c", f"import {__spec__.name} as c; c.victim()", *arguments],
        env=os.environ | {"CMDR_LIBRARY": str(folder)},
        cwd=Path(__file__).parents[1],
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout
        process.stdout.readline()
        started = time.monotonic()
        try:
            _require(process.wait(kill_after) == 0, f"{arguments[0]} failed")
        except subprocess.TimeoutExpired:
            process.kill()
            return None
    return time.monotonic() - started


def victim() -> None:
    """The command line, with its imports and its exit taken out of the time that kills fall in."""
    from app.cli.main import app
    from core.indexing import stages

    stages.CHECKPOINT_SECONDS = CHECKPOINT_SECONDS
    if sys.argv[1] != "remove":
        import storage.vectors  # noqa: F401

        with _open(Settings.load().folder) as library:
            library.encoder()
    print(flush=True)
    os._exit(app(standalone_mode=False) or 0)


def _contents(library: Library) -> dict[str, str]:
    """A digest of the pages, vectors and keywords of each document that has vectors."""
    digests = {}
    for volume in (each for each in library.volumes() if each.index):
        digest = hashlib.sha256(library.file(volume.key).read_bytes())
        pages, encoded = library.shelf.pages(volume), library.shelf.vectors(volume)
        for page, own in zip(pages, encoded, strict=True):
            found = library.shelf.match([index_terms(page.text)[:8]], [volume], volume.pages)
            digest.update(repr((page.text, sorted(each.page for each in found))).encode())
            for array in (page.boxes, own.vectors, own.members, own.boxes, own.offsets):
                digest.update(array.tobytes())
        digests[volume.name] = digest.hexdigest()
    return digests


def _terms(library: Library) -> set[bytes]:
    pages = (page for volume in library.volumes() for page in library.shelf.pages(volume))
    terms = (term for page in pages for term in index_terms(page.text))
    return {term.encode() for term in terms if len(term) >= TRACE_CHARS and term.isalpha()}


def _bytes(folder: Path) -> bytes:
    """Read by another process: closing a file here would drop this one's SQLite locks on it."""
    with TemporaryDirectory() as scratch:
        code = "import shutil, sys; shutil.make_archive(sys.argv[1], 'tar', sys.argv[2])"
        subprocess.run([sys.executable, "-S", "-c", code, Path(scratch, "all"), folder], check=True)
        return Path(scratch, "all.tar").read_bytes()


def _counts(folder: Path) -> list[int]:
    patterns = ("files/*", "incoming/*", "vectors/*", "vectors/*/_versions/*.manifest")
    return [len(list(folder.glob(pattern))) for pattern in patterns]


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdfs", nargs="+", type=Path)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if len(given.pdfs) < 2:
        parser.error("give at least two files")
    chance, outcomes = random.Random(given.seed), Counter[str]()
    with TemporaryDirectory() as scratch:
        operations = rehearse(given.pdfs, Path(scratch))
        for number in range(given.kills):
            operation, share = operations[number % len(operations)], chance.random()
            print(f"{number + 1}: {operation.arguments[0]} at {share:.0%}", file=sys.stderr)
            kill(operation, share, Path(scratch, "killed"))
            stage = check(operation, Path(scratch, "killed"))
            outcomes[f"{operation.arguments[0]}, killed {stage}"] += 1
    print(json.dumps({"sound": given.kills, **dict(sorted(outcomes.items()))}, indent=1))


if __name__ == "__main__":
    main()
