"""Turns a scored page into a hit that says why: its passages, highlights and context chain."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from core.documents.page import Box
from core.retrieval.heatmap import page_patches
from core.retrieval.lending import Loan
from core.retrieval.matching import Matching
from core.retrieval.ranking import Candidate
from core.retrieval.results import ContextLink, Highlight, Hit, Passage

PASSAGES, HIGHLIGHTS = 3, 24
# A page has lent a word when it gave this share of what the word could score, and brought it
# up to this share; less is noise.
LENT, MATCHED = 0.08, 0.33
# A warm patch outside the best passage counts this much towards the highlights.
ELSEWHERE = 0.6


def explain(candidate: Candidate) -> Hit:
    matching, page = candidate.matching, candidate.page
    structure = matching.structure
    loans = defaultdict(list)
    for loan in candidate.loans:
        loans[int(structure.segments["page"][loan.segment])].append(loan)
    own = candidate.own + sum(loan.gains for loan in loans.pop(page, []))
    passages = [_passage(matching, segment) for segment in candidate.segments[:PASSAGES]]
    scannable = matching.scannable
    first, last = scannable.windows[page - 1].tolist() if scannable else (page, page)
    return Hit(
        doc=matching.volume.name,
        page=page,
        label=structure.page_labels[page - 1],
        score=round(min(candidate.score, 1), 4),
        snippet=" ".join(passages[0].text.split()),
        section=structure.section_path(candidate.segments[0]),
        passages=tuple(passage for passage in passages if passage.text),
        shares=_shares(matching, own),
        highlights=_highlights(matching, page, passages[0].box),
        context=_chain(matching, page, own, loans, range(first, last + 1)),
        window=(first, last),
    )


def _passage(matching: Matching, segment: int) -> Passage:
    record = matching.structure.segments[segment]
    box = tuple(record["box"].astype(float).round(4).tolist())
    return Passage(int(record["start"]), int(record["end"]), matching.text(segment), box)


def _shares(matching: Matching, columns: NDArray[np.floating]) -> tuple[float, ...]:
    return tuple((columns @ matching.probe.words).astype(float).round(4).tolist())


def _highlights(matching: Matching, page: int, passage: Box) -> tuple[Highlight, ...]:
    def inside(box: Box) -> bool:
        return all(passage[i] <= (box[i] + box[i + 2]) / 2 <= passage[i + 2] for i in (0, 1))

    highlights = [
        Highlight(patch.box, round(patch.weight * (1 if inside(patch.box) else ELSEWHERE), 3))
        for patch in page_patches(matching, page)
    ]
    return tuple(sorted(highlights, key=lambda highlight: -highlight.weight)[:HIGHLIGHTS])


def _chain(
    matching: Matching,
    page: int,
    own: NDArray[np.floating],
    loans: dict[int, list[Loan]],
    window: range,
) -> tuple[ContextLink, ...]:
    probe, labels = matching.probe, matching.structure.page_labels
    most = probe.weights @ probe.words
    held = own @ probe.words
    links = {}
    for lender, lent in loans.items():
        shares = _shares(matching, np.sum([loan.gains for loan in lent], axis=0))
        words = [
            word.text
            for word, share, had, full in zip(probe.question.words, shares, held, most, strict=True)
            if share > LENT * full and had + share > MATCHED * full
        ]
        if words:
            passage = _passage(matching, lent[0].segment)
            links[lender] = ContextLink(
                lender,
                labels[lender - 1],
                lent[0].reason,
                tuple(dict.fromkeys(words)),
                shares,
                passage,
            )
    links = dict(sorted(links.items(), key=lambda item: -sum(item[1].shares)))
    beside = {page - 1: "previous page", page + 1: "next page"}
    nothing = (0.0,) * len(probe.question.words)
    for other in [*beside, *window]:
        if other != page and other not in links and 1 <= other <= len(labels):
            reason = beside.get(other, "same encoding window")
            label = labels[other - 1] or matching.texts[other].page.label  # outside an excerpt
            links[other] = ContextLink(other, label, reason, (), nothing, None)
    return tuple(links.values())
