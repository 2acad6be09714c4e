"""Large libraries, made of copies of a real one.

Each copy's vectors are turned by a rotation of its own. So it keeps a real document's page lengths,
structure and likenesses, and competes with its original as another edition would, without a tie.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlmodel import Session, select

from benchmarks.bench import Bench, opened
from core.indexing.store import Store
from core.library import Library
from core.retrieval.cache import VERSION, VolumeCache, cache_file, save
from core.retrieval.quantising import quantise
from core.retrieval.shelf import Volume
from core.settings import Settings
from storage import pages as stored_pages
from storage.keywords import keyword_index
from storage.models import Document, Job, Outline

# The cosine between a vector and its copy lies between these.
LIKENESS = 0.7, 0.97


@dataclass(frozen=True)
class Copy:
    """Edition 0 is the original."""

    original: Volume
    edition: int

    @property
    def name(self) -> str:
        return f"{self.edition}th {self.original.name}" if self.edition else self.original.name

    def turned(self, vectors: NDArray[np.float16]) -> NDArray[np.float16]:
        if not self.edition:
            return vectors
        random, dim = np.random.default_rng(self.edition), vectors.shape[1]
        cosine = random.uniform(*LIKENESS)
        first, second = np.split(np.linalg.qr(random.normal(size=(dim, dim)))[0], 2)
        across = first.T @ second - second.T @ first
        rotation = cosine * np.eye(dim) + np.sqrt(1 - cosine**2) * across
        return (vectors @ rotation.astype(np.float32)).astype(np.float16)


def copies(source: Library, pages: int) -> Iterator[Copy]:
    """Whole documents, until they have this many pages."""
    originals = source.volumes()
    for number, volume in enumerate(cycle(originals)):
        if pages <= 0:
            return
        pages -= volume.pages
        yield Copy(volume, number // len(originals))


def peers_vectors(bench: Bench, pages: int) -> Path:
    """A folder with every vector of the copies, and the borders between their pages."""

    def export(folder: Path) -> None:
        with opened(bench.library()) as source:
            stored, parts, sizes = cache(lambda v: _vectors(source, v)), [], [0]
            for copy in copies(source, pages):
                parts.append(copy.turned(np.concatenate(stored(copy.original))))
                sizes += map(len, stored(copy.original))
        folder.mkdir()
        np.save(folder / "vectors.npy", np.concatenate(parts))
        np.save(folder / "borders.npy", np.cumsum(sizes))

    return bench.made(f"vectors-{pages}", export)


def copied_library(bench: Bench, pages: int) -> Path:
    """A library of the copies. They have pages, keywords and caches, but no LanceDB tables."""

    def build(folder: Path) -> None:
        shutil.copytree(bench.library(), folder)
        with opened(folder) as library, closing(Store(Settings(folder=folder))) as store:
            caches, stored = VolumeCache(library.shelf), cache(lambda v: _vectors(library, v))
            for copy in copies(library, pages):
                loaded = caches.get(copy.original)
                if copy.edition and loaded.scannable:
                    with store.write() as session:
                        key = _enter(session, copy)
                    store.files.pdf(key).hardlink_to(store.files.pdf(copy.original.key))
                    vectors = quantise(copy.turned(np.concatenate(stored(copy.original))))
                    loaded = replace(loaded, scannable=replace(loaded.scannable, vectors=vectors))
                    save(loaded, cache_file(library.shelf, library.volumes([key])[0]))

    return bench.made(f"library-{pages}-cache-{VERSION}", build)


def _vectors(library: Library, volume: Volume) -> list[NDArray[np.float16]]:
    return [page.vectors for page in library.shelf.vectors(volume)]


def _enter(session: Session, copy: Copy) -> str:
    """Repeat the original's rows in the catalog, under a new key."""
    old = session.exec(select(Document).filter_by(key=copy.original.key)).one()
    key = hashlib.sha256(copy.name.encode()).hexdigest()
    new = _again(old, key=key, name=copy.name)
    session.add(new)
    session.flush()
    session.add(Outline(document_id=new.id, entries=session.get_one(Outline, old.id).entries))
    for job in session.exec(select(Job).filter_by(document_id=old.id)).all():
        session.add(_again(job, document_id=new.id))
    rows, index = [], keyword_index(session)
    for page in stored_pages.get(session, old.id, range(1, old.pages + 1)):
        moved = _again(page, id=stored_pages.page_id(new.id, page.number), document_id=new.id)
        rows.append((moved, index.get(page.id) or []))
    stored_pages.put(session, rows)
    return key


def _again(row: Any, **changes: object) -> Any:
    return type(row)(**row.model_dump(exclude={"id"}, warnings=False) | changes)
