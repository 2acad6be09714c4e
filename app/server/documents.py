"""Routes that list and change the library's documents."""

from dataclasses import asdict
from typing import Annotated
from urllib.parse import unquote

import anyio
from fastapi import APIRouter, Header, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from app.server.dependencies import ServedLibrary
from app.server.shapes import Json
from core.documents.intake import MAX_BYTES, SUFFIXES
from core.sample import EXAMPLES, SAMPLE_NAME

router = APIRouter(prefix="/api")


class Document(BaseModel):
    doc: str


class Rename(Document):
    name: str


class Collections(Document):
    collections: list[str]


@router.get("/library")
def library_status(library: ServedLibrary) -> Json:
    """Everything that the screen shows about the library. It asks again while jobs run."""
    return asdict(library.state()) | {
        "documents": [asdict(document) for document in library.documents()],
        "suffixes": sorted(SUFFIXES),
        "max_bytes": MAX_BYTES,
        "sample": {"doc": SAMPLE_NAME, "questions": [example.question for example in EXAMPLES]},
    }


@router.post("/documents", max_body_size=MAX_BYTES)
async def upload(
    request: Request,
    library: ServedLibrary,
    name: str,
    replace: bool = False,
    x_document_password: Annotated[str | None, Header()] = None,
) -> Json:
    """The body is the file. Its password, percent-encoded, goes in a header and so in no log."""
    password = unquote(x_document_password) if x_document_password else None
    with library.incoming() as folder:
        path = folder / "upload"  # The sender's name never reaches the file system.
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        added = await run_in_threadpool(
            library.add, path, name=name, password=password, replace=replace
        )
    return asdict(added)


@router.post("/documents/sample")
def add_sample(library: ServedLibrary) -> Json:
    return asdict(library.add_sample())


@router.post("/documents/cancel", status_code=204)
def cancel(body: Document, library: ServedLibrary) -> None:
    library.cancel(body.doc)


@router.post("/documents/retry", status_code=204)
def retry(body: Document, library: ServedLibrary) -> None:
    library.retry(body.doc)


@router.post("/documents/rename", status_code=204)
def rename(body: Rename, library: ServedLibrary) -> None:
    library.rename(body.doc, body.name)


@router.post("/documents/collections", status_code=204)
def set_collections(body: Collections, library: ServedLibrary) -> None:
    library.set_collections(body.doc, body.collections)


@router.post("/documents/remove", status_code=204)
def remove(body: Document, library: ServedLibrary) -> None:
    library.remove(body.doc)
