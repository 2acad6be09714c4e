"""Start the server and keep it running, or open the one that is."""

import gc
import os
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING

import uvicorn

from app.server.announcement import Address, announce, announced
from core.errors import CmdrError
from core.settings import Settings, is_loopback

if TYPE_CHECKING:
    from core.library import Library

# How long an answer that is still streaming may hold up Ctrl+C.
SHUTDOWN_SECONDS = 2
# A search lets go of the interpreter again and again. While another thread imports or reads a
# document's structure, it waits this long each time to get it back; Python's default is 5 ms.
TURN_SECONDS = 0.0005


def serve(settings: Settings, open_browser: bool) -> None:
    """Serve the library until interrupted, unless it is being served already."""
    if running := _serving_as_asked(settings):
        print(f"cmdr is already at {running.url} (stop it first to change its settings)")
        if open_browser:
            webbrowser.open(running.url)
        return
    sys.setswitchinterval(TURN_SECONDS)
    # Uvicorn raises a signal again once it has stopped. As an interrupt, it lets the library close.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), listen(settings) as listener, ExitStack() as stack:
        with _lasting_objects():
            from core.library import Library

            library = stack.enter_context(closing(Library(settings)))
            server, url = stack.enter_context(prepared_server(library, listener))
        print(f"cmdr is at {url} (Ctrl+C stops it)", flush=True)
        if open_browser:
            # A text-mode browser would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        server.run([listener])


@contextmanager
def _lasting_objects() -> Iterator[None]:
    """Around imports and whatever else lives as long as the process.

    Looking for garbage among them takes a quarter of their time, and would afterwards make every
    full collection a pause in the middle of a search.
    """
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def _serving_as_asked(settings: Settings) -> Address | None:
    """Another host or port than the running server's, and than the usual, asks for a second."""
    running = announced(settings)
    if running is None or settings.host not in (Settings.host, running.asked_host):
        return None
    return running if settings.port in (Settings.port, running.port) else None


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
    library: "Library", listener: socket.socket
) -> Iterator[tuple[uvicorn.Server, str]]:
    """A server ready to run on `listener`, known to the command line, and its URL."""
    # asyncio does this only for sockets of its own making. Without it, a reply's body waits 40 ms
    # for the client to acknowledge the headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    host, port = listener.getsockname()[:2]
    address = Address.listening_on(host, port, secrets.token_urlsafe(), library.settings)
    with announce(library.settings, address):
        # Only now, so that a second launch during the seconds that Gradio takes finds this one.
        from app.server.application import create_app

        config = uvicorn.Config(
            create_app(library, address.token),
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        library.start()
        yield uvicorn.Server(config), address.url
