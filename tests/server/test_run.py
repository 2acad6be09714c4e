import re
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from app.server.announcement import ANNOUNCEMENT
from app.server.client import running_server
from app.server.run import listen
from core.answering.endpoint import Endpoint
from core.errors import CmdrError, NotFoundError
from core.retrieval.results import SearchOptions
from core.sample import SAMPLE_NAME
from core.settings import Settings
from tests.server.serving import Served

QUESTION = "How do I change the lamp?"


def test_the_network_is_not_served_without_a_password(tmp_path):
    with pytest.raises(CmdrError, match="CMDR_PASSWORD"):
        listen(Settings(folder=tmp_path, host="0.0.0.0", port=0))


def test_only_the_usual_port_gives_way(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings(folder=tmp_path, port=taken.getsockname()[1])
        with pytest.raises(CmdrError, match=f"port {settings.port}"):
            listen(settings)
        monkeypatch.setattr(Settings, "port", settings.port)
        with listen(settings) as listener:
            assert listener.getsockname()[1] != settings.port


def test_the_client_gives_what_the_library_gives(served, mock):
    library, options = served.library, SearchOptions(k=3, context=False)
    client = running_server(library.settings)
    own = Endpoint(mock.url, "tiny", key="own")
    for call in (
        lambda source: source.documents(),
        lambda source: source.document(SAMPLE_NAME),
        lambda source: source.search(QUESTION, options),
        lambda source: list(source.ask(QUESTION, options)),
        lambda source: list(source.ask(QUESTION, options, own)),
        lambda source: source.heatmap(QUESTION, SAMPLE_NAME, 2),
        lambda source: source.page(SAMPLE_NAME, 2).text,
        lambda source: source.render(SAMPLE_NAME, 2, 100),
    ):
        assert call(client) == call(library)
    assert [headers["Authorization"] for headers, _ in mock.requests] == ["Bearer own"] * 2
    with pytest.raises(NotFoundError, match="missing"):
        client.search(QUESTION, SearchOptions(docs=("missing",)))


def test_an_answer_that_fails_midway_fails_for_the_client_too(served, monkeypatch):
    def fail(*_):
        raise CmdrError("The page is gone.")

    monkeypatch.setattr("core.answering.asking.quote_answer", fail)
    with pytest.raises(CmdrError, match="page is gone"):
        list(running_server(served.library.settings).ask(QUESTION, SearchOptions()))


def test_a_second_launch_opens_the_running_app(served, cmdr, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    done = cmdr("--library", served.library.settings.folder)
    assert (done.status, opened) == (0, [served.url])
    assert served.url in done.out
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in cmdr("serve", "--port", taken.getsockname()[1]).err


def test_a_server_of_the_folders_own_library_is_not_a_shared_ones(served):
    assert running_server(replace(served.library.settings, catalog="postgresql:///shared")) is None


def test_a_copy_of_the_library_does_not_lead_to_the_originals_server(served, tmp_path):
    shutil.copy(served.library.settings.folder / ANNOUNCEMENT, tmp_path)
    assert running_server(Settings(folder=tmp_path)) is None


def test_serve_works_with_no_network_and_is_not_found_once_killed(sample_copy, make_pdf):
    command = [sys.executable, "-m", "tests.server.offline_serve", "serve", "--no-browser"]
    with subprocess.Popen(
        [*command, "--port", "0"],
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            url = re.search(r"http://\S+", process.stdout.readline())[0]
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as http:
                assert http.get("/").is_success
                doc = Served(sample_copy, url, http).add(make_pdf("a.pdf", "Walruses eat clams."))
            *_, answer = running_server(sample_copy.settings).ask("walrus food", SearchOptions())
            assert answer.result.hits[0].doc == doc
        finally:
            process.kill()
        assert "Tried to reach" not in process.stderr.read()
    assert (sample_copy.settings.folder / ANNOUNCEMENT).exists()
    assert running_server(sample_copy.settings) is None
