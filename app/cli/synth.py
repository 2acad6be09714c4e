"""`cmdr synth`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli import options
from app.cli.access import open_library
from app.cli.question_sets import DocsFolder, explaining_files
from app.cli.stepping import with_progress
from app.cli.terminal import counted, say, warn
from core.errors import CmdrError
from core.settings import Settings


def synth(
    file: Annotated[
        Path,
        Argument(metavar="FILE", help="The questions, as .jsonl. One that exists is added to."),
    ],
    names: options.Docs = None,
    count: Annotated[int, Option(metavar="N", min=1, help="Stop at this many.")] = 3000,
    structural: Annotated[
        bool, Option("--structural", help="Use no model, even if an endpoint is set.")
    ] = False,
    docs: DocsFolder = None,
    url: options.EndpointUrl = None,
    model: options.EndpointModel = None,
    seed: Annotated[int, Option(metavar="N")] = 0,
) -> None:
    """Write training questions about your documents.

    If an endpoint is set, pages are sent there and its model writes the questions. Otherwise they
    are made from the documents' structure.
    """
    from core.answering.endpoint import Endpoint
    from core.evaluation.questions import read_questions
    from core.training.sources import open_sources
    from core.training.synthesis.collecting import collect, structural_asker
    from core.training.synthesis.written import Writer

    if file.suffix.lower() != ".jsonl":
        raise CmdrError(f"The questions are JSON Lines, so end the name in .jsonl, not {file}.")
    settings = Settings.load(endpoint=url, endpoint_model=model)
    endpoint = None if structural else Endpoint.from_settings(settings)
    if endpoint and docs:
        raise CmdrError(
            "A model's questions need search to find their context: add the documents to the "
            "library and leave out --docs, or use --structural."
        )
    with ExitStack() as stack:
        stack.enter_context(explaining_files())
        library = stack.enter_context(open_library())
        sources = stack.enter_context(open_sources(docs or library))
        if not (chosen := {name: sources.open(name) for name in names or sources.names()}):
            raise CmdrError("There is no document to ask about; `cmdr add` one, or give --docs.")
        if endpoint:
            warn(f"Sending pages to {endpoint.model} at {endpoint.destination}.")
        ask = Writer(library, endpoint).questions if endpoint else structural_asker(chosen, seed)
        counts = collect(ask, chosen, file, count, seed)
        before = next(counts)
        stages = ((held, f"from {counted(pages, 'page')}") for pages, held in enumerate(counts, 1))
        with_progress(stages, before, count, "question")
    if not file.stat().st_size:
        file.unlink()
        raise CmdrError("No page gave a question; that takes text which runs from page to page.")
    say(f"{file} holds {counted(len(read_questions(file)), 'question')}, for `cmdr train`.")
