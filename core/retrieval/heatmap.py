"""Turns the similarities that made a page's score into patches to draw."""

import numpy as np
from numpy.typing import NDArray

from core.retrieval.matching import Matching
from core.retrieval.maxsim import Groups, best_matches
from core.retrieval.results import Patch

# Heat starts at this share of the word's best match in the document; below it lies noise.
COLD = 0.5
# The best match is taken to be at least this, so that a document that matches nothing stays cool.
LEAST_BEST = 0.5
# For the whole question, a word that most pages match still keeps this much of its heat.
COMMON = 0.5
# Pooling blurs words together: the word itself has at least this heat, and others pooled with it
# keep this share of theirs.
ITSELF, POOLED_WITH = 0.7, 0.3


def page_patches(matching: Matching, page: int) -> list[Patch]:
    """The page's warm patches, in reading order."""
    layers = [_token_heat(matching, page), _keyword_heat(matching, page)]
    boxes, heat = (np.concatenate(parts) for parts in zip(*layers, strict=True))
    warm = heat.max(axis=1, initial=0) > 0
    # A word's pieces, and a keyword on that word, share one box.
    _, first, group = np.unique(_places(boxes[warm]), return_index=True, return_inverse=True)
    merged = np.zeros((len(first), heat.shape[1]))
    np.maximum.at(merged, group, heat[warm])
    weights = (merged * _telling(matching)).max(axis=1, initial=0)
    order = np.argsort(first)
    columns = (boxes[warm][first].astype(float).round(4), weights.round(3), merged.round(3))
    return [
        Patch(tuple(box), weight, tuple(matches))
        for box, weight, matches in zip(
            *(column[order].tolist() for column in columns), strict=True
        )
    ]


def _places(boxes: NDArray[np.floating]) -> NDArray[np.uint64]:
    """Each box as one number, at the precision that patches are kept in."""
    return np.ascontiguousarray(boxes, np.float16).view(np.uint64).ravel()


def _token_heat(matching: Matching, page: int) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Boxes (patches, 4) and heat (patches, words). A patch has its pooled vector's heat."""
    probe = matching.probe
    if not (probe.tokens and matching.scannable):
        return np.zeros((0, 4)), np.zeros((0, probe.words.shape[1]))
    vectors, patches = matching.scannable.of_page(page)
    similarities = best_matches(probe.tokens, Groups.of(vectors, np.arange(len(vectors.codes) + 1)))
    text, members = matching.texts[page], patches["member"]
    places = _places(patches["box"])
    heat = np.zeros((len(patches), probe.words.shape[1]))
    for word, shares in enumerate(probe.words[: probe.first_keyword].T):
        tokens = np.flatnonzero(shares)
        best = matching.pages[:, tokens].max(initial=LEAST_BEST)
        found = similarities[:, tokens].max(axis=1, initial=0)[members]
        heat[:, word] = np.clip((found / best - COLD) / (1 - COLD), 0, 1)
        # Where a pooled vector holds the word itself, the match is that member's.
        rows = text.words_of(probe.question.keywords[word])
        itself = (places[:, None] == _places(text.page.boxes[rows])).any(axis=1)
        heat[np.isin(members, members[itself]) & ~itself, word] *= POOLED_WITH
        heat[itself, word] = np.maximum(heat[itself, word], ITSELF)
    return patches["box"], heat


def _keyword_heat(
    matching: Matching, page: int
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    text = matching.texts[page]
    heat = np.zeros((len(text.page.boxes), matching.probe.words.shape[1]))
    for sighting in matching.probe.keywords:
        heat[np.ix_(text.words_of([sighting.keyword]), sighting.keyword.words)] = 1
    return text.page.boxes, heat


def _telling(matching: Matching) -> NDArray[np.floating]:
    """(words,) from `COMMON` to 1: how far each word's best page stands above its usual one."""
    spread = matching.pages.max(axis=0) - np.median(matching.pages, axis=0)
    by_word = (spread[:, None] * (matching.probe.words > 0)).max(axis=0, initial=0) + 1e-6
    return COMMON + (1 - COMMON) * by_word / by_word.max(initial=1e-6)
