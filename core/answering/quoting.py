"""The default answer: the sentences or rows that answer, quoted from the best pages."""

from typing import TYPE_CHECKING

from core.answering.answer import Answer
from core.answering.statements import cite
from core.retrieval.results import SearchResult

if TYPE_CHECKING:
    from core.library import Library


def quote_answer(library: "Library", result: SearchResult) -> Answer:
    citations = []
    for number, hit in enumerate((hit for hit in result.hits[:3] if hit.passages), 1):
        passage, page = hit.passages[0], library.page(hit.doc, hit.page)
        citations.append(cite(number, hit.doc, page, passage.start, passage.end))
    text = "\n\n".join(f"{cited.doc}: “{cited.quote}” [{cited.number}]" for cited in citations)
    return Answer(text, tuple(citations), result)
