"""`cmdr search`."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from shutil import get_terminal_size
from typing import TYPE_CHECKING, Annotated

from typer import Option

from app.cli import options
from app.cli.access import open_library, scope
from app.cli.batch import Json, check_one_source, run_batch
from app.cli.terminal import one_line, say, say_json, warn
from core.settings import Settings

if TYPE_CHECKING:
    from core.retrieval.results import SearchOptions

_MAX_WIDTH = 100
_INDENT = " " * 4


def search(
    question: options.Question = None,
    docs: options.Docs = None,
    collections: options.Collections = None,
    k: options.Hits = 10,
    no_context: options.NoContext = False,
    preset: options.Preset = None,
    group: Annotated[bool, Option("--group", help="Group the hits by document.")] = False,
    batch: options.Batch = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the pages that answer a question."""
    from core.retrieval.results import SearchOptions

    check_one_source(question, batch)
    within = scope(docs, collections)
    show = say_json if as_json else partial(_show, group=group, titled=batch is not None)
    with _searcher() as find:

        def answer(query: str, named: tuple[str, ...] = ()) -> Json:
            chosen = SearchOptions(named or within, k, context=not no_context, plain=bool(preset))
            return find(query, chosen)

        if batch:
            run_batch(batch, answer, show)
        else:
            show(answer(question or ""))


@contextmanager
def _searcher() -> Iterator[Callable[[str, "SearchOptions"], Json]]:
    """A running server has the model loaded already."""
    from app.server.client import running_server
    from app.server.shapes import search_json

    if server := running_server(Settings.load()):
        yield server.search
    else:
        with open_library() as library:
            yield lambda query, chosen: search_json(library.search(query, chosen))


def _show(result: Json, group: bool, titled: bool) -> None:
    if "error" in result:
        return
    if titled:
        say(f"# {one_line(result['query'])}\n")
    ranked = list(enumerate(result["hits"], 1))
    if group:
        for doc in dict.fromkeys(hit["doc"] for hit in result["hits"]):
            say(f"{one_line(doc)}\n")
            for rank, hit in ranked:
                if hit["doc"] == doc:
                    _show_hit(f"{rank:>2}.", hit)
    else:
        for rank, hit in ranked:
            _show_hit(f"{rank:>2}. {one_line(hit['doc'])},", hit)
    if not ranked:
        say("No page matches.")
    elif result["weak"]:
        warn("These are weak matches: the library may not hold the answer.")
    for notice in result["notices"]:
        warn(notice)


def _show_hit(lead: str, hit: Json) -> None:
    say(f"{lead} {_page(hit)}, score {hit['score']:.2f}")
    lenders = [
        f"+ {_page(link)}, {link['reason']}: {', '.join(link['words'])}"
        for link in hit["context"]
        if link["words"]
    ]
    width = min(get_terminal_size().columns, _MAX_WIDTH)
    for line in filter(None, [" › ".join(hit["section"]), hit["snippet"], *lenders]):
        say(textwrap.fill(one_line(line), width, initial_indent=_INDENT, subsequent_indent=_INDENT))
    say()


def _page(place: Json) -> str:
    from core.answering.export import page_name

    return one_line(page_name(place["page"], place["label"]))
