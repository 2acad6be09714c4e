"""Rows on scoring. Questions are encoded beforehand, and no hit is reranked or explained."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import cast
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.bench import Bench, Figure, opened, race
from benchmarks.copies import copied_library, copies, peers_vectors
from benchmarks.environments import run_peer
from benchmarks.peers.shared import DEPTH, read_pages, timed, top
from core.encoders.encoder import Encoder
from core.evaluation.questions import Question
from core.retrieval import survey
from core.retrieval.maxsim import Groups, best_matches
from core.retrieval.quantising import quantise
from core.retrieval.question import read_question
from core.retrieval.ranking import rank
from core.retrieval.searcher import Searcher
from core.retrieval.tokens import Tokens

SCANNERS = {
    "maxsim-cpu": "run_maxsim_cpu",
    "numkong": "run_numkong",
    "colpali-engine": "run_colpali",
}
INDEXES = {"fast-plaid": "run_fast_plaid", "LanceDB": "run_lancedb"}
# ColBERT's usual number. The scan's time does not depend on the question, so a few will do.
QUERY_VECTORS, SCANS = 32, 12
# An index is run at its fastest setting that finds this share of exact MaxSim's best pages.
FAITHFUL = 0.9
# Agreement needs more questions than a time does.
MORE = 3

Page = tuple[str, int]
Ranker = Callable[[Question], list[Page]]


def scan(bench: Bench) -> list[Figure]:
    folder = peers_vectors(bench, bench.sizes.library)
    queries = [query[:QUERY_VECTORS] for query in _encoded(bench)[:SCANS]]
    borders, exact = np.load(folder / "borders.npy"), _exact(folder, queries)
    groups, numbers = (
        Groups.of(quantise(np.load(folder / "vectors.npy")), borders),
        range(len(borders)),
    )
    ours, found = timed(lambda q: top(best_matches(Tokens(q), groups).sum(1), numbers), queries)
    peers = {}
    with _saved(bench, queries) as file:
        for name, script in SCANNERS.items():
            runs = run_peer(script, bench.work, "scan", folder, file)
            setting = min(runs, key=lambda setting: runs[setting][0])
            seconds, pages = runs[setting]
            peers[name] = f"{name}, {setting}, {_overlap(pages, exact):.0%} exact", seconds
    what = (
        f"exhaustive MaxSim, {len(borders) - 1:,} pages of {np.diff(borders).mean():.0f} vectors "
        f"on average ({_overlap(found, exact):.0%} of the top {DEPTH} exact)"
    )
    targets = {min(peers, key=lambda name: peers[name][1]): 1.5, "maxsim-cpu": 4}
    return [race(what, ours, *peers[name], targets.get(name)) for name in peers]


def peers_indexes(bench: Bench) -> dict[str, Path]:
    vectors = peers_vectors(bench, bench.sizes.library)

    def index(script: str) -> Path:
        name = f"{script}-{bench.sizes.library}"
        return bench.made(name, lambda path: run_peer(script, bench.work, "build", vectors, path))

    return {name: index(script) for name, script in INDEXES.items()}


def context(bench: Bench) -> list[Figure]:
    """Recall is of the questions' right pages, in any edition."""
    size, questions, queries = bench.sizes.library, bench.questions(), _encoded(bench)
    with opened(bench.library()) as source:
        editions = list(copies(source, size))
    original = {copy.name: copy.original.name for copy in editions}
    pages = [(copy.name, page + 1) for copy in editions for page in range(copy.original.pages)]

    def recall(rankings: Sequence[Sequence[Page]]) -> float:
        return statistics.mean(
            len({page for doc, page in ranking if original.get(doc, doc) == q.doc} & {*q.pages})
            / len(q.pages)
            for q, ranking in zip(questions, rankings, strict=True)
        )

    with _ranker(copied_library(bench, size), questions) as ranker:
        ours, rankings = timed(ranker, questions)
    vectors, our_recall = peers_vectors(bench, size), recall(rankings)
    exact, figures = _exact(vectors, queries), []
    what = f"scoring with context, {len(pages):,} pages (recall@{DEPTH} {our_recall:.0%})"
    for name, index in peers_indexes(bench).items():
        with _saved(bench, queries) as file:
            runs = run_peer(INDEXES[name], bench.work, "search", vectors, file, index)
        shares = {setting: _overlap(found, exact) for setting, (_, found) in runs.items()}
        fair = min(runs, key=lambda s: (-min(shares[s], FAITHFUL), runs[s][0]))
        for setting in dict.fromkeys([fair, min(runs, key=lambda s: runs[s][0])]):
            theirs, found = runs[setting]
            their_recall = recall([[pages[number] for number in each] for each in found])
            peer = f"{name}, {setting}, {shares[setting]:.0%} exact, recall {their_recall:.0%}"
            figure = race(what, ours, peer, theirs, 2 if setting == fair else None)
            met = figure.met and our_recall >= their_recall
            figures.append(Figure(what, figure.ours, figure.beside, figure.target, met))
    return figures


