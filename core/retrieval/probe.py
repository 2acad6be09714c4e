"""A question as scoring sees it: a column for each query token and each keyword, with a weight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.encoders.vectors import QueryVectors
from core.retrieval.keywords import Sighting, sight
from core.retrieval.maxsim import Quantised, quantise
from core.retrieval.question import Question
from core.retrieval.shelf import Shelf, Volume

# A keyword counts as a token would that meets itself, or meets nothing like it.
PRESENT, ABSENT = 0.85, 0.2
# The weight of a rare keyword and of a quoted phrase, in tokens.
KEYWORD_TOKENS, QUOTATION_TOKENS = 2.0, 8.0
# A word that the tokenizer breaks into this many pieces is one that the encoder does not know.
SHATTERED = 4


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
    tokens: Quantised | None
    keywords: tuple[Sighting, ...]
    weights: NDArray[np.float32]
    words: NDArray[np.float32]
    describing: NDArray[np.bool_]
    foreign: bool

    @property
    def first_keyword(self) -> int:
        return len(self.weights) - len(self.keywords)


def make_probe(
    question: Question, encoded: QueryVectors | None, shelf: Shelf, volumes: Sequence[Volume]
) -> Probe:
    """Without vectors every word is a keyword; with them, only what the encoder would blur."""
    spans = [] if encoded is None else encoded.spans.tolist()
    owners = [question.words_within(start, end)[:1] for start, end in spans]
    unknown = [
        not word.text.isascii() or not 0 < owners.count([i]) < SHATTERED
        for i, word in enumerate(question.words)
    ]
    wanted = dict.fromkeys(question.quotations(), QUOTATION_TOKENS)
    for i, word in enumerate(question.words):
        if unknown[i] or word.is_identifier:
            wanted = dict.fromkeys(question.keywords(i), KEYWORD_TOKENS) | wanted
    sightings = tuple(sight(shelf, keyword, volumes) for keyword in wanted)
    # People paste a few words that they remember, without quotation marks.
    if (
        len(question.words) > 1
        and (verbatim := question.verbatim()) not in wanted
        and (found := sight(shelf, verbatim, volumes)).pages
    ):
        wanted[verbatim] = QUOTATION_TOKENS
        sightings += (found,)
    weights = np.array(
        [1.0] * len(spans) + [wanted[found.keyword] * found.rarity for found in sightings],
        np.float32,
    )
    words = np.zeros((len(weights), len(question.words)), np.float32)
    for column, owner in enumerate(owners + [list(found.keyword.words) for found in sightings]):
        words[column, owner] = 1 / max(len(owner), 1)
    description = question.description()
    describing = words[:, question.words_within(*description)].any(axis=1)
    if encoded is not None:
        places = _places(encoded)
        describing[: len(spans)] = (description[0] <= places) & (places < description[1])
    return Probe(
        question=question,
        tokens=None if encoded is None else quantise(encoded.vectors),
        keywords=sightings,
        weights=weights / max(weights.sum(), 1e-9),
        words=words,
        describing=describing,
        foreign=sum(not word.text.isascii() for word in question.words) > len(question.words) / 2,
    )


def _places(encoded: QueryVectors) -> NDArray[np.int32]:
    """Where each token starts. Markers and padding echo a real token, and take its place."""
    likeness = np.einsum("id,jd->ij", encoded.vectors, encoded.vectors)
    likeness[:, encoded.spans[:, 1] == 0] = -np.inf
    return encoded.spans[likeness.argmax(axis=1), 0]
