"""Labelled questions, read from JSON Lines or from CSV as a spreadsheet saves it."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from core.documents.intake import MAX_PAGES
from core.errors import CmdrError
from core.settings import MAX_QUESTION_CHARS

COLUMNS = {
    "query": ("query", "question"),
    "doc": ("doc", "document", "file"),
    "pages": ("pages", "page"),
    "category": ("category",),
    "evidence": ("evidence",),
}
REQUIRED = ("query", "doc", "pages")
PAPER_CATEGORIES = ("TC", "CR", "SU", "MR")

_COLUMN_OF = {name: column for column, names in COLUMNS.items() for name in names}
# A spreadsheet may show a whole number as 12.0 or 12.00.
_PAGES = re.compile(r"([1-9]\d{0,8})(?:\.00?)?|([1-9]\d{0,8})[-–]([1-9]\d{0,8})")

Row = Mapping[str, object]
Found = TypeVar("Found")


@dataclass(frozen=True)
class Question:
    """A question and the pages that answer it, counted from 1 in the file.

    Attributes:
        category: empty for none.
        place: where it was read, for messages, such as "Row 7 of questions.csv".
        evidence: words at the spot that answers, which training aims at; empty for none.
    """

    query: str
    doc: str
    pages: tuple[int, ...]
    category: str = ""
    place: str = field(default="", compare=False)
    evidence: str = ""

    def __post_init__(self) -> None:
        if not 0 < len(self.query.strip()) <= MAX_QUESTION_CHARS:
            raise CmdrError(
                f"{self.place} needs a question of 1 to {MAX_QUESTION_CHARS:,} characters."
            )


def read_questions(path: Path) -> list[Question]:
    """Every question of a file. The first bad row stops the reading, and is named."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CmdrError(f"{path} cannot be read ({error.strerror}); check its name.") from error
    except UnicodeDecodeError as error:
        raise CmdrError(
            f'{path} is not UTF-8 text; save it as "CSV UTF-8" or JSON Lines.'
        ) from error
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    rows = _json_rows(text, path.name) if is_json else _csv_rows(text, path.name)
    questions = [_question(row, place) for place, row in rows]
    if not questions:
        raise CmdrError(f"{path} holds no questions; write one on each line.")
    # A category typed in another case is the same category.
    spelling = {name.casefold(): name for name in PAPER_CATEGORIES}
    return [
        replace(each, category=spelling.setdefault(each.category.casefold(), each.category))
        for each in questions
    ]


def find_documents(
    questions: Sequence[Question], find: Callable[[str], Found], count: Callable[[Found], int]
) -> dict[str, Found]:
    """Each question's document by name. The first that names no such page is refused."""
    found: dict[str, Found] = {}
    for question in questions:
        if question.doc not in found:
            try:
                found[question.doc] = find(question.doc)
            except CmdrError as error:
                raise CmdrError(f"{question.place}: {error}") from error
        if max(question.pages) > (last := count(found[question.doc])):
            raise CmdrError(
                f"{question.place} names page {max(question.pages)}, but {question.doc} ends "
                f"at page {last}: give positions in the file, not printed page numbers."
            )
    return found


def _json_rows(text: str, name: str) -> Iterator[tuple[str, Row]]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        place = f"Line {number} of {name}"
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise CmdrError(f"{place} is not a JSON object; write one whole object on each line.")
        yield place, {_column(key): value for key, value in row.items()}


def _csv_rows(text: str, name: str) -> Iterator[tuple[str, Row]]:
    delimiter, start, header = _find_header(text, name)
    reader = csv.reader(
        io.StringIO(text[start:]), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    number = text.count("\n", 0, start)
    try:
        for cells in reader:
            number += 1
            place = f"Row {number} of {name}"
            if "".join(cells[len(header) :]).strip():
                raise CmdrError(
                    f"{place} has more cells than the header; put quotes around any cell that "
                    f"holds {delimiter!r}."
                )
            if "".join(cells).strip() and list(map(_column, cells)) != header:
                yield place, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise CmdrError(f"Row {number + 1} of {name} has a stray quote ({error}).") from error


def _find_header(text: str, name: str) -> tuple[str, int, list[str]]:
    """The delimiter, the end of the header and its columns. Titles may stand above it."""
    for line in re.finditer(r"^.{1,10000}$\n?", text, re.MULTILINE):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[0]], delimiter=delimiter, skipinitialspace=True))
            header = [_column(cell) for cell in cells]
            if set(REQUIRED) <= set(header):
                if twice := [column for column in COLUMNS if header.count(column) > 1]:
                    raise CmdrError(f"{name} has two columns for {twice[0]}; rename one.")
                return delimiter, line.end(), header
    raise CmdrError(f"{name} has no header row with the columns {', '.join(REQUIRED)}; add one.")


def _column(name: str) -> str:
    return _COLUMN_OF.get(name.strip().lower(), "")


def _question(row: Row, place: str) -> Question:
    cells = {key: "" if row.get(key) is None else str(row[key]).strip() for key in COLUMNS}
    for column in REQUIRED:
        if not cells[column].strip("[]"):
            raise CmdrError(f"{place} has no {column}; fill it in or remove the row.")
    pages = _pages(cells["pages"], place)
    query, category = " ".join(cells["query"].split()), cells["category"].rstrip(".")
    return Question(query, cells["doc"], pages, category, place, cells["evidence"])


def _pages(cell: str, place: str) -> tuple[int, ...]:
    """Read "12", "12, 14", "12; 14", "12-14" or a JSON list."""
    if re.fullmatch(r"\d{1,2}[,\s]\d{3}", cell) and int(re.sub(r"\D", "", cell)) <= MAX_PAGES:
        raise CmdrError(
            f"{place} has the pages {cell!r}, which could be one page or two; write one number "
            "without a separator, or two with a semicolon."
        )
    pages: set[int] = set()
    joined = re.sub(r"(?<=\d) ?([-–]) ?", r"\1", cell)
    for part in re.findall(r"[^\s,;\[\]']+", joined) or [cell]:
        found = _PAGES.fullmatch(part)
        first, last = (int(found[1] or found[2]), int(found[1] or found[3])) if found else (1, 0)
        if not first <= last <= MAX_PAGES:
            raise CmdrError(
                f"{place} has the pages {cell[:40]!r}; write positions in the file, counted from "
                "1, such as 12 or 12; 14 or 12-14."
            )
        pages.update(range(first, last + 1))
    return tuple(sorted(pages))
