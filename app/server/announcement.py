"""How a server is found by the other programs that use its library.

It announces itself in the library folder and holds a lock beside the announcement. The system
drops that lock when the process dies, so neither a crash nor a copy of the folder can send a
question to whatever listens on the port now.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from filelock import FileLock, Timeout

from core.settings import Settings

ANNOUNCEMENT = "server.json"
LOCK = "server.lock"
# Whoever looks for a server holds the lock for an instant.
LOCK_WAIT_SECONDS = 0.5
_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Address:
    """Where a server is reached from this machine.

    Attributes:
        token: stands in for its password while it runs.
        asked_host: the host in its settings, which may be a name or every address.
    """

    host: str
    port: int
    token: str = field(repr=False)
    asked_host: str = Settings.host

    @classmethod
    def listening_on(cls, host: str, port: int, token: str, settings: Settings) -> "Address":
        return cls(_ANY_ADDRESS.get(host, host), port, token, settings.host)

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}"


def announced(settings: Settings) -> Address | None:
    """The address of the server that is serving this library now, if there is one."""
    announcement = settings.folder / ANNOUNCEMENT
    if not announcement.exists():
        return None
    try:
        with FileLock(settings.folder / LOCK, timeout=0):
            # Left by a crash. Of two that looked at once, one would take the other for a server.
            announcement.unlink(missing_ok=True)
            return None
    except Timeout:
        pass
    except OSError:
        return None  # The folder is another user's.
    try:
        told = json.loads(announcement.read_bytes())
    except (OSError, ValueError):
        return None  # It is starting or stopping.
    return Address(**told) if told.pop("catalog", None) == _catalog(settings) else None


@contextmanager
def announce(settings: Settings, address: Address) -> Iterator[None]:
    """Make a server known to `announced`, unless another one is known already."""
    lock = FileLock(settings.folder / LOCK)
    try:
        lock.acquire(timeout=LOCK_WAIT_SECONDS)
    except Timeout:
        yield
        return
    announcement = settings.folder / ANNOUNCEMENT
    try:
        announcement.unlink(missing_ok=True)
        owner_only = os.open(announcement, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(owner_only, "w", encoding="utf-8") as file:
            json.dump(asdict(address) | {"catalog": _catalog(settings)}, file)
        yield
    finally:
        announcement.unlink(missing_ok=True)
        lock.release()


def _catalog(settings: Settings) -> str | None:
    """One folder may be a library and also the cache of a shared one, whose URL is a secret."""
    return settings.catalog and hashlib.sha256(os.fsencode(settings.catalog)).hexdigest()
