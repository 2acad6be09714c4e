"""Sets the sample manual, from the small subset of Markdown that it is written in.

`---` ends a page. A figure is `![caption]` and then a `label | note` line for each of its boxes.
"""

from collections.abc import Sequence
from itertools import accumulate

import pymupdf

Colour = tuple[float, float, float]

WIDTH, HEIGHT = 420, 595
LEFT, RIGHT, TOP = 42, 378, 58
SIZE, LEADING, ROW = 9.5, 14, 20
FRONT_PAGES = 2
INK, GREY, WHITE = (0.12, 0.14, 0.17), (0.4, 0.44, 0.48), (1.0, 1.0, 1.0)
ACCENT, TINT = (0.04, 0.36, 0.47), (0.91, 0.95, 0.96)
WARNING, WARNING_TINT = (0.85, 0.55, 0.1), (1.0, 0.96, 0.87)


def typeset(name: str, product: str, source: str) -> bytes:
    """The manual as a PDF, with a cover, linked contents and an outline. Always the same bytes."""
    with pymupdf.open() as document:
        setter = _Setter(document, f"{name} {product}")
        setter.cover(name, product)
        setter.new_page()
        for page in source.split("\n---\n"):
            setter.new_page()
            for block in page.strip().split("\n\n"):
                setter.block(block)
        setter.contents()
        document.set_metadata({"title": setter.title})
        return document.tobytes(garbage=3, deflate=True, clean=True, no_new_id=True)


def _width(text: str, size: float = SIZE, bold: bool = False) -> float:
    return pymupdf.get_text_length(text, "hebo" if bold else "helv", size)


