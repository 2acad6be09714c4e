"""A cross-encoder reads the best few candidates, each with its context, and moves their scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.encoders.reranker import load_reranker
from core.retrieval.ranking import Candidate
from core.retrieval.structure.segments import Kind

# Each candidate read costs about 10 ms on a laptop; deeper ones seldom come up.
DEPTH = 8
# Score gained for each logit. The reranker settles close calls: left to itself it prefers the page
# that repeats the question to the page that answers it.
SAY = 0.004
# Logits run from about here, for a passage on another subject, up to +11.
UNRELATED = -11.5
HEADINGS, LENDERS = 2, 2
# Bounds the time that a very long question takes.
QUESTION_CHARS = 400


def second_look(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The candidates in their new order. Scores only rise, so the unread ones stay below."""
    best = candidates[:DEPTH]
    probe = best[0].matching.probe
    if probe.foreign:
        return list(candidates)
    readings = [_reading(candidate) for candidate in best]
    logits = load_reranker().score(probe.question.text[:QUESTION_CHARS], readings)
    # A picture that a visual encoder found has no words to judge, and is not held back for that.
    pictures = [not candidate.matching.text(candidate.segments[0]) for candidate in best]
    logits = np.where(pictures, logits.mean(), logits).tolist()
    moved = [
        replace(candidate, score=candidate.score + SAY * max(logit - UNRELATED, 0))
        for candidate, logit in zip(best, logits, strict=True)
    ]
    return [*sorted(moved, key=lambda candidate: -candidate.score), *candidates[DEPTH:]]


def _reading(candidate: Candidate) -> str:
    """The best segment, after its headings and what it borrowed most from."""
    matching, best = candidate.matching, candidate.segments[0]
    kinds = matching.structure.segments["kind"]
    lenders = [loan.segment for loan in candidate.loans if kinds[loan.segment] != Kind.HEADING]
    texts = [matching.text(segment) for segment in (*sorted(lenders[:LENDERS]), best)]
    return " ".join(" ".join((*matching.structure.section_path(best)[-HEADINGS:], *texts)).split())
