"""Turns the similarities that made a page's score into patches to draw."""

import numpy as np
from numpy.typing import NDArray

from core.retrieval.matching import Matching
from core.retrieval.maxsim import best_matches
from core.retrieval.results import Patch

# Heat starts at this share of the question's best match in the document; below it lies noise.
COLD = 0.5
# The best match is taken to be at least this, so that a document that matches nothing stays cool.
LEAST_BEST = 0.5
# For the whole question, a word that most pages match still keeps this much of its heat.
COMMON = 0.5


def page_patches(matching: Matching, page: int) -> list[Patch]:
    """The page's warm patches, in reading order."""
    layers = [_token_heat(matching, page), _keyword_heat(matching, page)]
    boxes, heat = (np.concatenate(parts) for parts in zip(*layers, strict=True))
    warm = heat.max(axis=1, initial=0) > 0
    # A word's pieces, and a keyword on that word, share one box.
    _, first, group = np.unique(
        boxes[warm].astype(np.float16), axis=0, return_index=True, return_inverse=True
    )
    merged = np.zeros((len(first), heat.shape[1]))
    np.maximum.at(merged, group.ravel(), heat[warm])
    weights = (merged * _telling(matching)).max(axis=1, initial=0)
    boxes = boxes[warm][first].astype(float).round(4)
    return [
        Patch(
            tuple(boxes[i].tolist()),
            round(float(weights[i]), 3),
            tuple(merged[i].round(3).tolist()),
        )
        for i in np.argsort(first)
    ]


def _token_heat(matching: Matching, page: int) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Boxes (patches, 4) and heat (patches, words). A patch has its pooled vector's heat."""
    probe = matching.probe
    heat = np.zeros((0, probe.words.shape[1]))
    if not (probe.tokens and matching.scannable):
        return np.zeros((0, 4)), heat
    vectors, patches = matching.scannable.of_page(page)
    similarities = best_matches(probe.tokens, vectors, np.arange(len(vectors.codes) + 1))
    owners = probe.words[: probe.first_keyword] > 0
    best = matching.pages[:, : probe.first_keyword][:, owners.any(axis=1)].max(initial=LEAST_BEST)
    heat = np.zeros((len(similarities), owners.shape[1]))
    for word, tokens in enumerate(owners.T):
        heat[:, word] = similarities[:, tokens].max(axis=1, initial=0)
    return patches["box"], np.clip((heat / best - COLD) / (1 - COLD), 0, 1)[patches["member"]]


def _keyword_heat(
    matching: Matching, page: int
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    text = matching.texts[page]
    heat = np.zeros((len(text.page.boxes), matching.probe.words.shape[1]))
    for sighting in matching.probe.keywords:
        for start, end in text.find(sighting.keyword):
            heat[text.page.words_in(start, end), list(sighting.keyword.words)] = 1
    return text.page.boxes, heat


def _telling(matching: Matching) -> NDArray[np.floating]:
    """(words,) from `COMMON` to 1: how far each word's best page stands above its usual one."""
    spread = matching.pages.max(axis=0) - np.median(matching.pages, axis=0)
    by_word = (spread[:, None] * (matching.probe.words > 0)).max(axis=0, initial=0) + 1e-6
    return COMMON + (1 - COMMON) * by_word / by_word.max(initial=1e-6)
