"""The paper's ranking: floating-point MaxSim on the stored vectors, and nothing else."""

from dataclasses import replace

import numpy as np

from core.retrieval.matching import Matching
from core.retrieval.maxsim import best_matches, maxsim
from core.retrieval.ranking import Candidate, score_pages
from core.retrieval.survey import Survey, highest

# A page this far behind in the 8-bit scan cannot be ahead in floating point: a token's match is
# about 0.001 off.
ROUNDING = 0.005


def rank_plainly(survey: Survey, count: int) -> list[Candidate]:
    """The scan says which pages are worth reading from the store. Segments point to the spot."""
    overview, tokens = survey.overview, survey.probe.tokens
    if not (tokens and overview.vectors):
        return []
    scanned = best_matches(tokens, overview.vectors).mean(axis=1)
    rows = np.flatnonzero(scanned >= scanned[highest(scanned, count)].min() - ROUNDING)
    scored = []
    for place in np.unique(overview.owners[rows]).tolist():
        matching = Matching(survey, place)
        numbers = overview.numbers[rows[overview.owners[rows] == place]].tolist()
        for page in survey.shelf.vectors(matching.volume, numbers):
            score = maxsim(tokens.vectors, page.vectors) / len(tokens.vectors)
            scored.append((score, matching, page.page))
    return [
        replace(score_pages(matching, np.array([page]), context=False)[0], score=max(score, 0))
        for score, matching, page in sorted(scored, key=lambda item: -item[0])[:count]
    ]
