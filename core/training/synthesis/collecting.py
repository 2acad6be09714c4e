"""Fills a questions file from pages taken in a seeded order, and goes on where one left off."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from core.evaluation.questions import read_questions
from core.training.sources import PdfSource
from core.training.synthesis.draft import Draft
from core.training.synthesis.structural import structural_questions

Asker = Callable[[str, int], Sequence[Draft]]
"""The questions for one page of a document; often none."""


def structural_asker(sources: Mapping[str, PdfSource], seed: int) -> Asker:
    @cache
    def by_page(doc: str) -> dict[int, list[Draft]]:
        source, found = sources[doc], defaultdict(list)
        pages = list(source.pages(range(1, source.count + 1)))
        for draft in structural_questions(doc, pages, source.outline, seed):
            found[draft.pages[0]].append(draft)
        return found

    return lambda doc, page: by_page(doc)[page]


def collect(
    ask: Asker, sources: Mapping[str, PdfSource], file: Path, count: int, seed: int
) -> Iterator[int]:
    """Append until `file` has `count` questions, yielding its number first and after each page."""
    places = [(doc, page + 1) for doc in sorted(sources) for page in range(sources[doc].count)]
    random.Random(seed).shuffle(places)
    earlier = read_questions(file) if file.exists() and file.stat().st_size else []
    if earlier and (last := (earlier[-1].doc, earlier[-1].pages[0])) in places:
        places = places[places.index(last) + 1 :]
    asked, held = {(each.doc, each.pages[0]) for each in earlier}, len(earlier)
    yield held
    with file.open("a", encoding="utf-8", buffering=1) as lines:
        if earlier and not file.read_bytes().endswith(b"\n"):
            lines.write("\n")
        for place in places:
            if held >= count:
                return
            drafts = [] if place in asked else ask(*place)[: count - held]
            lines.writelines(draft.as_line() for draft in drafts)
            held += len(drafts)
            yield held