def _wrapped(text: str, width: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and _width(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


class _Setter:
    def __init__(self, document: pymupdf.Document, title: str) -> None:
        self.document, self.title = document, title
        self.page = document.new_page(width=WIDTH, height=HEIGHT)
        self.y: float = TOP
        self.headings: list[tuple[int, str, int, float]] = []
        self.columns: list[float] = []

    def write(
        self, x: float, text: str, size: float = SIZE, colour: Colour = INK, bold: bool = False
    ) -> None:
        font = "hebo" if bold else "helv"
        self.page.insert_text((x, self.y), text, fontname=font, fontsize=size, color=colour)

    def fill(self, left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
        self.page.draw_rect((left, top, right, bottom), color=None, fill=colour)

    def cover(self, name: str, product: str) -> None:
        self.fill(0, 0, WIDTH, 400, ACCENT)
        for radius in (22, 48, 78, 112):
            self.page.draw_circle((310, 130), radius, color=WHITE, stroke_opacity=18 / radius)
        self.y = 320
        self.write(LEFT, name, 32, WHITE, bold=True)
        self.y = 352
        self.write(LEFT, product, 20, WHITE)
        self.y = 445
        self.write(LEFT, "Installation and service manual", 14, ACCENT, bold=True)
        self.y = 545
        self.write(
            LEFT, "A sample document. The device and all its figures are fictional.", 8, GREY
        )

    def new_page(self) -> None:
        self.page = self.document.new_page(width=WIDTH, height=HEIGHT)
        self.y = 32
        self.write(LEFT, self.title, 7.5, GREY)
        self.fill(LEFT, 38, RIGHT, 38.5, GREY)
        self.y, number = HEIGHT - 26, str(self.document.page_count)
        self.write(RIGHT - _width(number, 8), number, 8, GREY)
        self.y = TOP

    def block(self, text: str) -> None:
        lines = text.splitlines()
        if text.startswith("#"):
            marks, title = text.split(" ", 1)
            self.heading(len(marks), title)
        elif text.startswith("|"):
            self.table([line[2:].split(" | ") for line in lines])
        elif text.startswith("!["):
            self.figure(lines[0][2:-1], [line.split(" | ") for line in lines[1:]])
        elif text.startswith("- "):
            for line in lines:
                self.page.draw_circle((LEFT + 5, self.y + LEADING - 3), 1.5, None, ACCENT)
                self.paragraph(line[2:], indent=15, after=4)
            self.y += 4
        elif text.startswith("> "):
            bottom = self.y + LEADING * len(_wrapped(text[2:], RIGHT - LEFT - 24)) + 12
            self.fill(LEFT, self.y + 3, RIGHT, bottom + 2, WARNING_TINT)
            self.fill(LEFT, self.y + 3, LEFT + 3, bottom + 2, WARNING)
            self.y += 5
            self.paragraph(text[2:], indent=12, after=16)
        else:
            self.paragraph(text)

    def heading(self, level: int, title: str) -> None:
        self.headings.append((level, title, self.page.number + 1, self.y))
        self.y += 22
        self.write(LEFT, title, 18 if level == 1 else 12, ACCENT, bold=True)
        self.y += 10 if level == 1 else 5

    def paragraph(self, text: str, indent: float = 0, after: float = 7) -> None:
        for line in _wrapped(text, RIGHT - LEFT - 2 * indent):
            self.y += LEADING
            self.write(LEFT + indent, line)
        self.y += after

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """A table that opens a page is the rest of the one before, and has no header."""
        headed = self.y > TOP
        if headed:
            widths = [
                max(_width(c, bold=True) for c in column) for column in zip(*rows, strict=True)
            ]
            spare = (RIGHT - LEFT - 8 - sum(widths)) / len(widths)
            self.columns = list(accumulate((w + spare for w in widths[:-1]), initial=LEFT + 8))
        self.y += 4
        for index, row in enumerate(rows):
            header = headed and not index
            if header or not index % 2:
                self.fill(LEFT, self.y, RIGHT, self.y + ROW, ACCENT if header else TINT)
            self.y += ROW - 6.5
            for x, cell in zip(self.columns, row, strict=True):
                self.write(x, cell, colour=WHITE if header else INK, bold=header)
            self.y += 6.5
        self.y += 8

    def figure(self, caption: str, stages: Sequence[Sequence[str]]) -> None:
        """A bar for each stage, as high as the number in its note."""
        step, floor = (RIGHT - LEFT) / len(stages), self.y + 130
        self.fill(LEFT, self.y + 4, RIGHT, floor + 34, TINT)
        for index, (label, note) in enumerate(stages):
            middle, top = LEFT + (index + 0.5) * step, floor - 26 * float(note.split()[0])
            self.fill(middle - 19, top, middle + 19, floor, ACCENT)
            if index:
                x, y = middle - step / 2, floor - 30
                self.page.draw_polyline([(x - 4, y - 6), (x + 5, y), (x - 4, y + 6)], None, GREY)
            self.y = floor + 14
            self.write(middle - _width(label, 8) / 2, label, 8)
            self.y += 11
            self.write(middle - _width(note, 8, bold=True) / 2, note, 8, ACCENT, bold=True)
        self.y = floor + 49
        self.write(LEFT, caption, 8.5, GREY)
        self.y += 10

    def contents(self) -> None:
        self.page, self.y = self.document[FRONT_PAGES - 1], TOP + 22
        self.write(LEFT, "Contents", 18, ACCENT, bold=True)
        self.y += 6
        for level, title, number, top in self.headings:
            self.y += 17 if level == 1 else 12.4
            left, bold = LEFT + 12 * (level - 1), level == 1
            start, end = left + _width(title, 9, bold) + 4, RIGHT - _width(str(number), 9)
            self.write(left, title, 9, bold=bold)
            dots = ". " * int((end - start - 2) / _width(". ", 9))
            self.write(end - 2 - _width(dots, 9), dots, 9, GREY)
            self.write(end, str(number), 9)
            area, to = pymupdf.Rect(left, self.y - 9, RIGHT, self.y + 3), pymupdf.Point(0, top)
            link = {"kind": pymupdf.LINK_GOTO, "from": area, "page": number - 1, "to": to}
            self.page.insert_link(link)
        self.document.set_toc([list(heading) for heading in self.headings])
