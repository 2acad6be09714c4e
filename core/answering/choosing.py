"""Finds the statements that answer, on a page that the search has found."""

import math
from collections import Counter

from core.answering.statements import Statement, content_terms, split_statements
from core.answering.surroundings import Surroundings
from core.documents.page import Page
from core.retrieval.results import ContextLink, Hit

# Standing one place lower among the search's passages costs this share of the best word match.
PASSAGE_STEP = 0.2
# A statement that, with its lead and heading, has this share of the question's words stands alone.
CONVINCING = 0.75
# Places quoted from on one page. More would read as scraps.
ANCHORS = 3
# Another place is quoted only if it scores within this much of the best.
MARGIN = 1.0
# A lender's statement is quoted for this many of the question's words; one may be chance.
LEAST_LENT = 2
# A page's first statement goes on from the page before, so it gains this much of the words that
# were lent from there, unless more than this many statements stand between.
CARRIED, CARRIED_PAST = 1.5, 2
NAMING = ("defines", "describes")


def choose(around: Surroundings, hit: Hit, query: str, room: int) -> list[Statement]:
    """The best statement, whole and with its lead; then, within `room` characters, the next best.

    What room is left goes to reading on, since an answer tends to follow the words that match the
    question, as a remedy follows its symptom.
    """
    statements, terms = around.statements, content_terms(query)
    if not (scores := _score(around, hit, terms | _names(hit))):
        return []
    ranked = sorted(scores, key=lambda index: -scores[index])
    chosen: set[int] = set()

    def take(index: int) -> bool:
        wanted = chosen.union(around.completed(index))
        if fits := not chosen or sum(len(statements[i].text) for i in wanted) <= room:
            chosen.update(wanted)
        return fits

    anchors = [ranked[0]]
    take(ranked[0])
    lead = around.lead(min(chosen))
    framing = {lead} if lead is not None else set()
    said = " ".join([*hit.section[-1:], *(statements[i].text for i in chosen | framing)])
    if len(terms & content_terms(said)) < CONVINCING * len(terms):
        for index in ranked:
            if len(anchors) == ANCHORS or scores[index] < scores[ranked[0]] - MARGIN:
                break
            if index not in chosen and around.same_section(index, ranked[0]) and take(index):
                anchors.append(index)
    for index in anchors:
        while around.goes_on(index) and (index + 1 in chosen or take(index + 1)):
            index += 1
    quoted = [statements[index] for index in sorted(chosen | framing)]
    # The answer names the section anyway.
    titles = [content_terms(title) for title in hit.section]
    body = [each for each in quoted if content_terms(each.text) not in titles]
    return body if any(each.page.number == hit.page for each in body) else quoted


def choose_lent(page: Page, link: ContextLink, said: str) -> Statement | None:
    """The lender's statement that has most of the lent words which `said` lacks."""
    lacking = content_terms(" ".join(link.words)) - content_terms(said)
    gains = {
        statement: len(lacking & content_terms(statement.text))
        for statement in split_statements(page)
        if link.passage and statement.distance(link.passage) < 0 and statement.is_finished
    }
    best = max(gains, key=gains.__getitem__, default=None)
    return best if best and gains[best] >= LEAST_LENT else None


def _score(around: Surroundings, hit: Hit, terms: set[str]) -> dict[int, float]:
    """For the hit's own statements. The search matches meaning, but only passage by passage.

    Within a passage, the question's words decide: the fewer statements hold one, the more it tells.
    """
    statements = around.statements
    shared = {i: content_terms(statements[i].text) & terms for i in around.on_page(hit.page)}
    holders = Counter(term for own in shared.values() for term in own)
    matches = {
        index: math.fsum(math.log1p(len(shared) / holders[term]) for term in own)
        for index, own in shared.items()
    }
    most = max(matches.values(), default=0) or 1

    def place(statement: Statement) -> int:
        within = (n for n, passage in enumerate(hit.passages) if statement.distance(passage) < 0)
        return next(within, len(hit.passages))

    scores = {i: match / most - PASSAGE_STEP * place(statements[i]) for i, match in matches.items()}
    if scores:
        scores[min(scores)] += CARRIED * _carried_over(around, hit, min(scores), terms)
    return scores


def _carried_over(around: Surroundings, hit: Hit, first: int, terms: set[str]) -> float:
    """The share of the question that was lent by the last few statements before the page."""
    for link in hit.context:
        if link.page == hit.page - 1 and link.passage and around.same_section(first - 1, first):
            starts = [around.statements[i].start for i in around.on_page(link.page)]
            if sum(start >= link.passage.end for start in starts) <= CARRIED_PAST:
                return len(content_terms(" ".join(link.words)) & terms) / max(len(terms), 1)
    return 0


def _names(hit: Hit) -> set[str]:
    """What the document calls a thing that the question spells out or describes."""
    reasons = (link.reason.partition(" ") for link in hit.context)
    return content_terms(" ".join(name for verb, _, name in reasons if verb in NAMING))
