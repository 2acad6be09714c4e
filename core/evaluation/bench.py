"""CMDR-Bench and CMDR-Synth, from the hub or a folder, as documents and questions like any others.

A set is Parquet: a corpus with a row for each page image, and queries that each name the first
and last row of their document and, counting from 0 within it, the right pages.
"""

import hashlib
import io
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from core.errors import CmdrError
from core.evaluation.questions import Question

HUB_NAMES = {"cmdr-bench": "NTT-hil-insight/CMDR-Bench", "cmdr-synth": "NTT-hil-insight/CMDR-Synth"}
CORPUS_COLUMNS = ("pdf_name", "image")
QUERY_COLUMNS = ("query", "page_indices", "pos_page_indices")
CATEGORY_COLUMN = "reasoning_type"
# The set spells its categories out.
CATEGORIES = {"text": "TC", "coref": "CR", "struct": "SU", "multi": "MR"}
# Images carry no paper size. Layout rules think in points, so each is given a letter's width.
PAGE_WIDTH = 612

Span = tuple[int, int]


def download_bench(name: str) -> Path:
    """The hub's copy, fetched unless it is cached."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HfHubHTTPError

    try:
        return Path(snapshot_download(name, repo_type="dataset", allow_patterns="*.parquet"))
    except (HfHubHTTPError, OSError) as error:
        raise CmdrError(
            f"{name} could not be downloaded ({type(error).__name__}); check the connection, "
            "or give a folder that holds a copy."
        ) from error


def read_bench(folder: Path, work: Path) -> tuple[list[Question], Path]:
    """The set's questions, and a folder in `work` that holds their documents as PDFs of images."""
    try:
        corpus = _files_with(folder, CORPUS_COLUMNS)
        shards = repr([(path.name, path.stat().st_size, path.stat().st_mtime) for path in corpus])
        documents = work / f"bench-{hashlib.sha256(shards.encode()).hexdigest()[:12]}"
        names = [row["pdf_name"] for row in _rows(corpus, ["pdf_name"])]
        asked = [
            _question(row, f"Query {number} of {folder.name}", names)
            for number, row in enumerate(
                _rows(_files_with(folder, QUERY_COLUMNS), [*QUERY_COLUMNS, CATEGORY_COLUMN]), 1
            )
        ]
        _write_documents(corpus, {span: documents / question.doc for question, span in asked})
    except pa.ArrowException as error:
        raise CmdrError(
            f"A Parquet file in {folder} is damaged ({error}); fetch it again."
        ) from error
    return [question for question, _ in asked], documents


def _files_with(folder: Path, columns: Sequence[str]) -> list[Path]:
    """Told by their columns, as a copy may be laid out in any way. Shards sort into row order."""
    held = {path: pq.read_schema(path).names for path in sorted(folder.rglob("*.parquet"))}
    lacking = {path: [name for name in columns if name not in held[path]] for path in held}
    if not (found := [path for path in held if not lacking[path]]):
        nearest = min(lacking, key=lambda path: len(lacking[path]), default=None)
        advice = (
            f"{nearest.name} comes nearest, but lacks {', '.join(lacking[nearest])} "
            f"(it has {', '.join(held[nearest])})"
            if nearest
            else "give a copy of CMDR-Bench or CMDR-Synth, or a file of questions"
        )
        raise CmdrError(
            f"{folder} has no Parquet file with the columns {', '.join(columns)}; {advice}."
        )
    return found


def _rows(files: Sequence[Path], columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    for path in files:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(batch_size=16, columns=list(columns)):
                yield from batch.to_pylist()


def _question(row: dict[str, Any], place: str, names: Sequence[str]) -> tuple[Question, Span]:
    rows, right = row["page_indices"], row["pos_page_indices"]
    if not rows or not 0 <= rows[0] <= rows[-1] < len(names):
        raise CmdrError(f"{place} names rows that the corpus lacks; is a corpus file missing?")
    first, last = rows[0], rows[-1]
    if len(set(names[first : last + 1])) > 1:
        raise CmdrError(f"{place} spans several documents; is a corpus file missing or doubled?")
    if not right or not all(0 <= index <= last - first for index in right):
        raise CmdrError(f"{place} has no right page within its document; mend that row.")
    kind = row.get(CATEGORY_COLUMN) or ""
    category = next((CATEGORIES[key] for key in CATEGORIES if kind.lower().startswith(key)), kind)
    # The set's own name is made safe for a file, and the rows keep it unique.
    stem = "".join(c if c.isalnum() else "-" for c in names[first].removesuffix(".pdf"))[:60]
    pages = tuple(sorted({index + 1 for index in right}))
    question = Question(row["query"] or "", f"{stem}-{first}-{last}.pdf", pages, category, place)
    return question, (first, last)


def _write_documents(corpus: Sequence[Path], targets: dict[Span, Path]) -> None:
    missing = {span: path for span, path in targets.items() if not path.exists()}
    while missing:
        # One pass serves all spans that do not overlap, which in the published set is all of them.
        owners: dict[int, Span] = {}
        for span in missing:
            if owners.keys().isdisjoint(rows := range(span[0], span[1] + 1)):
                owners |= dict.fromkeys(rows, span)
        numbered = enumerate(_rows(corpus, ["image"]))
        for owner, pages in groupby(numbered, key=lambda item: owners.get(item[0])):
            if owner:
                _write_pdf((row["image"] for _, row in pages), missing.pop(owner))


def _write_pdf(images: Iterator[dict[str, Any]], path: Path) -> None:
    """A page for each image, with its pixels as they are."""
    import pymupdf
    from PIL import Image

    with pymupdf.open() as pdf:
        for number, image in enumerate(images, 1):
            try:
                width, height = Image.open(io.BytesIO(image["bytes"])).size
            except (OSError, TypeError) as error:
                raise CmdrError(
                    f"Page {number} of {path.stem} has no readable image; fetch the set again."
                ) from error
            page = pdf.new_page(width=PAGE_WIDTH, height=PAGE_WIDTH * height / width)
            page.insert_image(page.rect, stream=image["bytes"])
        path.parent.mkdir(parents=True, exist_ok=True)
        pdf.save(partial := path.with_suffix(".part"), deflate=True, no_new_id=True)
    partial.replace(path)
