"""Display names: what people call documents and collections."""

import difflib
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import PurePosixPath

from sqlmodel import Session, col, or_, select

from core.errors import CmdrError, NotFoundError
from core.settings import MAX_NAME_CHARS
from storage.models import Document

# Well within what either database allows one statement in parameters.
_BATCH_NAMES = 10_000


def storable(text: str) -> str:
    """Without NULs, or the lone surrogates by which Python passes on bytes that were not UTF-8."""
    return text.encode(errors="replace").decode().replace("\0", "?")


def normalise(name: str) -> str:
    """macOS hands out file names decomposed, and keyboards type them composed."""
    return unicodedata.normalize("NFC", storable(name)).strip()


def checked(name: str) -> str:
    if "\0" in name or not 0 < len(name := normalise(name)) <= MAX_NAME_CHARS:
        raise CmdrError(f"A name must be text of 1 to {MAX_NAME_CHARS} characters.")
    return name


def holder(session: Session, name: str) -> Document | None:
    return session.exec(select(Document).where(Document.name == name)).first()


def unused(session: Session, name: str) -> str:
    """`name` itself if it is free, else "manual (2).pdf" and so on."""
    suffix = PurePosixPath(name).suffix
    numbered = (f"{name.removesuffix(suffix)} ({number}){suffix}" for number in count(2))
    return next(each for each in chain([name], numbered) if not holder(session, each))


def find(session: Session, doc: str) -> Document:
    return find_all(session, [doc])[0]


def find_all(session: Session, docs: Sequence[str]) -> list[Document]:
    """By display name, or by key, which outlasts a change of name."""
    wanted = list(dict.fromkeys(map(normalise, docs)))
    documents: list[Document] = []
    for some in batches(wanted):
        either = or_(col(Document.name).in_(some), col(Document.key).in_(some))
        documents += session.exec(select(Document).where(either))
    found = {each.key: each for each in documents} | {each.name: each for each in documents}
    for name in wanted:
        if name not in found:
            raise _unknown(session, name[:MAX_NAME_CHARS])
    return [found[name] for name in wanted]


def batches(names: Sequence[str]) -> Iterator[Sequence[str]]:
    return (names[start : start + _BATCH_NAMES] for start in range(0, len(names), _BATCH_NAMES))


def _unknown(session: Session, name: str) -> NotFoundError:
    close = difflib.get_close_matches(name, session.exec(select(Document.name)).all(), n=1)
    way_out = f'did you mean "{close[0]}"?' if close else "`cmdr list` shows their names."
    return NotFoundError(f'The library has no document named "{name}": {way_out}')
