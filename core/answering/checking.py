"""Checks a model's citations against the pages that it was given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.answering.answer import Citation
from core.answering.prompt import Source
from core.answering.statements import Statement, cite, content_terms

# The S keeps a citation apart from the argv[1] of a manual.
_MARKS = re.compile(r"\s*[\[(【]\s*S\d+(?:\s*[,;]\s*S?\d+)*\s*[\])】]")
_UNFINISHED_MARK = re.compile(r"[\[(【][\sS\d,;]*$")
# Some servers pass a model's reasoning on as part of the reply.
_REASONING = re.compile(r"^\s*(?:<think>.*?(?:</think>|$)|<t?h?i?n?k?$)", re.DOTALL)


@dataclass(frozen=True)
class CheckedReply:
    """A reply with its citations numbered from 1, and sentences on what was wrong with them."""

    text: str
    citations: tuple[Citation, ...]
    faults: tuple[str, ...]


class CitationChecker:
    """Checks one reply again and again as it grows. Its text then only ever grows too."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = {source.id: source for source in sources}
        self._found: dict[tuple[str, str], tuple[tuple[Statement, ...], bool]] = {}

    def check(self, reply: str, done: bool) -> CheckedReply:
        reply = _REASONING.sub("", reply)
        if not done:
            reply = _UNFINISHED_MARK.sub("", reply)
        cited: dict[tuple[Source, tuple[Statement, ...]], int] = {}
        faults = []
        text, claim, position = "", "", 0
        for marks in _MARKS.finditer(reply):
            before, position = reply[position : marks.start()], marks.end()
            text += before
            claim = before if content_terms(before) else claim
            for digits in re.findall(r"\d+", marks[0]):
                source = self._sources.get(f"S{digits}")
                if source is None:
                    faults.append("A citation of a page that the model was not given was removed.")
                    continue
                best, supported = self._support(source, claim)
                number = cited.setdefault((source, best), len(cited) + 1)
                text += f" [{number}]"
                if not supported:
                    faults.append(f"The page cited as [{number}] has none of that claim's words.")
        if not cited:
            faults.append("The model cited no page, so check its answer against the pages found.")
        citations = tuple(
            cite(number, source.doc, source.page, best) for (source, best), number in cited.items()
        )
        text = (text + reply[position:]).strip()
        return CheckedReply(text, citations, tuple(dict.fromkeys(faults)))

    def _support(self, source: Source, claim: str) -> tuple[tuple[Statement, ...], bool]:
        """The statement sent that is most like the claim, and whether the page may bear it out."""
        if (source.id, claim) not in self._found:
            terms = content_terms(claim)
            shared = {each: len(terms & content_terms(each.text)) for each in source.statements}
            best = tuple(sorted(shared, key=lambda each: -shared[each])[:1])
            self._found[source.id, claim] = best, bool(source.image) or any(shared.values())
        return self._found[source.id, claim]
