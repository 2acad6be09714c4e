"""The project's real server on a loopback port, for these tests and the browser's."""

import socket
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass

import httpx

from app.server.run import prepared_server
from core.library import Library
from core.settings import Settings


@dataclass
class Served:
    library: Library
    url: str
    http: httpx.Client

    def upload(self, path, headers=None, **params):
        params = {"name": path.name} | params
        return self.http.post(
            "/api/documents", params=params, content=path.read_bytes(), headers=headers
        )

    def add(self, path, **params):
        """Upload a file, wait until it is indexed and give its name."""
        doc = self.upload(path, **params).raise_for_status().json()["doc"]
        self.library.wait([doc])
        return doc

    def names(self):
        return [document["doc"] for document in self.http.get("/api/library").json()["documents"]]


@contextmanager
def serving(folder, **settings):
    """It listens on loopback, whatever `host` the settings claim."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        closing(Library(Settings(folder=folder, **settings))) as library,
        prepared_server(library, listener) as (server, url),
    ):
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as http:
                yield Served(library, url, http)
        finally:
            server.should_exit = True
            thread.join()
