"""A shared library's files: PDFs and vectors in a bucket, and caches on each machine.

Both lie in a folder named by the catalog's identity. So a setting that pairs a catalog with
another library's bucket or folder can never make that library's files look like strays.
"""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from botocore.exceptions import BotoCoreError, ClientError
from upath import UPath

from storage.errors import StorageError
from storage.files import Files, Place, delete, make_private, unneeded

if TYPE_CHECKING:
    from storage.vectors import VectorTable

# S3's own "safe characters". The others mean one thing to s3fs and another to LanceDB.
_URL = re.compile(r"s3://[a-z0-9][a-z0-9.-]+(/[\w!'()-][\w!'().-]*)*/?", re.ASCII)
# s3fs makes five attempts of its own at each of these.
_CLIENT = {"retries": {"total_max_attempts": 1}, "connect_timeout": 5}


def check_url(url: str) -> str:
    """A refusal never quotes the URL, in case someone has put a key in it."""
    if not _URL.fullmatch(url):
        raise StorageError(
            "The storage URL must look like s3://BUCKET/PREFIX, in plain letters and digits; keys "
            "and the endpoint go in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
        )
    return url.rstrip("/")


class BucketFiles(Files):
    home: UPath
    failures = (OSError, BotoCoreError, ClientError)

    def __init__(self, folder: Path, url: str, identity: str) -> None:
        super().__init__(folder / "shared" / identity)
        make_private(self.folder)
        # Other machines write here too, so no listing is remembered.
        self.home = UPath(url, identity, use_listings_cache=False, config_kwargs=_CLIENT)
        self._url, self._marker = url, self.home / "library"

    def found(self) -> None:
        """Mark the bucket as a new catalog's."""
        self._connect()
        self.home.fs.pipe_file(self._marker.path, b"")

    def check(self) -> None:
        self._connect()
        try:
            self._marker.stat()
        except FileNotFoundError:
            raise StorageError(
                f"{self._url} does not hold the files of this catalog's library: give every "
                "machine the same storage URL and endpoint."
            ) from None

    def pdf(self, key: str) -> Path:
        """Downloaded when first needed."""
        copy, kept = self._copy(key), self.kept(key)
        if not copy.exists():
            with self.incoming() as scratch:
                self.make_room(2 * kept.stat().st_size)
                download = Path(scratch, copy.name)
                self.home.fs.get_file(str(kept), str(download))
                self._cache_copy(download, key)
            if not kept.exists():  # Removed meanwhile, and this machine may have tidied already.
                delete(copy.parent)
        return copy

    def table(self, index: str) -> "VectorTable":
        from storage.vectors import VectorTable  # LanceDB takes a second to import.

        # LanceDB has a client of its own, which finds the same keys but not always the endpoint.
        server, options = self._connect().meta, {}
        if not server.endpoint_url.endswith(".amazonaws.com"):
            options = {
                "aws_endpoint": server.endpoint_url,
                "aws_region": server.region_name,
                "allow_http": "true",
            }
        return VectorTable(self.home / "vectors" / f"{index}.lance", options)

    @contextmanager
    def arriving(self, checked: Path, key: str) -> Iterator[Callable[[], object]]:
        system, upload = self.home.fs, self.home / "incoming" / checked.parent.name

        def keep() -> None:
            if not upload.exists():  # Another machine cannot tell it from a dead process's.
                system.put_file(str(checked), upload.path)
            system.cp_file(upload.path, str(self.kept(key)))
            self._cache_copy(checked, key)

        system.put_file(str(checked), upload.path)
        try:
            yield keep
        finally:
            system.rm_file(upload.path)

    def distant_strays(self, needed: Collection[str]) -> set[Place]:
        return unneeded(self.home, ("vectors", "files", "incoming"), needed)

    def _connect(self) -> Any:
        try:
            return self.home.fs.connect()
        except ValueError:
            raise StorageError("AWS_ENDPOINT_URL must look like https://HOST:PORT.") from None

    def _copy(self, key: str) -> Path:
        return self.cache(key, None) / "document.pdf"

    def _cache_copy(self, file: Path, key: str) -> None:
        self._copy(key).parent.mkdir(exist_ok=True)
        file.replace(self._copy(key))
