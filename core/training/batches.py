"""Which questions share a step, and which units are their negatives.

Every unit has the vectors that the index would give it, from the earlier of its windows. Were a
window's overlap taken from that same window, positives would always stand in its second half, and
the model would learn to favour that half in place of reading the context.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from core.training.examples import Document, Example
from core.training.loss import Role
from core.training.plan import Plan

# Questions on one stretch of a document stay together, and so share its encoded windows. This
# bounds their part of a batch, which must also hold other documents.
STRETCH_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Batch:
    """The questions of a step, and the windows to encode for them.

    Attributes:
        windows: each a document and a position in its `windows`.
        roles: (questions, units) for the units whose vectors those windows give, in order.
    """

    queries: list[str]
    windows: list[tuple[Document, int]]
    roles: NDArray[np.int8]


def schedule(examples: Sequence[Example], plan: Plan) -> list[list[Example]]:
    """The questions of every step of every epoch. The same plan gives the same steps."""
    chance = random.Random(plan.seed)
    stretches = defaultdict(list)
    for stretch in _stretches(examples, max(1, int(plan.batch * STRETCH_SHARE))):
        stretches[stretch[0].document].append(stretch)
    steps: list[list[Example]] = []
    for _ in range(plan.epochs):
        # Two stretches of a document are each other's in-document negatives, at no further cost.
        pairs = []
        for own in stretches.values():
            chance.shuffle(own)
            pairs += [list(chain(*own[first : first + 2])) for first in range(0, len(own), 2)]
        chance.shuffle(pairs)
        steps.append([])
        for pair in pairs:
            if steps[-1] and len(steps[-1]) + len(pair) > plan.batch:
                steps.append([])
            steps[-1] += pair
    return steps


def make_batch(examples: Sequence[Example], plan: Plan, step: int) -> Batch:
    chance = random.Random(f"{plan.seed} {step}")
    needed: dict[Document, set[int]] = defaultdict(set)
    in_chunk = []
    for example in examples:
        document = example.document
        companions = document.companions(example.unit)
        in_chunk.append(
            _wrong(example, companions) if plan.in_chunk and plan.context_weight else []
        )
        needed[document].update(document.places[unit][0] for unit in (example.unit, *in_chunk[-1]))
    count = plan.in_document if plan.context_weight else 0
    in_document = [_elsewhere(each, needed[each.document], count, chance) for each in examples]
    windows = [(document, number) for document, own in needed.items() for number in sorted(own)]
    units = [(document, unit) for document, number in windows for unit in document.kept(number)]
    column = {unit: position for position, unit in enumerate(units)}
    keys = np.array([document.key for document, _ in units])
    roles = np.zeros((len(examples), len(units)), np.int8)
    for row, example, near, far in zip(roles, examples, in_chunk, in_document, strict=True):
        row[keys != example.document.key] = Role.IN_BATCH
        row[[column[example.document, unit] for unit in near]] = Role.IN_CHUNK
        row[[column[example.document, unit] for unit in far]] = Role.IN_DOCUMENT
        row[column[example.document, example.unit]] = Role.POSITIVE
    return Batch([example.query for example in examples], windows, roles)


def _stretches(examples: Sequence[Example], longest: int) -> Iterator[list[Example]]:
    """Runs of questions whose positives lie in one window, or in windows that follow each other."""
    stretch: list[Example] = []
    for example in sorted(examples, key=lambda each: (each.document.key, each.unit)):
        if stretch and (
            len(stretch) == longest
            or example.document is not stretch[-1].document
            or example.window > stretch[-1].window + 1
        ):
            yield stretch
            stretch = []
        stretch.append(example)
    yield stretch


def _wrong(example: Example, units: Sequence[int]) -> list[int]:
    return [unit for unit in units if example.document.units[unit].page not in example.pages]


def _elsewhere(example: Example, encoded: set[int], count: int, chance: random.Random) -> list[int]:
    """In-document negatives. Those that the batch encodes anyway come first, the nearest leading.

    Windows drawn at random make up the number, and are added to `encoded`.
    """
    document = example.document
    companions = document.companions(example.unit)

    def wrong_in(window: int) -> list[int]:
        return _wrong(example, [unit for unit in document.kept(window) if unit not in companions])

    found = [unit for window in sorted(encoded) for unit in wrong_in(window)]
    if len(found) < count:
        for window in chance.sample(range(len(document.windows)), len(document.windows)):
            if window not in encoded and (more := wrong_in(window)):
                encoded.add(window)
                found += more
                if len(found) >= count:
                    break
    return sorted(found, key=lambda unit: abs(unit - example.unit))[:count]
