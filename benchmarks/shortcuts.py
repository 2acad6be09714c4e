"""Rows on what the shortcuts to speed cost in ranking."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.bench import Bench, Figure, opened
from core.evaluation.metrics import ndcg
from core.evaluation.questions import Question, read_questions
from core.retrieval import survey
from core.retrieval.results import SearchOptions, SearchResult
from core.retrieval.searcher import Searcher


def rough(bench: Bench) -> list[Figure]:
    """What the rough pass costs whole searches of the given library, were it large enough."""
    questions, scores = read_questions(bench.question_file), []
    with opened(bench.library()) as library:
        pages = sum(volume.pages for volume in library.volumes())
        for threshold in (0, np.inf):
            with patch.object(survey, "EXHAUSTIVE_PAGES", threshold):
                scores.append(_ndcg(library.search, questions))
    what = f"nDCG@5 with the rough pass, {len(questions)} questions of {pages:,} different pages"
    met = scores[0] >= scores[1] - 1
    return [Figure(what, f"{scores[0]:.1f}", f"without it: {scores[1]:.1f}", "within 1", met)]


def excerpts(bench: Bench) -> list[Figure]:
    """What excerpts cost searches of the given library by keywords, as if it had no vectors."""
    questions = read_questions(bench.question_file)
    with opened(bench.library()) as library:
        searcher = Searcher(library.shelf)
        volumes = [replace(volume, index=None) for volume in library.volumes()]
        search = partial(searcher.search, volumes=volumes, encoder=None, options=SearchOptions())
        score = _ndcg(search, questions)
        for volume in volumes:
            searcher.prepare(volume)
        whole = _ndcg(search, questions)
    what = f"nDCG@5 by keywords alone, from excerpts, {len(questions)} questions"
    beside = f"from the whole structure: {whole:.1f}"
    return [Figure(what, f"{score:.1f}", beside, "within 1", score >= whole - 1)]


def _ndcg(search: Callable[[str], SearchResult], questions: Sequence[Question]) -> float:
    return 100 * statistics.mean(
        ndcg([hit.page * (hit.doc == each.doc) for hit in search(each.query).hits], each.pages, 5)
        for each in questions
    )
