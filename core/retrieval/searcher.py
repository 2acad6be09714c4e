"""Searching, from a question to explained hits."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from core.encoders.encoder import Encoder
from core.encoders.threads import right_of_way
from core.retrieval.cache import VolumeCache
from core.retrieval.excerpts import pick_excerpts
from core.retrieval.explaining import explain
from core.retrieval.heatmap import page_patches
from core.retrieval.judging import WEAK, is_weak, missing_words
from core.retrieval.matching import Matching
from core.retrieval.plain import rank_plainly
from core.retrieval.probe import make_probe
from core.retrieval.question import Question, read_question
from core.retrieval.ranking import rank
from core.retrieval.results import Heatmap, SearchOptions, SearchResult, listed
from core.retrieval.second_look import second_look
from core.retrieval.shelf import Shelf, Volume
from core.retrieval.structure.reading import Structure
from core.retrieval.survey import Survey

# Where every page matches, as in a short document, none is drawn as if it did not.
USUAL = 0.75


class Searcher:
    """Thread-safe. `encoder` is None only when no volume has vectors."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._cache = VolumeCache(shelf)
        # A search is followed by a heatmap for every page that the reader opens.
        self._encode = lru_cache(maxsize=64)(lambda encoder, text: encoder.encode_query(text))

    @right_of_way.taken()
    def search(
        self,
        query: str,
        volumes: Sequence[Volume],
        encoder: Encoder | None,
        options: SearchOptions,
    ) -> SearchResult:
        question = read_question(query)
        surveys = self.survey(question, volumes, encoder, options.k)
        if not surveys:
            best = []
        elif options.plain and surveys[0].probe.tokens:
            best = rank_plainly(surveys[0], options.k)
        else:
            best = second_look(rank(surveys, options.k, options.context))[: options.k]
        notices = []
        if waiting := [volume.name for volume in volumes if volume.index is None]:
            notices.append(f"Searched by keywords only, until indexed: {listed(waiting)}.")
        if best and (missing := missing_words(best[0].matching.probe)):
            notices.append(f"On no page that was searched: {listed(missing)}.")
        return SearchResult(
            query=query,
            words=tuple(word.text for word in question.words),
            hits=tuple(explain(candidate) for candidate in best),
            weak=not best or is_weak(best[0]),
            notices=tuple(notices),
        )

    @right_of_way.taken()
    def heatmap(self, query: str, volume: Volume, page: int, encoder: Encoder | None) -> Heatmap:
        question = read_question(query)
        surveys = self.survey(question, [volume], encoder)
        patches = [patch for survey in surveys for patch in page_patches(Matching(survey, 0), page)]
        return Heatmap(
            volume.name, page, tuple(word.text for word in question.words), tuple(patches)
        )

    def relevance(self, query: str, volume: Volume, encoder: Encoder | None) -> list[float]:
        """For each page, from 0 for the document's usual page to 1 for its best, unless weak."""
        for survey in self.survey(read_question(query), [volume], encoder):
            scores = survey.scores(context=True).astype(float)
            best = max(scores.max(), WEAK)
            usual = min(np.median(scores), USUAL * best)
            return np.clip((scores - usual) / (best - usual), 0, 1).round(3).tolist()
        return [0.0] * volume.pages

    def prepare(self, volume: Volume) -> None:
        """Load a volume now, so that no search waits for it."""
        self._cache.get(volume)

    def hold(self, volume: Volume, structure: Structure) -> None:
        """Search a volume without vectors through its whole structure from now on."""
        self._cache.hold(volume, structure)

    def forget(self, key: str) -> None:
        self._cache.forget(key)

    def survey(
        self, question: Question, volumes: Sequence[Volume], encoder: Encoder | None, hits: int = 0
    ) -> list[Survey]:
        """One for the volumes with vectors, and one for the others that hold a keyword."""
        shelf, surveys = self._shelf, []
        if encoder and (indexed := [volume for volume in volumes if volume.index]):
            encoded = self._encode(encoder, question.text)
            probe = make_probe(question, encoded, shelf, volumes, not encoder.reads_images)
            surveys.append(Survey(shelf, self._cache.overview(indexed), probe))
        if waiting := [volume for volume in volumes if not volume.index]:
            probe = make_probe(question, None, shelf, volumes, english_only=False)
            keys = {key for sighting in probe.keywords for key in sighting.pages}
            if sighted := [volume for volume in waiting if volume.key in keys]:
                whole = list(filter(self._cache.holds, sighted))
                excerpts = pick_excerpts(probe, [v for v in sighted if v not in whole], hits)
                surveys.append(Survey(shelf, self._cache.overview(whole, excerpts), probe))
        return surveys
