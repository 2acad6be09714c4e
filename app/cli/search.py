"""`cmdr search`."""

import re
import textwrap
import zlib
from dataclasses import asdict
from pathlib import Path
from shutil import get_terminal_size
from typing import TYPE_CHECKING, Annotated

from typer import Option

from app.cli import options
from app.cli.batch import reply_to_each
from app.cli.terminal import counted, one_line, say, say_json, say_strongly, warn
from core.errors import CmdrError

if TYPE_CHECKING:
    from app.source import Source
    from core.retrieval.results import Hit, SearchResult

_MAX_WIDTH = 100
_INDENT = " " * 4
# Two such parts leave a picture's path well inside every system's limit.
_NAME_PART_BYTES = 48


def search(
    question: options.Question = None,
    docs: options.Docs = None,
    collections: options.Collections = None,
    k: options.Hits = 10,
    no_context: options.NoContext = False,
    preset: options.Preset = None,
    group: Annotated[bool, Option("--group", help="Group the hits by document.")] = False,
    save: Annotated[
        Path | None, Option(metavar="DIR", help="Save each hit's page and heatmap as a PNG.")
    ] = None,
    batch: options.Batch = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the pages that answer a question."""
    from core.retrieval.results import SearchOptions

    def reply(source: "Source", query: str, within: tuple[str, ...]) -> None:
        result = source.search(query, SearchOptions(within, k, not no_context, bool(preset)))
        pictures = _save_pictures(source, result, save) if save else []
        if as_json:
            shape = asdict(result)
            for hit, picture in zip(shape["hits"], pictures, strict=False):
                hit["picture"] = str(picture)
            say_json(shape)
        else:
            _show(result, group)
            if pictures:
                warn(f"Saved {counted(len(pictures), 'picture')} in {pictures[0].parent}.")

    reply_to_each(question, batch, docs, collections, as_json, reply)


def _show(result: "SearchResult", group: bool) -> None:
    ranked = list(enumerate(result.hits, 1))
    if group:
        for doc in dict.fromkeys(hit.doc for hit in result.hits):
            say(f"{one_line(doc)}\n")
            for rank, hit in ranked:
                if hit.doc == doc:
                    _show_hit(f"{rank:>2}.", hit)
    else:
        for rank, hit in ranked:
            _show_hit(f"{rank:>2}. {one_line(hit.doc)},", hit)
    if not ranked:
        say("No page matches.")
    elif result.weak:
        warn("These are weak matches: the library may not hold the answer.")
    for notice in result.notices:
        warn(notice)


def _show_hit(lead: str, hit: "Hit") -> None:
    from core.answering.export import page_name

    say_strongly(f"{lead} {one_line(page_name(hit.page, hit.label))}, score {hit.score:.2f}")
    lenders = [
        f"+ {page_name(link.page, link.label)}, {link.reason}: {', '.join(link.words)}"
        for link in hit.context
        if link.words
    ]
    width = min(get_terminal_size().columns, _MAX_WIDTH)
    for line in filter(None, [" › ".join(hit.section), hit.snippet, *lenders]):
        say(textwrap.fill(one_line(line), width, initial_indent=_INDENT, subsequent_indent=_INDENT))
    say()


def _save_pictures(source: "Source", result: "SearchResult", folder: Path) -> list[Path]:
    from app.pictures import AT_ONCE, heated_page
    from core.encoders.threads import map_ahead

    def save(ranked: tuple[int, "Hit"]) -> Path:
        rank, hit = ranked
        name = f"{_name_part(result.query)}_{rank:02}_{_name_part(hit.doc)}_p{hit.page}.png"
        path = folder.expanduser() / name
        picture = heated_page(source, result.query, hit.doc, hit.page, kind="PNG")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(picture)
        except OSError as error:
            raise CmdrError(
                f"Cannot save in {folder} ({error.strerror}): choose another."
            ) from None
        return path

    return list(map_ahead(save, enumerate(result.hits, 1), AT_ONCE))


def _name_part(text: str) -> str:
    """The words of `text`. One that is cut short ends in a checksum, to tell it from its like."""
    words = "-".join(re.findall(r"\w+", text.removesuffix(".pdf"))).encode()
    if len(words) <= _NAME_PART_BYTES:
        return words.decode()
    return f"{words[:_NAME_PART_BYTES].decode(errors='ignore')}~{zlib.crc32(words):08x}"
