"""Runs every question through every method."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from core.encoders.recipe import Recipe
from core.evaluation.methods import Method, Scope
from core.evaluation.pooled_shelf import PooledShelf
from core.evaluation.report import MethodResult, Report, list_groups, score_rankings
from core.evaluation.workbench import Index, Workbench


def compare(
    workbench: Workbench,
    methods: Sequence[Method],
    base: Recipe,
    k: int = 5,
    all_docs: bool = False,
    announce: Callable[[Sequence[Method]], None] = lambda methods: None,
) -> Report:
    """Score `methods`, each of which varies `base` in its own way.

    Args:
        all_docs: search all the questions' documents, rather than each question's own as the
            paper does.
        announce: told which methods are about to run.
    """
    questions = workbench.questions
    plan: dict[Recipe, dict[int, list[Method]]] = defaultdict(lambda: defaultdict(list))
    for method in methods:
        recipe = method.recipe(base)
        stored = workbench.stored_recipe(recipe)
        plan[stored][recipe.pool // stored.pool].append(method)
    rankings: dict[Method, list[list[int]]] = {m: [[] for _ in questions] for m in methods}
    for stored, by_factor in plan.items():
        with workbench.open(stored) as index:
            for factor, sharing in by_factor.items():
                announce(sharing)
                for scope, numbers in _scopes(workbench, index, factor, all_docs):
                    for number in numbers:
                        own = index.names[questions[number].doc]
                        for method in sharing:
                            found = method.rank(scope, questions[number].query, k)
                            rankings[method][number] = [p if doc == own else 0 for doc, p in found]
    results = (
        MethodResult(method.name, method.description, score_rankings(questions, found, k), found)
        for method, found in rankings.items()
    )
    encoder = " + ".join(filter(None, (base.checkpoint, base.adapter)))
    return Report(k, encoder, list_groups(questions), tuple(results), tuple(questions))


def _scopes(
    workbench: Workbench, index: Index, factor: int, all_docs: bool
) -> Iterator[tuple[Scope, list[int]]]:
    """Each scope with the positions of its questions. Only one is in memory at a time."""
    every = tuple(sorted(set(index.names.values())))
    asked = defaultdict(list)
    for number, question in enumerate(workbench.questions):
        asked[every if all_docs else (index.names[question.doc],)].append(number)
    library = index.library
    for docs, numbers in asked.items():
        with TemporaryDirectory(dir=workbench.work) as caches:
            shelf = PooledShelf(library.shelf, factor, Path(caches))
            yield Scope(shelf, library.volumes(docs), library.encoder()), numbers
