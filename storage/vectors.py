"""One document's multivectors in one generation: a LanceDB table with a row a page.

A table of its own makes removal the deletion of a folder, with no old version left behind.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import lancedb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from storage.errors import StorageError
from storage.files import Place, content_hash, delete, flush

# Rows are read, and compacted, this many at a time, so memory does not grow with the document.
_BATCH_PAGES = 32
_FRAGMENT_PAGES = 128
_COMPACTION: Any = {
    "target_rows_per_fragment": _FRAGMENT_PAGES,
    "batch_size": 16,
    "io_buffer_size": 8 << 20,
    "num_threads": 1,
}
# Every version lists every fragment, so uncleaned versions grow with the square of the appends.
_MAX_VERSIONS = 64
_ARRAYS = ("vectors", "members", "boxes", "offsets")


class Row(NamedTuple):
    """Shapes: vectors (vectors, dim); members and offsets (patches,); boxes (patches, 4)."""

    page: int
    vectors: NDArray[np.float16]
    members: NDArray[np.int32]
    boxes: NDArray[np.float32]
    offsets: NDArray[np.int32]
    window: tuple[int, int]


class VectorTable:
    """One writer appends pages in order and seals the table. Only then do readers come."""

    def __init__(self, path: Place, options: Mapping[str, str] | None = None) -> None:
        """`options` are LanceDB's for reaching a bucket."""
        self._path, self._options = path, dict(options or {})
        self._checksum = path / "checksum"

    def count(self) -> int:
        with self._database() as database:
            return database.open_table(self._path.stem).count_rows()

    def append(self, rows: Sequence[Row]) -> None:
        data = pa.table(
            {
                "page": pa.array([row.page for row in rows], pa.int32()),
                **{name: _column([getattr(row, name) for row in rows]) for name in _ARRAYS},
                "window": pa.array([row.window for row in rows], pa.list_(pa.int32(), 2)),
            }
        )
        with self._database() as database:
            table = database.create_table(self._path.stem, schema=data.schema, exist_ok=True)
            table.add(data)
            if table.version % _MAX_VERSIONS == 0:
                _compact(table)
        flush(self._path)

    def compact(self, pages: int) -> None:
        """Merge the appends, which must come to this many pages, and delete older versions."""
        with self._database() as database:
            table = database.open_table(self._path.stem)
            if (count := table.count_rows()) != pages:
                raise ValueError(f"there are {count} pages of them, not {pages}")
            _compact(table)

    def digest(self) -> bytes:
        return " ".join(sorted(map(content_hash, self._path.glob("data/*")))).encode()

    def seal(self, digest: bytes) -> None:
        """Keep the compacted table's `digest`, for `verify`."""
        self._checksum.write_bytes(digest)
        flush(self._path)

    def delete(self) -> None:
        delete(self._path)

    def verify(self, pages: int) -> None:
        """Read the first `pages` pages through. LanceDB itself does not notice a changed byte."""
        for _ in self.rows(range(1, pages + 1)):
            pass
        if self._checksum.exists() and self._checksum.read_bytes() != self.digest():
            raise StorageError("Its vectors have changed since they were written.")

    def rows(self, pages: Sequence[int]) -> Iterator[Row]:
        """These pages, which ascend, each exactly once; or an error."""
        with self._database() as database:
            table = database.open_table(self._path.stem)
            for start in range(0, len(pages), _BATCH_PAGES):
                wanted = pages[start : start + _BATCH_PAGES]
                query = table.search().where(f"page IN ({', '.join(map(str, wanted))})")
                found = query.limit(None).to_arrow().sort_by("page")
                if found["page"].to_pylist() != list(wanted):
                    raise ValueError(f"pages {wanted[0]} to {wanted[-1]} are not all there")
                arrays = (_split(found[name].combine_chunks()) for name in _ARRAYS)
                windows = map(tuple, found["window"].to_pylist())
                yield from map(Row._make, zip(wanted, *arrays, windows, strict=True))

    @contextmanager
    def _database(self) -> Iterator[Any]:
        folder = self._path.parent
        try:
            address = folder if isinstance(folder, Path) else str(folder)
            yield lancedb.connect(address, storage_options=self._options)
        except (RuntimeError, ValueError, OSError) as error:
            raise StorageError(f"Its vectors could not be read or written ({error}).") from error


def _compact(table: Any) -> None:
    # It warns of breaking the table's other users, and an unsealed table has none.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        table.optimize(
            cleanup_older_than=timedelta(0), delete_unverified=True, compaction_options=_COMPACTION
        )


def _column(arrays: Sequence[NDArray[Any]]) -> pa.Array:
    joined = np.concatenate(arrays)
    values = pa.array(joined.ravel())
    if joined.ndim == 2:
        values = pa.FixedSizeListArray.from_arrays(values, joined.shape[1])
    return pa.ListArray.from_arrays(np.cumsum([0, *map(len, arrays)], dtype=np.int32), values)


def _split(column: pa.Array) -> list[NDArray[Any]]:
    values = column.flatten()
    if pa.types.is_fixed_size_list(values.type):
        joined = values.flatten().to_numpy().reshape(-1, values.type.list_size)
    else:
        joined = values.to_numpy()
    return np.split(joined.copy(), np.cumsum(column.value_lengths().to_numpy())[:-1])
