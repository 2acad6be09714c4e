"""The one JSON shape of a result, for the command line and HTTP alike."""

from dataclasses import asdict
from typing import Any

from core.answering.answer import Answer
from core.retrieval.results import SearchResult

Json = dict[str, Any]


def search_json(result: SearchResult) -> Json:
    """`query`, `words`, `hits`, `weak` and `notices`."""
    return asdict(result)


def answer_json(answer: Answer) -> Json:
    """`answer`, `citations`, `model`, `notice` and `done`, beside the keys of `search_json`."""
    fields = asdict(answer)
    text, result = fields.pop("text"), fields.pop("result")
    return {"answer": text, **fields, **result}
