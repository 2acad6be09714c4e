import itertools
import json
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from core.sample import EXAMPLES
from tests.answering.mock_endpoint import HANG, mock_endpoint

KEY = "sk-very-secret"
QUESTION = EXAMPLES[0].question


@pytest.fixture
def mock(room):
    """An endpoint that the reader has chosen, with a key."""
    with mock_endpoint() as endpoint:
        room.button("Answers: quoted").click()
        room.dialog.get_by_label("Endpoint address").fill(endpoint.url)
        room.dialog.get_by_label("Model", exact=True).fill("tiny")
        room.dialog.get_by_label("API key").fill(KEY)
        expect(room.dialog).to_contain_text(f"will be sent to {urlsplit(endpoint.url).netloc}")
        room.button("Use this model").click()
        expect(room.dialog).to_be_hidden()
        yield endpoint


def test_an_answer_streams_as_text_and_takes_a_follow_up(room, mock):
    page = room.page
    markup = "<b>Firmly</b> ![x](/x) <img src=/x>"
    mock.pieces = ["Tighten it to 3.5 Nm [S1]. ", HANG, markup]
    room.question.fill(QUESTION)
    room.button("Ask").click()
    expect(room.answer).to_contain_text("Tighten it to 3.5 Nm")
    expect(room.button("Stop")).to_be_visible()
    mock.release.set()
    expect(room.answered().answer).to_contain_text(markup)
    expect(page.locator(".answer")).to_contain_text("written by tiny")
    assert "/x" not in room.requests
    room.answer.get_by_role("button", name="Show source 1").click()
    expect(room.frame.locator(".marks rect").first).to_be_in_viewport()

    mock.pieces = ["A 36 mm spanner [S1]."]
    page.get_by_label("Follow-up question").fill("And which spanner?")
    room.button("Send").click()
    expect(room.answer).to_contain_text("A 36 mm spanner")
    assert QUESTION in json.dumps(mock.requests[-1][1])
    page.get_by_text("Follows 1 earlier question").click()
    expect(page.locator(".earlier strong")).to_have_text(QUESTION)
    room.check_accessibility()


def test_stop_hangs_up_and_a_failure_gives_the_quoted_answer(room, mock):
    mock.pieces = itertools.chain(["Let me think"], itertools.repeat(""))
    room.question.fill(QUESTION)
    room.button("Ask").click()
    expect(room.answer).to_contain_text("Let me think")
    room.button("Stop").click()
    expect(room.answered().answer).to_contain_text("Stopped")
    assert mock.hung_up.wait(60)

    mock.status, mock.body = 429, "{}"
    room.button("Ask").click()
    expect(room.answer.locator(".notice")).to_contain_text("429")
    expect(room.answer).to_contain_text("3.5 Nm")


def test_the_choice_outlasts_a_reload_and_the_key_stays_on_the_server(room, mock):
    page = room.page
    room.ask(QUESTION)
    page.reload()
    room.answered()
    assert len(mock.requests) == 1, "following a link sends nothing"

    destination = page.get_by_role("button", name=f"Sends pages to {urlsplit(mock.url).netloc}")
    destination.click()
    expect(room.dialog.get_by_label("API key")).to_have_value("")
    assert KEY not in page.content() + page.evaluate("JSON.stringify(localStorage)")
    room.dialog.get_by_label("The model reads images").check()
    room.check_accessibility()
    room.button("Use this model").click()
    expect(room.dialog).to_be_hidden()
    room.ask(QUESTION)
    headers, body = mock.requests[1]
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert "data:image/" in json.dumps(body)

    destination.click()
    room.dialog.get_by_label("Endpoint address").fill("no address")
    room.button("Use this model").click()
    expect(room.dialog.get_by_role("alert")).to_contain_text("http")
    room.expect_refusals()
    room.button("Use quoted answers").click()
    expect(room.ask(QUESTION).answer).to_contain_text("3.5 Nm")
    assert len(mock.requests) == 2
