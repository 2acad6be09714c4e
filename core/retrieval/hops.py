"""Multi-hop: where a question describes a thing by a fact, find its name there and follow it.

"What is the default port of the programmer that accepts X?" finds X beside the name "linuxspi".
Text that uses that name may then borrow the description, and only the description, so it wins
where it holds what is asked.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.retrieval.matching import Matching
from core.retrieval.structure.segments import Kind
from core.retrieval.structure.ties import Bundle, Ties, gather
from core.retrieval.terms import phrase

# The fact is looked for on this many pages, and taken from at most this many segments, each
# nearly as good as the best.
FACT_PAGES, FACTS, NEARLY = 4, 2, 0.9
# The rest of the question says what kind of thing is described, so it counts a little.
REST = 0.2
# The name may stand this many segments before the fact, or in its heading, and is then less sure.
BEFORE, NEARBY = 2, 0.85
# Each further page that uses a name makes it a little less likely to lead to the same thing.
FADE = 0.03
# Text tied this strongly to a mention goes on about it.
FOLLOWS = 0.9


@dataclass(frozen=True, eq=False)
class Hop:
    """The fact stands in segment `fact`, beside a `name` that the `mentions` use too."""

    fact: int
    name: str
    mentions: NDArray[np.int32]
    weight: float

    def bundles(self, rows: NDArray[np.integer], ties: Ties) -> Iterator[Bundle]:
        """Ties to the fact from some segments, by their position in `rows` and in `ties`."""
        reason = f"describes {self.name}"
        yield Bundle(np.flatnonzero(np.isin(rows, self.mentions)), self.fact, self.weight, reason)
        via = np.isin(ties.lenders, self.mentions) & (ties.weights >= FOLLOWS)
        yield Bundle(ties.borrowers()[via], self.fact, self.weight * ties.weights[via], reason)


def find_hops(matching: Matching) -> Iterator[Hop]:
    names, known = matching.structure.names, set(phrase(matching.probe.question.text))
    for fact in _facts(matching):
        nearness = {
            name: weight
            for segment, weight in _around(matching, fact).items()
            for name in names.names[names.segments == segment].tolist()
        }
        for name, weight in nearness.items():
            if not known.issuperset(phrase(names.texts[name])):
                weight *= 1 - FADE * (int(names.pages[name]) - 2)
                yield Hop(fact, names.texts[name], names.segments[names.names == name], weight)


def _facts(matching: Matching) -> list[int]:
    """The segments that best match the description."""
    probe, structure = matching.probe, matching.structure
    if not probe.describing.any():
        return []
    weights = probe.weights * (probe.describing + REST)
    scores = (matching.pages @ weights) * ~structure.signposts
    rows, _ = gather(structure.page_borders, np.sort(np.argsort(-scores)[:FACT_PAGES]))
    rows = rows[structure.segments["kind"][rows] <= Kind.FOOTNOTE]
    scores = matching.segments(rows) @ weights
    return [int(rows[i]) for i in np.argsort(-scores)[:FACTS] if scores[i] >= NEARLY * scores.max()]


def _around(matching: Matching, fact: int) -> dict[int, float]:
    """Where the described thing's name may stand, the surest place last."""
    segments = matching.structure.segments
    section = np.flatnonzero(segments["section"][:fact] == segments["section"][fact])
    heading = section[segments["kind"][section] == Kind.HEADING]
    return dict.fromkeys([*heading.tolist(), *section[-BEFORE:].tolist()], NEARBY) | {fact: 1.0}
