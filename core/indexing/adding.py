"""Taking a file in. A refusal at any step leaves the library as it was."""

import time
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path

from sqlmodel import Session, select

from core.documents.intake import identify
from core.documents.readers import Readers
from core.encoders.recipe import Recipe
from core.errors import CmdrError
from core.indexing import changes, generations, names
from core.indexing.store import Store
from storage.files import content_hash
from storage.models import Document, Outline


def take_in(
    store: Store,
    readers: Readers,
    source: Path,
    *,
    name: str,
    password: str | None,
    replace: bool,
    recipe: Recipe | None,
    ready_recipe: Callable[[Recipe | None], Recipe],
) -> str:
    """Copy the file in, queue its jobs and give its key. Known content is not copied again.

    Args:
        recipe: the one asked for, which must be the library's unless that is empty.
        ready_recipe: gives the recipe to index with, once its model is known to load.
    """
    name = names.checked(name)
    key = _key(source)
    with store.write() as session:
        if recipe:
            generations.check_fits(session, recipe)
        known = _claim_known(session, key, name, replace)
    if known:
        return key
    with store.incoming() as scratch:
        store.files.require_room(source.stat().st_size)
        copy = scratch / "document.pdf"
        info = readers.prepare(source, copy, password)
        if _key(source) != key:
            raise CmdrError("The file changed while it was being read: add it once it is saved.")
        chosen = ready_recipe(recipe)
        document = Document(
            key=key,
            checksum=content_hash(copy),
            name=name,
            title=names.storable(info.title),
            pages=info.pages,
            size=copy.stat().st_size,
            # From the clock, so that a document removed and added again never repeats a version.
            text_version=time.time_ns() // 1000,
        )
        with store.files.arriving(copy, key) as keep, store.write() as session:
            if _claim_known(session, key, name, replace):
                return key
            if recipe or generations.live(session) is None:
                generations.adopt(session, chosen)
            document.name = names.unused(session, name)
            session.add(document)
            session.flush()
            session.add(Outline(document_id=document.id, entries=list(map(astuple, info.outline))))
            changes.queue(session, document)
            _claim_known(session, key, name, replace)
            keep()
    return key


def _key(source: Path) -> str:
    if source.exists() and not source.is_file():
        raise CmdrError("It is not an ordinary file: save it as one and add that.")
    identify(source)  # Refuses an oversized file before it is read through.
    return content_hash(source)


def _claim_known(session: Session, key: str, name: str, replace: bool) -> bool:
    """If the library holds this content, see that it gets finished and takes its place."""
    document = session.exec(select(Document).filter_by(key=key)).first()
    if document is None:
        return False
    changes.retry(session, document)
    if replace and (old := names.holder(session, name)):
        changes.replace(session, old, document)
        changes.publish(session)
    return True