def large(bench: Bench) -> list[Figure]:
    size, questions = bench.sizes.large_library, bench.questions(MORE * bench.sizes.questions)
    with _ranker(copied_library(bench, size), questions) as ranker:
        ours, rankings = timed(ranker, questions)
        resident = psutil.Process().memory_info().rss / 10**9
        with patch.object(survey, "EXHAUSTIVE_PAGES", np.inf):
            theirs, exhaustive = timed(ranker, questions)
    agreeing = _overlap([each[:5] for each in rankings], [each[:5] for each in exhaustive])
    what = f"scoring with context, {size:,} pages"
    return [
        race(what, ours, "cmdr's exhaustive scoring", theirs, 2),
        Figure(f"{what}: top 5 agreeing", f"{agreeing:.1%}", "", "≥ 95%", agreeing >= 0.95),
        Figure(f"{what}: resident", f"{resident:.1f} GB", "", "≤ 4 GB", resident <= 4),
    ]


class _Remembering:
    """An encoder that has seen the questions already."""

    def __init__(self, encoder: Encoder, questions: Sequence[Question]) -> None:
        self.reads_images, self.encode_query = encoder.reads_images, cache(encoder.encode_query)
        for question in questions:
            self.encode_query(read_question(question.query).text)


@contextmanager
def _ranker(folder: Path, questions: Sequence[Question]) -> Iterator[Ranker]:
    """From a question's text and vectors to its best pages, with keywords and both stages."""
    with opened(folder) as library:
        searcher, volumes = Searcher(library.shelf), library.volumes()
        encoder = cast(Encoder, _Remembering(library.encoder(), questions))

        def ranker(question: Question) -> list[Page]:
            surveys = searcher.survey(read_question(question.query), volumes, encoder)
            best = rank(surveys, DEPTH, context=True)[:DEPTH]
            return [(each.matching.volume.name, each.page) for each in best]

        yield ranker


def _encoded(bench: Bench) -> list[np.ndarray]:
    with opened(bench.library()) as library:
        return [library.encoder().encode_query(each.query).vectors for each in bench.questions()]


@contextmanager
def _saved(bench: Bench, queries: Sequence[np.ndarray]) -> Iterator[Path]:
    with bench.scratch() as scratch:
        np.savez(scratch / "queries.npz", *queries)
        yield scratch / "queries.npz"


def _exact(folder: Path, queries: Sequence[np.ndarray]) -> list[list[int]]:
    """The best pages by MaxSim in float32."""
    numbers, pages = read_pages(folder)
    tokens, starts = np.concatenate(queries), np.cumsum([0, *map(len, queries[:-1])])
    scores = [np.add.reduceat((page @ tokens.T).max(axis=0), starts) for page in pages]
    return [top(each, numbers) for each in np.transpose(scores)]


def _overlap(found: Sequence[Sequence[object]], expected: Sequence[Sequence[object]]) -> float:
    return statistics.mean(len({*a} & {*b}) / len(b) for a, b in zip(found, expected, strict=True))
