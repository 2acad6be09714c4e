"""An answer as Markdown, for a ticket or a colleague."""

import re

from core.answering.answer import Answer
from core.retrieval.results import Hit

# Whatever could open a tag, a link, an image, a formula, emphasis or a block. A colon before
# slashes and the dot of "www." keep a bare address from being turned into a link.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$@]|^[-+=]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")


def to_markdown(answer: Answer) -> str:
    """The question, the answer, its sources and the ranked pages."""
    blocks = [f"# {_literal(answer.result.query)}"]
    notices = filter(None, (answer.notice, *answer.result.notices))
    blocks += [f"> {_literal(notice)}" for notice in notices]
    for paragraph in answer.text.split("\n\n"):
        blocks.append("  \n".join(_literal(line) for line in paragraph.splitlines()))
    if answer.model:
        blocks.append(f"*Written by {_literal(answer.model)}.*")
    if answer.citations:
        sources = (
            f"- \\[{cited.number}\\] {_literal(cited.doc)}, "
            + _literal(page_name(cited.page, cited.label))
            + (f": “{_literal(cited.quote)}”" if cited.quote else "")
            for cited in answer.citations
        )
        blocks += ["## Sources", "\n".join(sources)]
    if answer.result.hits:
        pages = (f"{rank}. {_describe(hit)}" for rank, hit in enumerate(answer.result.hits, 1))
        blocks += ["## Pages", "\n".join(pages)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def page_name(page: int, label: str) -> str:
    """The page's position in the file, with its printed number where that differs."""
    return f"page {page}" if label in ("", str(page)) else f"page {page} (printed {label})"


def _describe(hit: Hit) -> str:
    place = ", ".join(filter(None, (page_name(hit.page, hit.label), " › ".join(hit.section))))
    lines = [f"**{_literal(hit.doc)}**, {_literal(place)}", _literal(hit.snippet)]
    lines += [
        _literal(f"From page {link.page}, {link.reason}: {', '.join(link.words)}")
        for link in hit.context
        if link.words
    ]
    return "  \n    ".join(filter(None, lines))


def _literal(text: str) -> str:
    """`text` on one line, escaped so that a Markdown reader shows it as it is."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(printable.split()))
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)
