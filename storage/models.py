"""The catalog's rows. `migrations` makes the tables; a test keeps the two in step."""

from typing import Any
from uuid import uuid4

from sqlmodel import JSON, BigInteger, Field, SQLModel, String

from storage.states import Stage, State

# A page's id is its document's id and then its number, so a document is one range of rows.
NUMBER_BITS = 20


def _unique_name() -> str:
    return uuid4().hex


class Document(SQLModel, table=True):
    """A file in the library.

    Attributes:
        key: the SHA-256 of the file as it was given.
        checksum: the SHA-256 of the library's copy, which may be decrypted or converted.
        text_version: grows whenever the stored pages change.
        wanted: when it was last asked for while unfinished. The latest goes first.
        replaces: the document whose place this one takes once it is ready.
    """

    id: int = Field(default=None, primary_key=True)
    key: str
    checksum: str
    name: str
    title: str
    pages: int
    size: int
    text_version: int = Field(sa_type=BigInteger)
    wanted: float = 0
    replaces: int | None = None
    collections: list[str] = Field(default_factory=list, sa_type=JSON)


class Outline(SQLModel, table=True):
    """A document's bookmarks, kept apart so that listing the library does not read them."""

    document_id: int = Field(primary_key=True)
    entries: list[Any] = Field(sa_type=JSON)


class StoredOrigin(SQLModel, table=True):
    """Where a document was added from, so that adding a folder again can skip it."""

    __tablename__ = "origin"

    place: str = Field(primary_key=True)
    document_id: int
    stamp: str


class StoredPage(SQLModel, table=True):
    """A packed page. `id` is also its row in the full-text index."""

    __tablename__ = "page"

    id: int = Field(primary_key=True, sa_type=BigInteger)
    document_id: int
    number: int
    needs_ocr: bool
    problem: str | None
    packed: bytes


def page_id(document_id: int, number: int) -> int:
    return document_id << NUMBER_BITS | number


class Generation(SQLModel, table=True):
    """One way of encoding the library. Searches use the live one; a reindex builds a second."""

    id: int = Field(default=None, primary_key=True)
    recipe: dict[str, Any] = Field(sa_type=JSON)
    live: bool


class Worker(SQLModel, table=True):
    """A process that runs jobs. Its leases last as long as it keeps `heartbeat` fresh."""

    id: str = Field(default_factory=_unique_name, primary_key=True)
    host: str
    pid: int
    heartbeat: float


class Job(SQLModel, table=True):
    """One stage of one document's indexing.

    An encoding job's `id` names its table of vectors, which marking the job done publishes.

    Attributes:
        after: the stage of the same document that must be done first, as reading always must.
        done, total: pages.
        pace: measured seconds a page.
        worker_id: who holds the lease.
    """

    id: str = Field(default_factory=_unique_name, primary_key=True)
    document_id: int
    stage: Stage = Field(sa_type=String)
    after: Stage | None = Field(default=None, sa_type=String)
    generation_id: int | None = None
    state: State = Field(default=State.PENDING, sa_type=String)
    done: int = 0
    total: int
    pace: float | None = None
    error: str | None = None
    worker_id: str | None = None
