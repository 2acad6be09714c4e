"""From each method's rankings to figures by category."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.evaluation.metrics import METRICS, Estimate, estimate
from core.evaluation.questions import PAPER_CATEGORIES, Question

# The paper's overall figure, in which each of its categories counts the same.
CONTEXTUAL = "contextual"
EVERY_QUESTION = "all"


@dataclass(frozen=True)
class Group:
    """A category, or several together."""

    name: str
    questions: int


@dataclass(frozen=True)
class MethodResult:
    """How one method did.

    Attributes:
        scores: by metric, then by group, from 0 to 100.
        rankings: the pages found for each question; 0 for a page of another document.
    """

    name: str
    description: str
    scores: Mapping[str, Mapping[str, Estimate]]
    rankings: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Report:
    """Methods side by side. `dataclasses.asdict` of a report is its JSON."""

    k: int
    encoder: str
    groups: tuple[Group, ...]
    methods: tuple[MethodResult, ...]
    questions: tuple[Question, ...]


def list_groups(questions: Sequence[Question]) -> tuple[Group, ...]:
    return tuple(Group(name, sum(map(len, strata))) for name, strata in _strata(questions).items())


def score_rankings(
    questions: Sequence[Question], rankings: Sequence[Sequence[int]], k: int
) -> dict[str, dict[str, Estimate]]:
    """Every metric for every group."""
    groups = _strata(questions)
    scores = {}
    for name, metric in METRICS.items():
        each = [100 * metric(r, q.pages, k) for r, q in zip(rankings, questions, strict=True)]
        scores[name] = {
            group: estimate([[each[index] for index in stratum] for stratum in strata])
            for group, strata in groups.items()
        }
    return scores


def _strata(questions: Sequence[Question]) -> dict[str, list[list[int]]]:
    """Each group's questions by index, in the parts whose means are averaged."""
    members: dict[str, list[int]] = {}
    for index, question in enumerate(questions):
        taken = question.category in (CONTEXTUAL, EVERY_QUESTION)
        members.setdefault(f'"{question.category}"' if taken else question.category, []).append(
            index
        )
    groups = {name: [members[name]] for name in PAPER_CATEGORIES if name in members}
    if len(groups) == len(PAPER_CATEGORIES):
        groups[CONTEXTUAL] = [members[name] for name in PAPER_CATEGORIES]
    groups |= {name: [members[name]] for name in sorted(members) if name and name not in groups}
    return groups | {EVERY_QUESTION: [list(range(len(questions)))]}
