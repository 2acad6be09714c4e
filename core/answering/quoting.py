"""The default answer: the sentences or rows that answer, quoted from the best pages."""

from typing import TYPE_CHECKING

from core.answering.answer import Answer, Citation
from core.answering.statements import line_boxes, readable
from core.retrieval.results import SearchResult

if TYPE_CHECKING:
    from core.library import Library


def quote_answer(library: "Library", result: SearchResult) -> Answer:
    citations = []
    for number, hit in enumerate((hit for hit in result.hits[:3] if hit.passages), 1):
        passage = hit.passages[0]
        boxes = line_boxes(library.page(hit.doc, hit.page), passage.start, passage.end)
        citations.append(
            Citation(number, hit.doc, hit.page, hit.label, readable(passage.text), boxes)
        )
    text = "\n\n".join(f"{cited.doc}: “{cited.quote}” [{cited.number}]" for cited in citations)
    return Answer(text, tuple(citations), result)
