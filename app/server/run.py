"""Start the server and keep it running."""

import gc
import os
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import uvicorn

from app.server.application import create_app
from app.server.client import Address, announce
from app.server.guards import is_loopback
from core.errors import CmdrError
from core.library import Library
from core.settings import Settings

# How long an answer that is still streaming may hold up Ctrl+C.
SHUTDOWN_SECONDS = 2
ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(settings: Settings, open_browser: bool) -> None:
    """Serve the library until interrupted."""
    # Uvicorn raises a signal again once it has stopped. As an interrupt, it lets the library close.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        listen(settings) as listener,
        closing(Library(settings)) as library,
        prepared_server(library, listener) as (server, url),
    ):
        print(f"cmdr is at {url} (Ctrl+C stops it)", flush=True)
        if open_browser:
            # A text-mode browser would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        # Or every full collection walks all of Gradio, in the middle of a search.
        gc.freeze()
        server.run([listener])


def listen(settings: Settings) -> socket.socket:
    """Open the port. The usual one gives way to any free one; another was chosen for a reason."""
    host, port = settings.host, settings.port
    if not is_loopback(host) and not settings.password:
        raise CmdrError(
            f"Serving on {host} would open the library to the network; "
            "set a password in CMDR_PASSWORD first."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port == Settings.port:
        with suppress(OSError):
            return socket.create_server((host, port), family=family)
        print(f"Port {port} is taken, so another is used.", file=sys.stderr)
        port = 0
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise CmdrError(
            f"Cannot listen on {host}, port {settings.port} ({cause}); "
            "choose another with --port or --host."
        ) from error


@contextmanager
def prepared_server(
    library: Library, listener: socket.socket
) -> Iterator[tuple[uvicorn.Server, str]]:
    """A server ready to run on `listener`, known to the command line, and its URL."""
    host, port = listener.getsockname()[:2]
    address = Address(ANY_ADDRESS.get(host, host), port, secrets.token_urlsafe())
    config = uvicorn.Config(
        create_app(library, address.token),
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    with announce(library.settings.folder, address):
        library.start()
        shown = f"[{address.host}]" if ":" in address.host else address.host
        yield uvicorn.Server(config), f"http://{shown}:{port}"
