"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from app.cli.completion import collection_names, document_names

Name = Annotated[
    str,
    Argument(
        metavar="NAME", help="A document, as `cmdr list` names it.", autocompletion=document_names
    ),
]
Names = Annotated[list[str] | None, Argument(metavar="[NAME]...", autocompletion=document_names)]
AsJson = Annotated[bool, Option("--json", help="Print JSON and nothing else.")]

Question = Annotated[
    str | None, Argument(metavar="QUESTION", help='In words, or an identifier or a "phrase".')
]
Docs = Annotated[
    list[str] | None,
    Option(
        "--doc",
        metavar="NAME",
        help="Only this document. May be repeated.",
        autocompletion=document_names,
    ),
]
Collections = Annotated[
    list[str] | None,
    Option(
        "--collection",
        metavar="NAME",
        help="Only this collection. May be repeated.",
        autocompletion=collection_names,
    ),
]
Hits = Annotated[int, Option("-k", metavar="N", help="How many pages to find.")]
NoContext = Annotated[bool, Option("--no-context", help="Score each page on its own.")]
Batch = Annotated[
    Path | None,
    Option(metavar="FILE", help='Questions as JSON lines, {"query", "doc"?}; - is standard input.'),
]
Preset = Annotated[
    Literal["paper"] | None,
    Option(help="The paper's method alone: w=4, s=2, unpooled, plain MaxSim."),
]

EndpointUrl = Annotated[
    str | None,
    Option("--endpoint", metavar="URL", help="An OpenAI-compatible server to write answers."),
]
EndpointModel = Annotated[
    str | None, Option("--endpoint-model", metavar="M", help="The model to ask there.")
]

Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Index on a Ray cluster: HOST:PORT of its head, or auto."),
]
Encoder = Annotated[
    str | None,
    Option(
        metavar="E",
        help="text, visual, or the hub name or folder of a ColBERT, ColQwen2, ColQwen2.5, "
        "ColPali or ColModernVBERT checkpoint.",
    ),
]
Window = Annotated[int | None, Option(metavar="W", help="Units encoded together.")]
Stride = Annotated[int | None, Option(metavar="S", help="Units from one window to the next.")]
Pool = Annotated[int | None, Option(metavar="N", help="Patches that share a vector.")]
Adapter = Annotated[
    str | None, Option(metavar="A|none", help="A LoRA adapter's hub name or folder.")
]
