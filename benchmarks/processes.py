"""cmdr as another process: a command that is timed, a server that is asked, or MCP."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from app.server.announcement import announced
from core.settings import Settings

POLL_SECONDS = 0.1
# A server that uses less of a core than this, for this long, has nothing to do.
QUIET_PERCENT, QUIET_SECONDS = 5, 0.5


def start_cmdr(
    folder: Path, *arguments: object, env: Mapping[str, str] = os.environ
) -> psutil.Popen:
    return psutil.Popen(
        [sys.executable, "-m", "app.cli", *map(str, arguments)],
        env={**env, "CMDR_LIBRARY": str(folder)},
        stdout=subprocess.DEVNULL,
    )


def time_cmdr(
    folder: Path, *arguments: object, runs: int = 1, env: Mapping[str, str] = os.environ
) -> float:
    """The median seconds from launch to exit."""

    def run() -> None:
        if start_cmdr(folder, *arguments, env=env).wait():
            sys.exit(f"cmdr {arguments[0]} failed.")

    return statistics.median(seconds(run) for _ in range(runs))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def wait_until(holds: Callable[[], object]) -> None:
    while not holds():
        time.sleep(POLL_SECONDS)


def resident_megabytes(process: psutil.Process) -> int:
    """With its PDF readers. Memory that they share is counted for each."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += each.memory_info().rss
    return total // 10**6


def _stop_at_refusal(response: httpx.Response) -> None:
    if response.is_error:
        sys.exit(f"{response.request.url.path} was refused: {response.read().decode()}")


class Server:
    """`cmdr serve` on a free port. Any refusal is an error."""

    def __init__(self, process: psutil.Popen, folder: Path) -> None:
        while not (address := announced(Settings(folder=folder))):
            if process.poll() is not None:
                sys.exit("The server did not start.")
            time.sleep(POLL_SECONDS)
        self.process, self.url = process, address.url
        self.http = httpx.Client(
            base_url=address.url,
            headers={"Authorization": f"Bearer {address.token}"},
            timeout=None,
            trust_env=False,
            event_hooks={"response": [_stop_at_refusal]},
        )

    def get(self, route: str, **parameters: str | int) -> httpx.Response:
        return self.http.get(route, params=parameters)

    def post(self, route: str, **body: object) -> httpx.Response:
        return self.http.post(route, json=body)

    def upload(self, content: bytes, name: str) -> None:
        self.http.post("/api/documents", params={"name": name}, content=content)

    def status(self, doc: str) -> str:
        return self.get(f"/api/documents/{doc}").json()["status"]

    def wait_for_models(self) -> None:
        wait_until(lambda: not self.get("/api/library").json()["loading"])
        # Documents and libraries are loaded after them.
        wait_until(lambda: self.process.cpu_percent(QUIET_SECONDS) < QUIET_PERCENT)


@contextmanager
def serving(folder: Path) -> Iterator[Server]:
    process = start_cmdr(folder, "serve", "--no-browser", "--host", "127.0.0.1", "--port", 0)
    try:
        server = Server(process, folder)
        with server.http:
            yield server
    finally:
        process.terminate()
        process.wait()


@contextmanager
def assistant(folder: Path) -> Iterator[Callable[..., None]]:
    """`cmdr mcp` under the SDK's own client. Gives a function of a tool's name and arguments."""
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters

    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "app.cli", "mcp", "--library", str(folder)],
        env=dict(os.environ),
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(command)) as client,
    ):

        def call(tool: str, **arguments: object) -> None:
            if (result := portal.call(client.call_tool, tool, arguments)).is_error:
                sys.exit(f"MCP failed: {result.content}")

        yield call
