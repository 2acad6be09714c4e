"""A question as scoring sees it: a column for each query token and each keyword, with a weight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.encoders.vectors import QueryVectors
from core.retrieval.keywords import Sighting, sight
from core.retrieval.question import Question
from core.retrieval.shelf import Shelf, Volume
from core.retrieval.tokens import Tokens

# A keyword counts as a token would that meets itself, or meets nothing like it.
PRESENT, ABSENT = 0.85, 0.2
# The weight of a rare keyword and of a quoted phrase, in tokens.
KEYWORD_TOKENS, QUOTATION_TOKENS = 2.0, 8.0
# A word that the tokenizer breaks into this many pieces is one that the encoder does not know.
SHATTERED = 4
# Few English words have this many pieces; a question made mostly of such is in another language.
FOREIGN_PIECES = 3
# The weight of a token in a script that the encoder cannot read.
UNREAD = 0.05


@dataclass(frozen=True, eq=False)
class Probe:
    """Columns are the tokens, then the keywords.

    Attributes:
        tokens: None where pages have no vectors yet.
        weights: (columns,) summing to 1, which makes scores comparable between questions.
        words: (columns, words) the share of each column that belongs to each word.
        describing: (columns,) which stand for the question's description of a thing.
        foreign: whether the question is mostly in a language that the models do not know.
    """

    question: Question
    tokens: Tokens | None
    keywords: tuple[Sighting, ...]
    weights: NDArray[np.float32]
    words: NDArray[np.float32]
    describing: NDArray[np.bool_]
    foreign: bool

    @property
    def first_keyword(self) -> int:
        return len(self.weights) - len(self.keywords)


def make_probe(
    question: Question,
    encoded: QueryVectors | None,
    shelf: Shelf,
    volumes: Sequence[Volume],
    english_only: bool,
) -> Probe:
    """Without vectors every word is a keyword; with them, only what the encoder would blur."""
    spans = [] if encoded is None else encoded.spans.tolist()
    owners = [question.words_within(start, end)[:1] for start, end in spans]
    pieces = [owners.count([i]) for i in range(len(question.words))]
    keywords = _find_keywords(question, pieces, shelf, volumes)
    owners += [list(sighting.keyword.words) for sighting in keywords]
    weights = np.array([1.0] * len(spans) + list(keywords.values()), np.float32)
    words = np.zeros((len(owners), len(question.words)), np.float32)
    for column, owner in enumerate(owners):
        words[column, owner] = 1 / max(len(owner), 1)
    first, last = question.description()
    describing = words[:, question.words_within(first, last)].sum(axis=1) > 0
    if encoded is not None:
        places = _places(encoded)
        describing[: len(spans)] = (first <= places) & (places < last)
        for i, word in enumerate(question.words):
            if english_only and word.is_non_latin:
                # An English model finds any letter of another script like any other.
                weights[: len(spans)][(word.start <= places) & (places < word.end)] = UNREAD
                words[: len(spans), i] = 0
    strange = [
        not word.text.isascii() or (count >= FOREIGN_PIECES and not word.is_identifier)
        for word, count in zip(question.words, pieces, strict=True)
    ]
    return Probe(
        question=question,
        tokens=None if encoded is None else Tokens(encoded.vectors),
        keywords=tuple(keywords),
        weights=weights / max(weights.sum(), 1e-9),
        words=words,
        describing=describing,
        foreign=sum(strange) > len(strange) / 2,
    )


def _find_keywords(
    question: Question, pieces: list[int], shelf: Shelf, volumes: Sequence[Volume]
) -> dict[Sighting, float]:
    """The keywords and their weights. `pieces` counts each word's tokens."""
    wanted = {
        keyword: KEYWORD_TOKENS
        for i, word in enumerate(question.words)
        if word.is_identifier or not word.text.isascii() or not 0 < pieces[i] < SHATTERED
        for keyword in question.keywords[i]
    }
    wanted |= dict.fromkeys(question.quotations(), QUOTATION_TOKENS)
    found = {sight(shelf, keyword, volumes): tokens for keyword, tokens in wanted.items()}
    # People paste a few words that they remember, without quotation marks.
    verbatim = question.verbatim()
    if len(verbatim.spellings[0]) > 1 and verbatim not in wanted:
        sighting = sight(shelf, verbatim, volumes)
        found |= {sighting: QUOTATION_TOKENS} if sighting.pages else {}
    return {sighting: tokens * sighting.rarity for sighting, tokens in found.items()}


def _places(encoded: QueryVectors) -> NDArray[np.int32]:
    """Where each token starts. Markers and padding echo a real token, and take its place."""
    likeness = np.einsum("id,jd->ij", encoded.vectors, encoded.vectors)
    likeness[:, encoded.spans[:, 1] == 0] = -np.inf
    return encoded.spans[likeness.argmax(axis=1), 0]
