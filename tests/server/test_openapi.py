import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from app.server.application import create_app
from core.answering import chat


def test_every_route_keeps_to_its_description(serve_sample, mock, monkeypatch, tmp_path):
    # Only the mock is ever asked, whatever endpoint a made-up request names.
    reply = chat.stream_reply
    monkeypatch.setattr(
        chat, "stream_reply", lambda endpoint, *rest: reply(replace(endpoint, url=mock.url), *rest)
    )
    served = serve_sample(password="sesame")
    options = {
        "--header": "Authorization: Bearer sesame",
        "--phases": "examples,coverage,fuzzing",
        "--max-examples": "3",
        "--seed": "1",
        # A schema cannot say that a question of spaces is empty, or which bytes are a PDF.
        "--exclude-checks": "positive_data_acceptance",
        "--suppress-health-check": "all",
        "--request-timeout": "120",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/openapi.json"]
    done = subprocess.run(
        [*command, *map("=".join, options.items())],
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"Selected: (\d+)/\1\s+Tested: \1", done.stdout)


def test_the_manual_lists_the_routes_that_there_are(library):
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    paths = create_app(library, "token").openapi()["paths"]
    routes = {(method.upper(), path) for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"^\| `([A-Z]+) (/\S+)`", manual, re.MULTILINE)) == routes
