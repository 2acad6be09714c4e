"""The default answer: the sentences or rows that answer, quoted with what they depend on."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import wrap
from typing import TYPE_CHECKING

from core.answering.answer import Answer, Citation
from core.answering.choosing import choose, choose_lent
from core.answering.export import page_name
from core.answering.statements import Statement, cite, content_terms, join_statements
from core.answering.surroundings import Surroundings
from core.documents.page import Page
from core.retrieval.results import Hit, SearchResult

if TYPE_CHECKING:
    from core.library import Library

# Characters for each page quoted, when there are one, two or three: about ten lines in all.
ROOM = ((480,), (300, 210), (220, 140, 130))
# A page within this share of the best one's score is about as likely to be right, so it is quoted.
RIVAL = 0.95
# Down to this share, a page is still worth pointing to.
WORTH_A_LOOK = 0.7
# Pages read on each side of a hit: enough to tell running headers, and to reach a table's header.
AROUND = 2
LONGEST_HEADING = 50

NO_HITS = "No page matches the question."
WEAK_MATCH = "Only a weak match, in"
NO_TEXT = "This page has no text to quote."


def quote_answer(library: "Library", result: SearchResult) -> Answer:
    """A paragraph for the best page and each close rival, then its context and the next best."""
    if not result.hits:
        return Answer(NO_HITS, (), result)
    best = result.hits[0]
    hits = [hit for hit in result.hits[: len(ROOM)] if hit.score >= WORTH_A_LOOK * best.score]
    rooms = ROOM[sum(hit.score >= RIVAL * best.score for hit in hits) - 1]
    draft = _Draft(library, result.query, hits)
    draft.quote(best, rooms[0])
    # A lender scores nearly as well, by borrowing back. Where every word is quoted already, more
    # of it, such as another row of the same table, would only mislead.
    complete = content_terms(result.query) <= content_terms(" ".join(draft.paragraphs))
    spent = {(best.doc, link.page) for link in best.context if link.words and complete}
    for hit, room in zip(hits[1:], rooms[1:], strict=False):
        if (hit.doc, hit.page) not in spent:
            draft.quote(hit, room)
    draft.explain(best)
    draft.point_to(hits[1:])
    text = "\n\n".join(draft.paragraphs)
    return Answer(f"{WEAK_MATCH} {text}" if result.weak else text, draft.citations(), result)


class _Draft:
    """An answer being put together. A page has one citation, and no statement is quoted twice.

    The hits are numbered first, so `[1]` is the best page even when its header stands above it.
    """

    def __init__(self, library: "Library", query: str, hits: Sequence[Hit]) -> None:
        self.paragraphs: list[str] = []
        self._library, self._query = library, query
        # Statements are equal only if they are of the very same `Page`.
        self._pages: dict[tuple[str, int], Page] = {}
        self._cited: dict[tuple[str, int], set[Statement]] = {(h.doc, h.page): set() for h in hits}
        self._last: Hit | None = None

    def quote(self, hit: Hit, room: int) -> None:
        chosen = self._choose(hit, room)
        fresh = [each for each in chosen if each not in self._quoted(hit.doc, each.page.number)]
        if not chosen:
            self.paragraphs.append(f"{self._title(hit)}\n{NO_TEXT} {self._mark(hit.doc, hit.page)}")
        elif any(statement.page.number == hit.page for statement in fresh):
            self._add(self._title(hit), hit.doc, fresh)

    def explain(self, hit: Hit) -> None:
        """Quote the strongest lender, if it bears out a part of the question that nothing has."""
        link = next((link for link in hit.context if link.words), None)
        if link and not self._quoted(hit.doc, link.page):
            lent = choose_lent(self._page(hit.doc, link.page), link, " ".join(self.paragraphs))
            if lent:
                self._add(f"Context{self._where(hit)} ({link.reason}):", hit.doc, [lent])

    def point_to(self, hits: Sequence[Hit]) -> None:
        lines = []
        for hit in hits:
            if not self._quoted(hit.doc, hit.page):
                own = (each for each in self._choose(hit, 0) if each.page.number == hit.page)
                self._cited[hit.doc, hit.page].update(own)
                place = ", ".join(filter(None, [page_name(hit.page, hit.label), _heading(hit)]))
                lines.append(f"See also {place}{self._where(hit)} {self._mark(hit.doc, hit.page)}")
        if lines:
            self.paragraphs.append("\n".join(lines))

    def citations(self) -> tuple[Citation, ...]:
        return tuple(
            cite(number, doc, self._page(doc, page), sorted(own, key=lambda each: each.start))
            for number, ((doc, page), own) in enumerate(self._cited.items(), 1)
        )

    def _page(self, doc: str, number: int) -> Page:
        if (doc, number) not in self._pages:
            self._pages[doc, number] = self._library.page(doc, number)
        return self._pages[doc, number]

    def _choose(self, hit: Hit, room: int) -> list[Statement]:
        around = self._library.pages_around(hit.doc, hit.page, AROUND)
        pages = [self._pages.setdefault((hit.doc, page.number), page) for page in around]
        return choose(Surroundings(pages), hit, self._query, room)

    def _add(self, title: str, doc: str, statements: Sequence[Statement]) -> None:
        lines = [title]
        for page, run in groupby(statements, key=lambda statement: statement.page.number):
            self._cited.setdefault((doc, page), set()).update(own := list(run))
            lines.append(f"{join_statements(own)} {self._mark(doc, page)}")
        self.paragraphs.append("\n".join(lines))

    def _quoted(self, doc: str, page: int) -> set[Statement]:
        return self._cited.get((doc, page), set())

    def _mark(self, doc: str, page: int) -> str:
        return f"[{list(self._cited).index((doc, page)) + 1}]"

    def _title(self, hit: Hit) -> str:
        last, where = self._last, self._where(hit)
        self._last = hit
        if last is None:
            return " › ".join(filter(None, [hit.doc, _heading(hit)])) + ":"
        moved = _heading(hit) and (where or hit.section != last.section)
        place = f"Also on {page_name(hit.page, hit.label)}{where}"
        return f"{place} › {_heading(hit)}:" if moved else f"{place}:"

    def _where(self, hit: Hit) -> str:
        """Names the document, unless every page cited is of the one named at the top."""
        return f" in {hit.doc}" if len({doc for doc, _ in self._cited}) > 1 else ""


def _heading(hit: Hit) -> str:
    lines = wrap("".join(hit.section[-1:]), LONGEST_HEADING)
    return f"{lines[0]}…" if len(lines) > 1 else "".join(lines)
