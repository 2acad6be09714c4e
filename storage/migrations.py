"""The catalog's format, as numbered steps. A released step is never edited: add one."""

from sqlalchemy import Connection

from storage.errors import StorageError

_FIRST_TABLES = (
    """CREATE TABLE document (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL UNIQUE,
        checksum TEXT NOT NULL,
        name TEXT NOT NULL UNIQUE,
        title TEXT NOT NULL,
        pages INTEGER NOT NULL,
        size INTEGER NOT NULL,
        text_version INTEGER NOT NULL,
        wanted REAL NOT NULL,
        replaces INTEGER REFERENCES document ON DELETE SET NULL,
        collections TEXT NOT NULL
    )""",
    """CREATE TABLE outline (
        document_id INTEGER PRIMARY KEY REFERENCES document ON DELETE CASCADE,
        entries TEXT NOT NULL
    )""",
    """CREATE TABLE page (
        id INTEGER PRIMARY KEY,
        document_id INTEGER NOT NULL REFERENCES document ON DELETE CASCADE,
        number INTEGER NOT NULL,
        needs_ocr BOOLEAN NOT NULL,
        problem TEXT,
        packed BLOB NOT NULL
    )""",
    "CREATE INDEX page_by_document ON page (document_id, number)",
    "CREATE INDEX page_with_problem ON page (document_id, number) WHERE problem IS NOT NULL",
    # The terms arrive normalised, and this tokenizer leaves everything outside ASCII alone.
    "CREATE VIRTUAL TABLE page_terms USING fts5(terms, tokenize = 'ascii')",
    """CREATE TRIGGER page_deleted AFTER DELETE ON page
        BEGIN DELETE FROM page_terms WHERE rowid = old.id; END""",
    """CREATE TABLE generation (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        recipe TEXT NOT NULL,
        live BOOLEAN NOT NULL UNIQUE
    )""",
    """CREATE TABLE worker (
        id TEXT PRIMARY KEY,
        host TEXT NOT NULL,
        pid INTEGER NOT NULL,
        heartbeat REAL NOT NULL
    )""",
    """CREATE TABLE job (
        id TEXT PRIMARY KEY,
        document_id INTEGER NOT NULL REFERENCES document ON DELETE CASCADE,
        stage TEXT NOT NULL,
        after TEXT,
        generation_id INTEGER REFERENCES generation ON DELETE CASCADE,
        state TEXT NOT NULL,
        done INTEGER NOT NULL,
        total INTEGER NOT NULL,
        pace REAL,
        error TEXT,
        worker_id TEXT REFERENCES worker ON DELETE SET NULL
    )""",
    "CREATE INDEX job_by_document ON job (document_id, stage, state)",
    "CREATE INDEX job_by_state ON job (state, stage)",
)

MIGRATIONS: list[tuple[str, ...]] = [_FIRST_TABLES]


def version(connection: Connection) -> int:
    """How many steps this catalog has had. One from a newer program is refused."""
    found: int = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
    if found > len(MIGRATIONS):
        raise StorageError(
            f"This library has format {found}, which is newer than this cmdr can read "
            f"(format {len(MIGRATIONS)}): upgrade cmdr to open it."
        )
    return found


def migrate(connection: Connection) -> None:
    """Run inside one transaction, so that a crash leaves the old format whole."""
    for step in MIGRATIONS[version(connection) :]:
        for statement in step:
            connection.exec_driver_sql(statement)
    connection.exec_driver_sql(f"PRAGMA user_version = {len(MIGRATIONS)}")
