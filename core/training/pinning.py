"""Finds the unit that answers a question, among those of its pages."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from core.encoders.passages import Passage
from core.evaluation.questions import Question
from core.retrieval.terms import index_terms
from core.training.examples import Document, Example


def pin(questions: Sequence[Question], document: Document) -> list[Example]:
    """An example for each question, but for those whose pages have nothing to encode.

    Its positive is the unit of its pages that has most of its evidence, or else of its own words.
    """
    on_page = defaultdict(list)
    for number, unit in enumerate(document.units):
        on_page[unit.page].append(number)
    wording = _wording(document, {page for question in questions for page in question.pages})
    examples = []
    for question in questions:
        wanted = _grams(question.evidence or question.query)
        if units := [unit for page in question.pages for unit in on_page[page]]:
            best = max(units, key=lambda unit: len(wanted.intersection(wording.get(unit, ()))))
            examples.append(Example(question.query, document, best, question.pages))
    return examples


def _wording(document: Document, pages: set[int]) -> dict[int, set[str]]:
    """For the passages of these pages. A page image has no words, and none are read for it."""
    passages = {
        number: unit
        for number, unit in enumerate(document.units)
        if isinstance(unit, Passage) and unit.page in pages
    }
    numbers = sorted({unit.page for unit in passages.values()})
    texts = {page.number: page.text for page in document.source.pages(numbers)} if numbers else {}
    return {
        number: _grams(texts[unit.page][unit.offsets[0] : unit.offsets[-1]])
        for number, unit in passages.items()
    }


def _grams(text: str) -> set[str]:
    terms = index_terms(text)
    return {*terms, *map(" ".join, pairwise(terms))}
