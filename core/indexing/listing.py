"""`Library.documents`, without the imports that anything else needs."""

import sqlite3
from contextlib import closing, suppress

from core.indexing.status import DocumentStatus, statuses
from core.settings import Settings
from storage import migrations
from storage.plain_sql import glance, sqlite_format


def list_documents(settings: Settings) -> list[DocumentStatus]:
    if not (settings.catalog or settings.storage):
        with suppress(sqlite3.Error), glance(settings.folder) as connection:
            if sqlite_format(connection) == len(migrations.SQLITE):
                return statuses(connection)
    # A catalog that is shared, new, old or damaged: the store opens it, or says why not.
    from core.indexing.store import Store

    with closing(Store(settings)) as store, store.snapshot() as connection:
        return statuses(connection)
