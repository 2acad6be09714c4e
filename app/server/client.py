"""Lets the command line ask a running server rather than load a model of its own.

A server announces itself in the library folder and holds a lock beside the announcement. The
system drops that lock when the process dies, so neither a crash nor a copy of the folder can send
a question to whatever listens on the port now.
"""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from filelock import FileLock, Timeout

from app.server.shapes import Json
from core.errors import CmdrError, NotFoundError
from core.retrieval.results import SearchOptions
from core.settings import Settings

ANNOUNCEMENT = "server.json"
LOCK = "server.lock"
# A client that looks for a server holds the lock for an instant.
LOCK_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class Address:
    """Where a server listens. `token` stands in for its password while it runs."""

    host: str
    port: int
    token: str = field(repr=False)


@dataclass(frozen=True)
class ServerClient:
    """Gives what `search_json` and `answer_json` would give without a server."""

    address: Address
    settings: Settings

    def search(self, query: str, options: SearchOptions) -> Json:
        return self._post("/api/search", {"query": query, **asdict(options)})

    def ask(self, query: str, options: SearchOptions) -> Json:
        """Answer through this process's endpoint, if any, whatever the server's own is."""
        settings = self.settings
        endpoint = {
            "url": settings.endpoint,
            "model": settings.endpoint_model or "",
            "key": settings.endpoint_key or "",
            "vision": settings.endpoint_vision,
            "budget": settings.endpoint_budget,
        }
        body = {"query": query, "endpoint": endpoint if settings.endpoint else None}
        return self._post("/api/ask", body | asdict(options))

    def _post(self, route: str, body: Json) -> Json:
        headers = {
            "Content-Type": "application/json",
            "Authorization": f"Bearer {self.address.token}",
        }
        # http.client ignores proxy settings, which would carry the question off the machine.
        try:
            with closing(HTTPConnection(self.address.host, self.address.port)) as connection:
                connection.request("POST", route, json.dumps(body), headers)
                response = connection.getresponse()
                content = response.read()
        except (OSError, HTTPException) as error:
            raise CmdrError(f"The running server did not answer ({error}); try again.") from error
        if response.headers.get_content_type() != "application/json":
            raise CmdrError(f"The running server failed: {response.reason}.")
        reply: Json = json.loads(content)
        if response.status != 200:
            raise (NotFoundError if response.status == 404 else CmdrError)(reply["detail"])
        return reply


def running_server(settings: Settings) -> ServerClient | None:
    """The server that is serving this library now, if there is one."""
    announcement = settings.folder / ANNOUNCEMENT
    if not announcement.exists():
        return None
    try:
        with FileLock(settings.folder / LOCK, timeout=0):
            return None
    except Timeout:
        pass
    try:
        return ServerClient(Address(**json.loads(announcement.read_bytes())), settings)
    except (OSError, ValueError):
        return None  # It is starting or stopping, or belongs to another user.


@contextmanager
def announce(folder: Path, address: Address) -> Iterator[None]:
    """Make a server known to `running_server`, unless another one is known already."""
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=LOCK_WAIT_SECONDS)
    except Timeout:
        yield
        return
    announcement = folder / ANNOUNCEMENT
    try:
        announcement.unlink(missing_ok=True)
        owner_only = os.open(announcement, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(owner_only, "w", encoding="utf-8") as file:
            json.dump(asdict(address), file)
        yield
    finally:
        announcement.unlink(missing_ok=True)
        lock.release()
