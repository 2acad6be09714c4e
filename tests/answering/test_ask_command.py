import json
from dataclasses import astuple

import pytest

from core.sample import EXAMPLES, SAMPLE_NAME

TORQUE = EXAMPLES[0]


@pytest.fixture
def run(sample_copy, cmdr):
    """Runs `cmdr ask`, and gives its exit status, standard output and standard error."""
    return lambda *arguments: astuple(cmdr("ask", *arguments))


@pytest.fixture
def endpoint(mock, monkeypatch):
    monkeypatch.setenv("CMDR_ENDPOINT", mock.url)
    monkeypatch.setenv("CMDR_ENDPOINT_MODEL", "tiny")
    return mock


def test_by_hand_it_quotes_and_lists_its_sources(run):
    code, out, err = run(TORQUE.question)
    assert (code, err) == (0, "")
    assert "3.5 Nm" in out
    assert f"[1] {SAMPLE_NAME}, page {TORQUE.page}" in out


def test_a_batch_answers_line_for_line(run, tmp_path):
    lines = [{"query": TORQUE.question, "doc": SAMPLE_NAME}, {"query": ""}, {"query": "E-204"}]
    (path := tmp_path / "batch.jsonl").write_text("\n".join(map(json.dumps, lines)))
    code, out, err = run("--batch", path, "--json")
    first, second, third = map(json.loads, out.splitlines())
    assert (code, "line 2" in err, "empty" in second["error"]) == (1, True, True)
    assert first["citations"][0]["page"] == first["hits"][0]["page"] == TORQUE.page
    assert "Light dose too low" in third["answer"]


def test_a_written_answer_is_printed_once_and_as_text(run, endpoint):
    endpoint.pieces = ["The nut \x1b[2J", "takes 3.5 Nm [S1]", "."]
    _, out, err = run(TORQUE.question)
    assert out.startswith("The nut \N{REPLACEMENT CHARACTER}[2Jtakes 3.5 Nm [1].\n\n[1] ")
    assert "“Sleeve gland nut" in out
    assert f"127.0.0.1:{endpoint.server_port} (this computer)" in err


def test_the_quoted_answer_follows_a_reply_that_broke_off(run, endpoint):
    endpoint.pieces, endpoint.finish_reason = ["It takes"], None
    code, out, err = run(TORQUE.question)
    assert out.startswith("It takes …\n\n")
    assert (code, "3.5 Nm" in out, "broke off" in err) == (0, True, True)
