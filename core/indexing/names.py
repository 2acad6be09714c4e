"""Display names: what people call documents and collections."""

import difflib
import unicodedata
from itertools import chain, count
from pathlib import PurePosixPath

from sqlmodel import Session, or_, select

from core.errors import CmdrError, NotFoundError
from core.settings import MAX_NAME_CHARS
from storage.models import Document


def storable(text: str) -> str:
    """Without the lone surrogates by which Python passes on bytes that were not UTF-8."""
    return text.encode(errors="replace").decode()


def normalise(name: str) -> str:
    """macOS hands out file names decomposed, and keyboards type them composed."""
    return unicodedata.normalize("NFC", storable(name)).strip()


def checked(name: str) -> str:
    name = normalise(name)
    if not 0 < len(name) <= MAX_NAME_CHARS or "\0" in name:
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
    """By display name, or by key, which outlasts a change of name."""
    name = normalise(doc)
    named = select(Document).where(or_(Document.name == name, Document.key == name))
    if document := session.exec(named).first():
        return document
    name = name[:MAX_NAME_CHARS]
    close = difflib.get_close_matches(name, session.exec(select(Document.name)).all(), n=1)
    way_out = f'did you mean "{close[0]}"?' if close else "`cmdr list` shows their names."
    raise NotFoundError(f'The library has no document named "{name}": {way_out}')
