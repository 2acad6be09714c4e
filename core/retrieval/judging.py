"""Tells the reader when the hits are not to be trusted, and why."""

from core.retrieval.probe import Probe
from core.retrieval.ranking import Candidate

# Parts the best hits of questions that a document answers from those of questions on another.
WEAK = 0.47


def is_weak(best: Candidate) -> bool:
    """A low score, unless the page has every word: questions of a word or two score low."""
    probe, text = best.matching.probe, best.matching.texts[best.page]
    words = range(len(probe.question.words))
    if words and all(text.words_of(probe.question.keywords[word]) for word in words):
        return False
    return best.score < WEAK or 2 * len(missing_words(probe)) >= max(len(words), 1)


def missing_words(probe: Probe) -> list[str]:
    """The question's identifiers that no searched page holds."""
    absent = {word for found in probe.keywords if not found.pages for word in found.keyword.words}
    present = {word for found in probe.keywords if found.pages for word in found.keyword.words}
    words = (probe.question.words[word] for word in sorted(absent - present))
    return [word.text for word in words if word.is_identifier]
