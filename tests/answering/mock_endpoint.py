"""An OpenAI-compatible server on loopback that says and does what a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
"""Among `pieces`: say nothing more until `release` is set."""


class MockEndpoint(ThreadingHTTPServer):
    """Streams `pieces`, which may never end, and then `finish_reason` unless that is None.

    With `body` set, it sends that at once instead, under `status` and `extra_headers`.
    `requests` holds the headers and JSON of each request. `hung_up` is set when a client leaves.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.pieces, self.finish_reason = ["It is so [S1]."], "stop"
        self.status, self.body, self.extra_headers = 200, None, {}
        self.requests = []
        self.release, self.hung_up = threading.Event(), threading.Event()


@contextmanager
def mock_endpoint():
    with MockEndpoint() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.release.set()
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.headers, asked))
        self.send_response(server.status)
        kind = "text/event-stream" if server.status == 200 else "application/json"
        for name, value in {"Content-Type": kind, **server.extra_headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            return self._stream() if server.body is None else self.wfile.write(server.body.encode())
        return server.hung_up.set()

    def _stream(self):
        for piece in self.server.pieces:
            if piece is HANG:
                self.server.release.wait()
            else:
                self._send({"content": piece}, None)
        if self.server.finish_reason:
            self._send({}, self.server.finish_reason)
            self.wfile.write(b"data: [DONE]\n\n")

    def _send(self, delta, finish_reason):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        chunk = {"id": "1", "object": "chat.completion.chunk", "choices": [choice]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *arguments):
        pass
