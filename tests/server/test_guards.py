import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote, urlsplit

import pytest

from app.server.client import running_server
from core.documents.intake import MAX_BYTES
from core.retrieval.results import SearchOptions
from core.sample import SAMPLE_NAME

PAGE = f"/api/page/image?doc={quote(SAMPLE_NAME)}&page=1&width=100"
ROUTES = ["/", "/config", "/theme.css", "/ui/room.js", "/api/library", "/api/endpoint", PAGE]
ROUTES += ["/docs", "/openapi.json", "/api/documents", "/api/jobs"]
SEARCH = {"query": "lamp"}


def raw(served, method, path, headers=()):
    """Sends the path and headers as written, which httpx would tidy."""
    with closing(HTTPConnection(urlsplit(served.url).netloc, timeout=30)) as connection:
        connection.request(method, path, headers=dict(headers))
        response = connection.getresponse()
        return response.status, response.read()


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example:80", "[bad", ""])
def test_a_request_for_another_name_is_refused(served, host):
    assert {served.http.get(route, headers={"Host": host}).status_code for route in ROUTES} == {400}


@pytest.mark.parametrize("host", ["localhost:7860", "127.0.0.1", "[::1]:8000"])
def test_loopback_names_are_served(served, host):
    assert {served.http.get(route, headers={"Host": host}).status_code for route in ROUTES} == {200}


@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null"])
def test_another_origin_can_neither_read_nor_change(served, origin):
    headers = {"Origin": origin}
    replies = [
        served.http.post("/api/search", json=SEARCH, headers=headers),
        served.http.delete(f"/api/documents/{SAMPLE_NAME}", headers=headers),
        served.http.options("/api/search", headers=headers),
        served.http.get("/config", headers=headers),
    ]
    assert {reply.status_code for reply in replies} == {403}
    assert not any("access-control-allow-origin" in reply.headers for reply in replies)
    assert SAMPLE_NAME in served.names()
    assert served.http.post("/api/search", json=SEARCH, headers={"Origin": served.url}).is_success


def test_another_site_may_link_here_but_not_embed(served):
    def status(route, destination):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
        return served.http.get(route, headers=headers).status_code

    assert (status("/", "document"), status("/", "iframe"), status(PAGE, "image")) == (
        200,
        403,
        403,
    )


def test_replies_keep_the_browser_on_this_origin_and_pages_off_its_disk(served):
    policy = served.http.get("/").headers["content-security-policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "http" not in policy
    assert "*" not in policy
    assert served.http.get(PAGE).headers["cache-control"] == "no-store"


def test_a_password_covers_every_route(serve_sample):
    served = serve_sample(host="0.0.0.0", password="pässword: 1")
    http = served.http
    for route in [*ROUTES, "/gradio_api/runs", "/favicon.ico", "/nowhere"]:
        assert http.get(route).status_code == 401
    for route in ("search", "ask", "ask/stream", "documents?name=a.pdf", "jobs/a/cancel"):
        assert http.post(f"/api/{route}", json=SEARCH).status_code == 401
    assert http.get("/").headers["www-authenticate"].startswith("Basic")
    for wrong in ("Basic !", "Basic Og==", "Bearer ", "Bearer password", "Basic é"):
        assert raw(served, "GET", "/", {"Authorization": wrong})[0] == 401

    known = {"auth": ("anyone", "pässword: 1"), "headers": {"Host": "shelf.example"}}
    assert {http.get(route, **known).status_code for route in ROUTES} == {200}
    bearer = {"Authorization": "Bearer pässword: 1".encode()}
    assert {http.get(route, headers=bearer).status_code for route in ROUTES} == {200}
    assert running_server(served.library.settings).search("lamp", SearchOptions()).hits


def test_no_file_of_the_library_or_the_machine_is_served(served, tmp_path):
    other = tmp_path / "private.txt"
    other.write_text("what it holds", encoding="utf-8")
    for file in (served.library.file(SAMPLE_NAME), other):
        absolute = quote(file.as_posix())
        climbing = "/.." * 12 + absolute
        paths = [f"/gradio_api/file={absolute}", f"/gradio_api/file/{absolute}", absolute]
        for folder in ("/ui", "/assets", "/static"):
            paths += [
                folder + climbing,
                f"{folder}/{absolute}",
                folder + climbing.replace(".", "%2e"),
            ]
        paths.append(f"/api/page/image?doc={absolute}&page=1&width=100")
        for path in paths:
            status, body = raw(served, "GET", path)
            assert status in (403, 404), path
            assert file.read_bytes() not in body
    assert raw(served, "GET", "/ui/../screen.py")[0] == 404


def test_gradio_fetches_no_url(served):
    visits = []

    class Visited(BaseHTTPRequestHandler):
        def handle(self):
            visits.append(self.client_address)

    with HTTPServer(("127.0.0.1", 0), Visited) as bait:
        threading.Thread(target=bait.serve_forever, args=(0.01,), daemon=True).start()
        target = f"http://127.0.0.1:{bait.server_port}/file.pdf"
        routes = ("/gradio_api/file=", "/gradio_api/proxy=", "/static/../gradio_api/file=")
        statuses = {raw(served, "GET", route + target)[0] for route in routes}
        bait.shutdown()
    assert statuses <= {403, 404}
    assert not visits


def test_gradio_offers_nothing_but_the_page(served):
    for route in ("runs", "info", "openapi.json", "upload", "queue/join", "startup-events"):
        assert served.http.get(f"/gradio_api/{route}").status_code == 404
        assert served.http.post(f"/gradio_api/{route}").status_code == 404
    assert served.http.get("/monitoring").status_code == 404
    assert served.http.get("/config").json()["analytics_enabled"] is False


@pytest.mark.parametrize("route", ["/api/documents?name=big.pdf", "/api/search"])
def test_an_oversized_body_is_refused_before_it_is_sent(served, route):
    headers = {"Content-Length": str(MAX_BYTES + 1), "Content-Type": "application/json"}
    assert raw(served, "POST", route, headers)[0] == 413
