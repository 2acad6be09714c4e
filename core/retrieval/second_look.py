"""A cross-encoder reads the best few candidates, each with its context, and moves their scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.retrieval.ranking import Candidate

DEPTH = 10
SAY = 0.0
VARIANT = 0
RERANKER = None


def second_look(candidates: Sequence[Candidate]) -> list[Candidate]:
    top = candidates[:DEPTH]
    if not SAY:
        return list(candidates)
    logits = RERANKER.score(top[0].matching.probe.question.text, [_reading(c) for c in top])
    logits = logits - logits.min()
    moved = [replace(c, score=c.score + SAY * float(l)) for c, l in zip(top, logits)]
    return sorted(moved, key=lambda c: -c.score) + list(candidates[DEPTH:])


def _reading(candidate: Candidate) -> str:
    matching, best = candidate.matching, candidate.segments[0]
    structure = matching.structure
    own = {i for i in (best - 1, best, best + 1) if i in candidate.segments}
    lenders = [
        loan.segment
        for loan in candidate.loans
        if loan.segment not in own and structure.segments["kind"][loan.segment] != 1
    ]
    if VARIANT == 0:
        lenders = []
    elif VARIANT == 1:
        lenders = lenders[:1]
    elif VARIANT == 2:
        lenders = lenders[:2]
        own = {best}
    elif VARIANT == 3:
        lenders = lenders[:1]
        own = set(candidate.segments[:3])
    parts = [
        *structure.section_path(best)[-2:],
        *(matching.text(i) for i in sorted(lenders) + sorted(own)),
    ]
    return " ".join(" ".join(parts).split())
