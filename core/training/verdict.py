"""Whether an adapter beats the current encoder on documents that it was not trained on."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from core.encoders.recipe import Recipe
from core.errors import CmdrError
from core.evaluation.comparing import compare
from core.evaluation.methods import choose_methods
from core.evaluation.metrics import Estimate, estimate, ndcg
from core.evaluation.questions import Question
from core.evaluation.workbench import Workbench

# The share of the questions held out, and the most that are worth indexing documents twice for.
HELD_SHARE, MOST_HELD = 0.1, 800
CUT_OFF = 5


@dataclass(frozen=True)
class Contest:
    """nDCG@5 by one method of `cmdr eval`. `gain` is the adapter's, paired by question."""

    method: str
    current: float
    adapter: float
    gain: Estimate

    @property
    def winner(self) -> str | None:
        """None where chance could explain the difference."""
        return "adapter" if self.gain.low > 0 else "current" if self.gain.high < 0 else None


def hold_out(questions: Sequence[Question], named: Collection[str], seed: int) -> set[str]:
    """The documents to keep from training: those named, or else about a tenth. Never all."""
    counts = Counter(question.doc for question in questions)
    if unknown := sorted(set(named) - set(counts)):
        raise CmdrError(f'No question is about "{unknown[0]}", so it cannot be held out.')
    if len(set(named)) == len(counts):
        raise CmdrError("Every document is held out; leave at least one to train on.")
    if named or len(counts) == 1:
        return set(named)
    room, held = min(HELD_SHARE * len(questions), MOST_HELD), set()
    for doc in random.Random(seed).sample(sorted(counts), len(counts)):
        if counts[doc] <= room:
            held.add(doc)
            room -= counts[doc]
    return held or {min(counts, key=counts.__getitem__)}


def hold_contests(workbench: Workbench, current: Recipe, adapted: Recipe) -> list[Contest]:
    """First as users search, and then without context scoring, which shows what was learnt."""
    methods = choose_methods(["context", "no-context"])
    reports = [compare(workbench, methods, recipe, CUT_OFF) for recipe in (current, adapted)]
    contests = []
    for before, after in zip(reports[0].methods, reports[1].methods, strict=True):
        old, new = (
            [
                100 * ndcg(found, question.pages, CUT_OFF)
                for found, question in zip(result.rankings, workbench.questions, strict=True)
            ]
            for result in (before, after)
        )
        gain = estimate([[b - a for a, b in zip(old, new, strict=True)]])
        contests.append(Contest(before.name, sum(old) / len(old), sum(new) / len(new), gain))
    return contests
