"""What the rows of the table work on, and what they give."""

import random
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from core.evaluation.questions import Question, read_questions
from core.library import Library
from core.settings import Settings


@dataclass(frozen=True)
class Sizes:
    """In pages, but for `questions`."""

    manual: int
    scanned: int
    added: int
    queued: int
    library: int
    large_library: int
    questions: int


SCAN_DPI = 150
FULL = Sizes(
    manual=80,
    scanned=20,
    added=300,
    queued=7000,
    library=10_000,
    large_library=100_000,
    questions=40,
)
TOY = Sizes(manual=4, scanned=2, added=8, queued=24, library=150, large_library=2000, questions=3)


@dataclass(frozen=True)
class Figure:
    """A line of the table. `met` is None where there is no target."""

    what: str
    ours: str
    beside: str = ""
    target: str = ""
    met: bool | None = None


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.{int(seconds < 0.1)}f} ms"


def race(what: str, ours: float, peer: str, theirs: float, factor: float | None = None) -> Figure:
    """Seconds, of which ours should be at most a `factor`-th."""
    beside = f"{peer}: {duration(theirs)} ({theirs / ours:.1f}×)"
    if factor is None:
        return Figure(what, duration(ours), beside)
    return Figure(what, duration(ours), beside, f"{factor:g}×", theirs / ours >= factor)


def within(what: str, seconds: float, limit: float) -> Figure:
    return Figure(what, duration(seconds), target=f"≤ {limit:g} s", met=seconds <= limit)


def opened(folder: Path) -> "closing[Library]":
    return closing(Library(Settings(folder=folder)))


@dataclass(frozen=True)
class Bench:
    """An indexed library and questions on it. `work` keeps whatever is slow to make from them."""

    given: Path
    question_file: Path
    work: Path
    sizes: Sizes

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """A file or folder that is made once. One that was interrupted is begun again."""
        path = self.work / "inputs" / name
        if not path.exists():
            with self.scratch() as scratch:
                make(scratch / name)
                path.parent.mkdir(exist_ok=True)
                (scratch / name).rename(path)
        return path

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.work) as folder:
            yield Path(folder)

    def library(self) -> Path:
        """A copy, so that the given one never changes."""
        return self.made("library", lambda path: shutil.copytree(self.given, path))

    def questions(self, count: int | None = None) -> list[Question]:
        every = read_questions(self.question_file)
        return random.Random(0).sample(every, len(every))[: count or self.sizes.questions]

    def excerpt(self, pages: int) -> Path:
        """A PDF of this many pages, from the middle of the longest document."""

        def cut(path: Path) -> None:
            import pymupdf

            with opened(self.library()) as library:
                longest = library.file(max(library.volumes(), key=lambda v: v.pages).key)
            with pymupdf.open(longest) as pdf:
                first = (len(pdf) - pages) // 2
                pdf.select([number % len(pdf) for number in range(first, first + pages)])
                pdf.ez_save(path)

        return self.made(f"excerpt-{pages}.pdf", cut)

    def scan(self, pages: int) -> Path:
        """The excerpt, as a scanner would give it."""

        def photograph(path: Path) -> None:
            import pymupdf

            with pymupdf.open(self.excerpt(pages)) as source, pymupdf.open() as scan:
                for page in source:
                    picture = page.get_pixmap(dpi=SCAN_DPI, colorspace="gray")
                    sheet = scan.new_page(width=page.rect.width, height=page.rect.height)
                    sheet.insert_image(sheet.rect, pixmap=picture)
                scan.ez_save(path)

        return self.made(f"scan-{pages}.pdf", photograph)
