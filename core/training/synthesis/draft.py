"""A training question as `cmdr synth` writes it, and the test of whether it needs its context."""

import json
from dataclasses import asdict, dataclass

from core.answering.statements import content_terms

ORDINARY = "DIRECT"
# Enough words to tell one passage of a page from the others.
EVIDENCE_WORDS = 6


@dataclass(frozen=True)
class Draft:
    """A line of a questions file. `made_by` is "structure", or the name of a model."""

    doc: str
    query: str
    pages: tuple[int]
    context_pages: tuple[int, ...]
    category: str
    evidence: str
    made_by: str

    def as_line(self) -> str:
        return json.dumps(asdict(self)) + "\n"


def needs_context(query: str, page: str, context: str) -> bool:
    """Whether the question leans on a word that the context has and its own page lacks."""
    return bool(content_terms(query) & content_terms(context) - content_terms(page))
