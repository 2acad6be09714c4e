"""Questions with no model: a subject from a segment that lends, a phrase from its borrower."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from core.answering.statements import content_terms
from core.documents.page import OutlineEntry, Page
from core.retrieval.structure.reading import Structure, read_structure
from core.retrieval.structure.segments import Kind
from core.retrieval.terms import FUNCTION_WORDS
from core.training.synthesis.draft import EVIDENCE_WORDS, ORDINARY, Draft, needs_context

# The ties that make a question, and its category. The rest are too loose to ask along.
CATEGORIES = {
    "sentence continues": "TC",
    "section opening": "CR",
    "earlier in the section": "CR",
    "section heading": "SU",
    "table header": "SU",
    "table caption": "SU",
    "list introduction": "SU",
}
STRONG_TIE = 0.85
# The head of a page leans on the page before; further down, a page has its own subject.
LEADING_SEGMENTS = 3
PHRASE_WORDS = 4
# Below this share of plain words a segment is code or figures, of which no one asks this way.
WORDY = 0.6
FORMS = (
    "For {subject}, what is said about {asked}?",
    "What about {asked} in {subject}?",
    "How does {subject} deal with {asked}?",
    "In {subject}, when does {asked} apply?",
    "What is {asked} for in {subject}?",
    "{subject} {asked}",
)

_WORD_OR_BREAK = re.compile(r"[^\W\d][\w.-]*\w|\S|\t")


def structural_questions(
    doc: str, pages: Sequence[Page], outline: Sequence[OutlineEntry], seed: int
) -> Iterator[Draft]:
    """For each page that leans on another, a few questions that need it, and one that does not."""
    structure = read_structure(lambda: pages, outline, len(pages))
    asker = _Asker(doc, pages, structure, random.Random(f"{seed} {doc}"))
    for first, last in zip(structure.page_borders, structure.page_borders[1:], strict=False):
        kinds = structure.segments["kind"]
        text = [i for i in range(first, last) if kinds[i] in (Kind.PROSE, Kind.ROWS, Kind.ITEMS)]
        if across := [draft for i in text[:LEADING_SEGMENTS] if (draft := asker.across(i))]:
            yield from across
            yield from filter(None, [asker.within(asker.chance.choice(text))])


class _Asker:
    def __init__(
        self, doc: str, pages: Sequence[Page], structure: Structure, chance: random.Random
    ) -> None:
        self.chance = chance
        self._doc, self._pages, self._structure = doc, pages, structure
        self._spread = Counter(term for page in pages for term in content_terms(page.text))

    def across(self, segment: int) -> Draft | None:
        structure, page = self._structure, self._page(segment)
        ties = structure.ties
        lenders = [
            (int(ties.lenders[tie]), CATEGORIES[reason])
            for tie in range(*ties.borders[segment : segment + 2])
            if ties.weights[tie] >= STRONG_TIE
            and (reason := structure.reasons[ties.reasons[tie]]) in CATEGORIES
            and self._page(ties.lenders[tie]).number == page.number - 1
        ]
        if not lenders:
            return None
        lender, category = self.chance.choice(lenders)
        context, known = self._page(lender), content_terms(page.text)
        subject = self._phrases(lender, unless=known)[:2]
        asked = self._phrases(segment, unless=content_terms(context.text))[:1]
        draft = self._draft(segment, subject, asked, (context.number,), category)
        return draft if draft and needs_context(draft.query, page.text, context.text) else None

    def within(self, segment: int) -> Draft | None:
        phrases = self._phrases(segment, unless=set())
        return self._draft(segment, phrases[:2], phrases[2:3], (), ORDINARY)

    def _draft(
        self,
        segment: int,
        subject: list[str],
        asked: list[str],
        context: tuple[int, ...],
        category: str,
    ) -> Draft | None:
        words = self._text(segment).split()
        if not (subject and asked) or sum(map(str.isalpha, words)) < WORDY * len(words):
            return None
        query = self.chance.choice(FORMS).format(subject=" and ".join(subject), asked=asked[0])
        evidence = " ".join(words[max(0, len(words) - EVIDENCE_WORDS) // 2 :][:EVIDENCE_WORDS])
        page = self._page(segment).number
        return Draft(self._doc, query, (page,), context, category, evidence, "structure")

    def _phrases(self, segment: int, unless: set[str]) -> list[str]:
        """Runs of content words that hold a term outside `unless`, the most telling first."""

        def is_content(word: str) -> bool:
            return 1 < len(word) < 40 and word.lower() not in FUNCTION_WORDS

        runs = groupby(_WORD_OR_BREAK.findall(self._text(segment)), key=is_content)
        phrases = dict.fromkeys(" ".join(list(run)[-PHRASE_WORDS:]) for kept, run in runs if kept)
        rarity = {
            phrase: sum(max(self._spread[term], 1) ** -0.5 for term in sorted(terms))
            for phrase in phrases
            if (terms := content_terms(phrase)) - unless
        }
        return sorted(rarity, key=lambda phrase: -rarity[phrase])

    def _page(self, segment: int) -> Page:
        return self._pages[self._structure.segments["page"][segment] - 1]

    def _text(self, segment: int) -> str:
        record = self._structure.segments[segment]
        return self._page(segment).text[record["start"] : record["end"]]
