"""Where documents were added from, so that adding a folder again reads only what has changed."""

from dataclasses import dataclass

from sqlmodel import Session, col, select

from storage.models import Document, StoredOrigin


@dataclass(frozen=True)
class Origin:
    """The document that a place last gave, and what the caller noted of the file then."""

    key: str
    stamp: str


def origins(session: Session) -> dict[str, Origin]:
    rows = select(StoredOrigin.place, Document.key, StoredOrigin.stamp).join(
        Document, col(Document.id) == StoredOrigin.document_id
    )
    return {place: Origin(key, stamp) for place, key, stamp in session.exec(rows)}


def note(session: Session, document: Document, place: str, stamp: str) -> None:
    session.merge(StoredOrigin(place=place, document_id=document.id, stamp=stamp))
