"""What a page costs in a shared library, and to the machine that feeds a cluster.

    CMDR_CATALOG=... CMDR_STORAGE=... python -m benchmarks.sizing INDEXED_LIBRARY

The two URLs must name an empty library, which is filled with the documents of the one given.
Their stored vectors stand in for a cluster's, so no time goes on encoding.
"""

import argparse
import json
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import text

from core.indexing.rounds import OcrOrder, Order, Outcome
from core.indexing.store import Store
from core.library import Library
from core.retrieval.shelf import Volume
from core.settings import Settings
from storage.files import Place

_TABLE_BYTES = text(
    "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables "
    "WHERE schemaname = current_schema()"
)


@dataclass(frozen=True)
class _Replay:
    """A cluster that has done one document's work before."""

    source: Library
    volume: Volume

    def work(self, orders: Sequence[Order]) -> Generator[Outcome, None, None]:
        for order in orders:
            if isinstance(order, OcrOrder):
                yield list(self.source.shelf.pages(self.volume, order.numbers))
            else:
                yield list(self.source.shelf.vectors(self.volume, order.part.pages))


def measure(source: Library, settings: Settings) -> dict[str, float]:
    volumes = source.volumes()
    source.search("introduction")  # Loading models and compiling are no cost of a page.
    with closing(Library(settings)) as shared:
        if not settings.catalog or shared.documents():
            raise SystemExit("CMDR_CATALOG and CMDR_STORAGE must name an empty shared library.")
        started = time.process_time()
        for volume in volumes:
            shared.use_cluster(_Replay(source, volume))
            added = shared.add(source.file(volume.key), name=volume.name, recipe=source.recipe())
            if error := shared.wait([added.key])[0].error:
                raise SystemExit(error)
        fed = time.process_time()
        shared.search("introduction")
        loaded = time.process_time()
    with closing(Store(settings)) as store, store.snapshot() as connection:
        home, cache = store.files.home, store.files.folder / "cache"
        totals = {
            "feeding process, CPU ms": (fed - started) * 1000,
            "a server's first load, CPU ms": (loaded - fed) * 1000,
            "catalog, KB": int(connection.scalar(_TABLE_BYTES)) / 1000,
            "vectors, KB": _kilobytes((home / "vectors").rglob("*")),
            "PDFs, KB": _kilobytes((home / "files").rglob("*")),
            "search cache, KB": _kilobytes(p for p in cache.rglob("*") if p.suffix != ".pdf"),
        }
    pages = sum(volume.pages for volume in volumes)
    return {"pages": pages} | {name: round(total / pages, 1) for name, total in totals.items()}


def _kilobytes(paths: Iterable[Place]) -> float:
    return sum(path.stat().st_size for path in paths if path.is_file()) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    folder = parser.parse_args().library.absolute()
    with closing(Library(Settings(folder))) as source, TemporaryDirectory() as scratch:
        print(json.dumps(measure(source, Settings.load(folder=Path(scratch))), indent=1))


if __name__ == "__main__":
    main()
