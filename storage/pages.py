"""Stored pages, which always change in the same transaction as their keywords."""

from collections.abc import Sequence

from sqlalchemy import bindparam, text
from sqlmodel import Session, col, select

from storage.keywords import keyword_index
from storage.models import StoredPage, page_id

_PUT = text("""
    INSERT INTO page (id, document_id, number, needs_ocr, problem, packed)
    VALUES (:id, :document_id, :number, :needs_ocr, :problem, :packed)
    ON CONFLICT (id) DO UPDATE
    SET needs_ocr = excluded.needs_ocr, problem = excluded.problem, packed = excluded.packed
""")
_ID = col(StoredPage.id)
_GET = select(StoredPage).where(_ID.in_(bindparam("ids"))).order_by(_ID)


def put(session: Session, pages: Sequence[tuple[StoredPage, Sequence[str]]]) -> None:
    """Store pages with their terms, or store them anew."""
    if pages:
        session.connection().execute(_PUT, [page.model_dump() for page, _ in pages])
        keyword_index(session).put({page.id: terms for page, terms in pages})


def get(session: Session, document_id: int, numbers: Sequence[int]) -> Sequence[StoredPage]:
    """Those of the pages that are stored, in order."""
    ids = [page_id(document_id, number) for number in numbers]
    return session.exec(_GET, params={"ids": ids}).all()


def awaiting_ocr(session: Session, document_id: int) -> Sequence[int]:
    numbers = select(StoredPage.number).filter_by(document_id=document_id, needs_ocr=True)
    return session.exec(numbers.order_by(col(StoredPage.number))).all()
