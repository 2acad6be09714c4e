"""Streams a reply through the official client, and turns every way it can fail into a sentence."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import openai

from core.answering.endpoint import Endpoint
from core.errors import CmdrError

# Characters, with room for reasoning. It ends a model that runs on for ever, and is counted here
# because servers disagree on what their own limit is called.
LONGEST_REPLY = 16_000
# How much of a server's own account of an error is shown.
LONGEST_DETAIL = 200

_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_ADVICE = {
    401: "refused the key",
    403: "refused the key",
    404: "does not know that model or address, which usually ends in /v1",
    429: "is busy or over its quota",
}
_BROKE_OFF = "broke off in the middle of its reply"


@dataclass(frozen=True)
class Reply:
    """What the model has written so far, and whether it was stopped before it had finished."""

    text: str
    cut: bool


def stream_reply(endpoint: Endpoint, messages: Sequence[Any]) -> Generator[Reply, None, None]:
    """Yield the reply so far, after every chunk from the server.

    Closing the generator hangs up. A failure raises `CmdrError`, without the client's exception,
    which holds the request and so the key.
    """
    text, ending = "", None
    try:
        with (
            _client(endpoint) as client,
            client.chat.completions.create(
                model=endpoint.model, messages=messages, stream=True
            ) as stream,
        ):
            for choice in (choice for chunk in stream for choice in chunk.choices or ()):
                ending = choice.finish_reason or ending
                text += (choice.delta and choice.delta.content) or ""
                overlong = len(text) > LONGEST_REPLY
                yield Reply(text, cut=overlong or ending in ("length", "content_filter"))
                if overlong:
                    return
    except openai.OpenAIError as error:
        raise _failure(endpoint, _cause(error, endpoint, bool(text))) from None
    except (ValueError, AttributeError, TypeError):
        # The client builds its objects from whatever JSON arrives, without checking it.
        raise _failure(endpoint, "did not answer in the OpenAI format") from None
    if not text.strip():
        raise _failure(endpoint, "sent an empty reply")
    if not ending:
        raise _failure(endpoint, _BROKE_OFF)


def _failure(endpoint: Endpoint, cause: str) -> CmdrError:
    return CmdrError(f"The endpoint at {endpoint.destination} {cause}.")


def _client(endpoint: Endpoint) -> openai.OpenAI:
    http = openai.DefaultHttpxClient(
        # A redirect, or a proxy in front of a local server, would send pages somewhere unannounced.
        follow_redirects=False,
        trust_env=not endpoint.local,
        event_hooks={"request": [partial(_own_headers, endpoint.key)]},
    )
    return openai.OpenAI(
        base_url=endpoint.url,
        api_key="set by _own_headers",
        timeout=endpoint.timeout,
        # The quoted answer at once serves better than a wait of unknown length.
        max_retries=0,
        http_client=http,
    )


def _own_headers(key: str | None, request: Any) -> None:
    """The client adds headers from OPENAI_* variables, which were meant for another server."""
    for name in set(request.headers) - _HEADERS:
        del request.headers[name]
    if key:
        request.headers["authorization"] = f"Bearer {key}"


def _cause(error: openai.OpenAIError, endpoint: Endpoint, begun: bool) -> str:
    if isinstance(error, openai.APITimeoutError):
        return f"timed out after {endpoint.timeout:g} seconds of silence"
    if isinstance(error, openai.APIConnectionError):
        if begun:
            return _BROKE_OFF
        return f"could not be reached ({_detail(error.__cause__, endpoint)})"
    body = getattr(error, "body", None)
    detail = _detail(body.get("message", body) if isinstance(body, dict) else body, endpoint)
    if not isinstance(error, openai.APIStatusError):
        return f"reported an error ({detail})"
    status = error.status_code
    # A server that refuses a key tends to repeat part of it.
    said = "" if status in (401, 403) or not detail else f": {detail}"
    return f"{_ADVICE.get(status, 'reported an error')} (HTTP {status}{said})"


def _detail(said: object, endpoint: Endpoint) -> str:
    text = " ".join(str(said or "").split())
    return (text.replace(endpoint.key, "…") if endpoint.key else text)[:LONGEST_DETAIL]
