"""Stored pages and their full-text index, which always change in the same transaction."""

import json
from collections.abc import Sequence

from sqlalchemy import bindparam, insert, text
from sqlalchemy.exc import DatabaseError
from sqlmodel import Session, col, select

from storage.models import StoredPage

# A page's id is its document's id and then its number, so a document is one range of rows.
_NUMBER_BITS = 20

_PUT_PAGE = insert(StoredPage).prefix_with("OR REPLACE")
_ID = col(StoredPage.id)
_GET_PAGES = select(StoredPage).where(_ID.in_(bindparam("ids"))).order_by(_ID)
_PUT_TERMS = text("INSERT OR REPLACE INTO page_terms (rowid, terms) VALUES (:id, :terms)")
_GET_TERMS = text("SELECT terms FROM page_terms WHERE rowid = :id")
_MATCH = text(f"""
    WITH scope AS MATERIALIZED (
        SELECT id, key FROM document WHERE key IN (SELECT value FROM json_each(:keys))
    )
    SELECT scope.key, page_terms.rowid & {(1 << _NUMBER_BITS) - 1}, -bm25(page_terms) AS score
    FROM page_terms CROSS JOIN scope ON scope.id = page_terms.rowid >> {_NUMBER_BITS}
    WHERE page_terms MATCH :query
        AND page_terms.rowid >= (SELECT min(id) << {_NUMBER_BITS} FROM scope)
        AND page_terms.rowid < (SELECT (max(id) + 1) << {_NUMBER_BITS} FROM scope)
    ORDER BY score DESC, page_terms.rowid
    LIMIT :limit
""")


def page_id(document_id: int, number: int) -> int:
    return document_id << _NUMBER_BITS | number


def put(session: Session, pages: Sequence[tuple[StoredPage, Sequence[str]]]) -> None:
    """Store pages with their terms, or store them anew."""
    if pages:
        connection = session.connection()
        connection.execute(_PUT_PAGE, [page.model_dump() for page, _ in pages])
        connection.execute(_PUT_TERMS, [{"id": p.id, "terms": " ".join(t)} for p, t in pages])


def get(session: Session, document_id: int, numbers: Sequence[int]) -> Sequence[StoredPage]:
    """Those of the pages that are stored, in order."""
    ids = [page_id(document_id, number) for number in numbers]
    return session.exec(_GET_PAGES, params={"ids": ids}).all()


def terms(session: Session, page: StoredPage) -> list[str] | None:
    """What the full-text index holds for a page."""
    held = session.connection().execute(_GET_TERMS, {"id": page.id}).scalar()
    return None if held is None else held.split()


def awaiting_ocr(session: Session, document_id: int) -> Sequence[int]:
    numbers = select(StoredPage.number).filter_by(document_id=document_id, needs_ocr=True)
    return session.exec(numbers.order_by(col(StoredPage.number))).all()


def match(
    session: Session, phrases: Sequence[Sequence[str]], keys: Sequence[str], limit: int
) -> list[tuple[str, int, float]]:
    """Document key, page number and BM25 score of the best pages that hold any phrase."""
    # Inside double quotes nothing is query syntax, but a NUL would end the query early.
    bare = (" ".join(phrase).replace('"', " ").replace("\0", " ") for phrase in phrases)
    query = " OR ".join(f'"{phrase}"' for phrase in bare if phrase.strip())
    if not query or not keys:
        return []
    asked = {"query": query, "keys": json.dumps(list(keys)), "limit": limit}
    return [tuple(row) for row in session.connection().execute(_MATCH, asked)]


def purge_terms(session: Session) -> None:
    """FTS5 only marks terms as deleted, until the segments that hold them are merged."""
    _command(session, "optimize")


def repair_terms(session: Session) -> bool:
    """Rebuild the full-text index if it disagrees with the terms that it was given."""
    try:
        _command(session, "integrity-check")
    except DatabaseError:
        _command(session, "rebuild")
        return True
    return False


def _command(session: Session, name: str) -> None:
    session.connection().exec_driver_sql("INSERT INTO page_terms (page_terms) VALUES (?)", (name,))
