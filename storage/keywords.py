"""The full-text index of the pages, in either database. Terms arrive normalised."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, text
from sqlalchemy.exc import DatabaseError
from sqlmodel import Session

from storage.models import NUMBER_BITS
from storage.plain_sql import is_shared

Terms = Sequence[str]
# A document's key, a page's number and its BM25 score.
Match = tuple[str, int, float]

_NUMBER_MASK = (1 << NUMBER_BITS) - 1
# PostgreSQL reads each page that it ranks, so of a commoner phrase it ranks only this many.
_MOST_RANKED = 20_000
# BM25's constants, as FTS5 has them.
_K1, _B = 1.2, 0.75


def keyword_index(session: Session) -> "Fts5Index | GinIndex":
    connection = session.connection()
    return GinIndex(connection) if is_shared(connection) else Fts5Index(connection)


@dataclass(frozen=True)
class Fts5Index:
    """SQLite's. Pages are given by their ids."""

    connection: Connection

    _PUT = text("INSERT OR REPLACE INTO page_terms (rowid, terms) VALUES (:id, :terms)")
    _GET = text("SELECT terms FROM page_terms WHERE rowid = :id")
    _MATCH = text(f"""
        WITH scope AS MATERIALIZED (
            SELECT id, key FROM document WHERE key IN (SELECT value FROM json_each(:keys))
        )
        SELECT scope.key, page_terms.rowid & {_NUMBER_MASK}, -bm25(page_terms) AS score
        FROM page_terms CROSS JOIN scope ON scope.id = page_terms.rowid >> {NUMBER_BITS}
        WHERE page_terms MATCH :query
            AND page_terms.rowid >= (SELECT min(id) << {NUMBER_BITS} FROM scope)
            AND page_terms.rowid < (SELECT (max(id) + 1) << {NUMBER_BITS} FROM scope)
        ORDER BY score DESC, page_terms.rowid
        LIMIT :limit
    """)

    def put(self, pages: Mapping[int, Terms]) -> None:
        rows = [{"id": page, "terms": " ".join(terms)} for page, terms in pages.items()]
        self.connection.execute(self._PUT, rows)

    def get(self, page: int) -> list[str] | None:
        held = self.connection.scalar(self._GET, {"id": page})
        return None if held is None else held.split()

    def match(self, phrases: Sequence[Terms], keys: Sequence[str], limit: int) -> list[Match]:
        """The best pages of these documents that hold any phrase."""
        query = " OR ".join(f'"{" ".join(phrase)}"' for phrase in _plain(phrases))
        if not query or not keys:
            return []
        asked = {"query": query, "keys": json.dumps(list(keys)), "limit": limit}
        return [tuple(row) for row in self.connection.execute(self._MATCH, asked)]

    def purge(self) -> None:
        """FTS5 only marks terms as deleted, until the segments that hold them are merged."""
        self._command("optimize")

    def repair(self) -> bool:
        """Rebuild the index if it disagrees with the terms that it was given."""
        try:
            self._command("integrity-check")
        except DatabaseError:
            self._command("rebuild")
            return True
        return False

    def _command(self, name: str) -> None:
        self.connection.exec_driver_sql("INSERT INTO page_terms (page_terms) VALUES (?)", (name,))


@dataclass(frozen=True)
class GinIndex:
    """PostgreSQL's: an index of the terms' hashes finds pages, and their text settles the phrase.

    A tsvector would lose phrases: it keeps 256 places of a term, among a page's first 16,383.
    """

    connection: Connection

    _PUT = text(f"""
        INSERT INTO page_terms (id, document_id, hashes, terms)
        VALUES (:id, CAST(:id AS BIGINT) >> {NUMBER_BITS}, CAST(:hashes AS INTEGER[]), :terms)
        ON CONFLICT (id) DO UPDATE SET hashes = excluded.hashes, terms = excluded.terms
    """)
    _GET = text("SELECT terms FROM page_terms WHERE id = :id")
    _HOLDING = f"""(
        SELECT id, document_id, octet_length(terms) AS size, count(*) OVER () AS holders,
            (octet_length(terms) - octet_length(replace(terms, :terms{{n}}, '')))
                / octet_length(:terms{{n}}) AS times
        FROM (
            SELECT id, document_id, terms FROM page_terms
            WHERE hashes @> CAST(:hashes{{n}} AS INTEGER[]) AND strpos(terms, :terms{{n}}) > 0
                AND document_id = ANY(CAST(:ids AS INTEGER[]))
            LIMIT {_MOST_RANKED}
        ) AS holding
    )"""
    _SCOPE = text(
        "SELECT id, key, pages FROM document WHERE key = ANY(string_to_array(:keys, ' '))"
    )
    _RANK = f"""
        WITH found AS ({{found}})
        SELECT document_id, id & {_NUMBER_MASK}, sum(
            greatest(1e-6, ln(CAST((:pages - holders + 0.5) / (holders + 0.5) AS FLOAT)))
            * times * {_K1 + 1}
            / (times + {_K1} * ({1 - _B} + {_B} * size / (SELECT avg(size) FROM found)))
        ) AS score
        FROM found GROUP BY id, document_id ORDER BY score DESC, id LIMIT :limit
    """

    def put(self, pages: Mapping[int, Terms]) -> None:
        rows = [
            {"id": page, "hashes": _hashes(terms), "terms": _spaced(terms)}
            for page, terms in pages.items()
        ]
        self.connection.execute(self._PUT, rows)

    def get(self, page: int) -> list[str] | None:
        held = self.connection.scalar(self._GET, {"id": page})
        return None if held is None else held.split()

    def match(self, phrases: Sequence[Terms], keys: Sequence[str], limit: int) -> list[Match]:
        """As in SQLite, but BM25 counts these documents' pages, and sizes those that match."""
        phrases = _plain(phrases)
        scope = self.connection.execute(self._SCOPE, {"keys": " ".join(keys)}).all()
        if not phrases or not scope:
            return []
        key_of = {document.id: document.key for document in scope}
        asked = {"ids": _array(key_of), "pages": sum(row.pages for row in scope), "limit": limit}
        for n, phrase in enumerate(phrases):
            asked |= {f"hashes{n}": _hashes(phrase), f"terms{n}": _spaced(phrase)}
        found = " UNION ALL ".join(self._HOLDING.format(n=n) for n in range(len(phrases)))
        rows = self.connection.execute(text(self._RANK.format(found=found)), asked)
        return [(key_of[document_id], number, score) for document_id, number, score in rows]

    def purge(self) -> None:
        """The index holds no words, and the server's autovacuum drops their hashes."""

    def repair(self) -> bool:
        """The server keeps its indexes in step itself."""
        return False


def _plain(phrases: Sequence[Terms]) -> list[Terms]:
    """Without the quotes that would end an FTS5 phrase, or the NULs that neither database takes."""
    bare = (" ".join(phrase).replace('"', " ").replace("\0", " ").split() for phrase in phrases)
    return [phrase for phrase in bare if phrase]


def _hashes(terms: Terms) -> str:
    return _array({zlib.crc32(term.encode()) >> 1 for term in terms})


def _array(numbers: Iterable[int]) -> str:
    """The driver takes ten times as long to write a list."""
    return "{" + ",".join(map(str, numbers)) + "}"


def _spaced(terms: Terms) -> str:
    """A space on either side of each, so that a phrase is a substring, also when repeated."""
    return "".join(f" {term} " for term in terms)
