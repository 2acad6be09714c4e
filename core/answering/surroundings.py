"""What a statement cannot be read without, on its own page or over a page break."""

import re
from collections.abc import Sequence

from core.answering.statements import Statement, split_statements
from core.documents.page import Page
from core.retrieval.structure.layout import LARGER, read_layout

# Characters in a term, a header or a list's introduction. Anything longer is ordinary text.
LONGEST_LEAD = 160
# An introduction brings this many characters of the example or list that it announces.
ANNOUNCED = 130
# A table or list survives this many other statements: a long cell, an item's second sentence.
RUN_GAP = 3
# A share of the page's width. Less than this is a ragged margin, not an indent.
INDENT = 0.015

_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_PRONOUN = re.compile(r"(?:It|Its|They|Their|This|These|Otherwise)\b")


class Surroundings:
    """The running text of a few consecutive pages. Statements go by position in `statements`."""

    def __init__(self, pages: Sequence[Page]) -> None:
        layout = read_layout(pages, pages[-1].number)
        self._heading_size = LARGER * layout.body_size
        every = [statement for page in pages for statement in split_statements(page)]
        margins = {each for each in every if layout.is_margin(each.page, each.opening)}
        # A header that a table repeats on each page looks like a running header.
        self._repeated = set(filter(_is_plain_header, margins))
        self.statements = [each for each in every if each not in margins or each in self._repeated]

    def on_page(self, number: int) -> list[int]:
        """The statements that could answer. A page with nothing else may answer by its header."""
        own = [i for i, each in enumerate(self.statements) if each.page.number == number]
        return [i for i in own if self.statements[i] not in self._repeated] or own

    def completed(self, index: int) -> range:
        """The statement with the rest of its sentence, and with whatever it announces."""
        first = index - self._runs_on(index - 1)
        last = index + self._runs_on(index)
        # Twice, for a heading and then its introduction, or an introduction and then its term.
        for _ in range(2):
            last = self._end_of_announced(last) if self._announces(last) else last
        return range(first, last + 1)

    def lead(self, index: int) -> int | None:
        """A row's header, a list's introduction, a paragraph's term, or what a pronoun means."""
        statement = self.statements[index]
        found: int | None
        if statement.start > statement.opening.start and (statement.is_row or statement.is_item):
            found = next(i for i, s in enumerate(self.statements) if s.opening is statement.opening)
        elif statement.is_row or statement.is_item:
            found = self._head_of_run(index)
        elif (found := self._term(index)) is None and index and _PRONOUN.match(statement.text):
            found = index - 1
        fits = found is not None and len(self.statements[found].text) <= LONGEST_LEAD
        return found if fits else None

    def goes_on(self, index: int) -> bool:
        """Whether the next statement is on the same subject: no heading, term, row or sibling."""
        if index + 1 == len(self.statements):
            return False
        above, below = self.statements[index : index + 2]
        if above.opening is below.opening:
            return True
        term = not below.is_finished and _is_indented(above, below)
        titled = term or below.opening.bold or self._is_heading(index + 1)
        return not (titled or below.is_row or (above.is_item and below.is_item))

    def same_section(self, one: int, other: int) -> bool:
        first, last = sorted((one, other))
        return not any(map(self._is_heading, range(first + 1, last + 1)))

    def _is_heading(self, index: int) -> bool:
        statement = self.statements[index]
        return statement.opening.size >= self._heading_size and not statement.is_finished

    def _runs_on(self, index: int) -> bool:
        """Whether a sentence goes on from this statement into the next."""
        if not 0 <= index < len(self.statements) - 1:
            return False
        above, below = self.statements[index : index + 2]
        if above.is_finished or _introduces(above) or above.opening is below.opening:
            return False
        if below.is_row or below.is_item or above.opening.bold or below.opening.bold:
            return False
        turned = above.page is not below.page and not (above.opening.mono or below.opening.mono)
        comma = above.text.endswith((",", "，", "、"))
        return turned or comma or (below.text[0].islower() and below.is_finished)

    def _announces(self, index: int) -> bool:
        """Whether the statement is an introduction, a heading, a term or an unfinished command."""
        if index + 1 == len(self.statements):
            return False
        above, below = self.statements[index : index + 2]
        if _introduces(above) or above.text.endswith("\\"):
            return True
        titled = above.opening.bold or _is_indented(below, above)
        example = below.opening.mono and not above.opening.mono
        leads = example or self._is_heading(index) or (titled and not below.is_row)
        return leads and not above.is_finished

    def _end_of_announced(self, index: int) -> int:
        """Of a long table, just the first row: those that answer are chosen on their merits."""
        last, length = index, 0
        for statement in self.statements[index + 1 :]:
            length += len(statement.text)
            listed = statement.is_row or statement.is_item or statement.opening.mono
            if last > index and not listed:
                break
            if last > index and length > ANNOUNCED:
                return index + 1 if statement.is_row and not statement.opening.mono else last
            last += 1
        return last

    def _head_of_run(self, index: int) -> int | None:
        """The header of a row's table, or else the words that lead into the table or list."""
        rows = self.statements[index].is_row
        first = index
        for above in reversed(range(index)):
            statement = self.statements[above]
            if statement.is_row if rows else statement.is_item:
                first = above
                if rows and statement.opening.bold and not _has_figures(statement):
                    return above
            elif _introduces(statement) or statement.opening.bold or first - above > RUN_GAP:
                break
        if first == 0 and self.statements[0].page.number > 1:
            return None  # It may have begun before these pages.
        if rows and first < index and _heads(self.statements[first], self.statements[index]):
            return first
        return first - 1 if first and _introduces(self.statements[first - 1]) else None

    def _term(self, index: int) -> int | None:
        """The label that the statement's paragraph is indented under."""
        for above in reversed(range(index)):
            term = self.statements[above]
            if _is_indented(self.statements[index], term) and term.start == term.opening.start:
                label = not term.is_row and term.end == term.opening.end and not term.is_finished
                return above if label or (len(term.cells) == 2 and term.is_finished) else None
        return None


def _is_indented(inner: Statement, outer: Statement) -> bool:
    return inner.opening.box[0] > outer.opening.box[0] + INDENT


def _introduces(statement: Statement) -> bool:
    return statement.text.endswith((":", "："))


def _heads(first: Statement, row: Statement) -> bool:
    """Whether a table's first row, though not bold, is a header: of years, or of words."""
    dated = _YEAR.search(first.text) and not _has_figures(first)
    return bool(dated) or (_is_plain_header(first) and len(row.cells) > 2)


def _has_figures(row: Statement) -> bool:
    """Other than years, which head columns."""
    return any(map(str.isdigit, _YEAR.sub("", row.text)))


def _is_plain_header(row: Statement) -> bool:
    """Three or more cells, each capitalised and without a digit."""
    cells = row.cells
    return len(cells) > 2 and not any(c[:1].islower() or re.search(r"\d", c) for c in cells)
