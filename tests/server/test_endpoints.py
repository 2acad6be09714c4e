import itertools
import json

from tests.answering.mock_endpoint import mock_endpoint

KEY = "sk-very-secret"


def ask(served, **body):
    return served.http.post("/api/ask", json={"query": "How do I change the lamp?"} | body)


def keys_seen(mock):
    return [headers["Authorization"] for headers, _ in mock.requests]


def test_a_key_goes_only_to_the_address_it_was_given_for(served, mock):
    choice = {"url": mock.url, "model": "tiny"}
    saved = served.http.post("/api/endpoint", json=choice | {"key": KEY})
    assert saved.json()["has_key"]
    assert not mock.requests
    with mock_endpoint() as other:
        replies = [
            saved,
            ask(served, endpoint=choice),
            ask(served, endpoint=choice | {"url": mock.url + "/elsewhere"}),
            ask(served, endpoint=choice | {"url": other.url}),
        ]
    assert keys_seen(mock) == [f"Bearer {KEY}", None]
    assert keys_seen(other) == [None]
    assert not any(KEY in reply.text for reply in replies)


def test_a_refusal_does_not_repeat_the_key(served):
    for choice in ({"key": KEY}, {"url": KEY, "model": "tiny", "key": KEY}):
        reply = served.http.post("/api/endpoint", json=choice)
        assert reply.is_client_error
        assert KEY not in reply.text


def test_the_environments_endpoint_is_the_default_and_keeps_its_key(serve_sample, mock):
    served = serve_sample(endpoint=mock.url, endpoint_model="tiny", endpoint_key=KEY)
    for route in ("/", "/config", "/api/library", "/api/endpoint"):
        assert KEY not in served.http.get(route).text
    assert served.http.get("/api/endpoint").json()["url"] == mock.url
    assert ask(served, endpoint=None).json()["model"] is None
    assert ask(served).json()["model"] == "tiny"
    with mock_endpoint() as other:
        ask(served, endpoint={"url": other.url, "model": "tiny"})
    assert (keys_seen(mock), keys_seen(other)) == ([f"Bearer {KEY}"], [None])


def test_hanging_up_stops_the_model(served, mock):
    mock.pieces = itertools.chain(["Well"], itertools.repeat(""))
    body = {"query": "lamp", "endpoint": {"url": mock.url, "model": "tiny"}}
    with served.http.stream("POST", "/api/ask/stream", json=body) as reply:
        assert any(json.loads(line)["text"] == "Well" for line in reply.iter_lines())
    assert mock.hung_up.wait(60)
