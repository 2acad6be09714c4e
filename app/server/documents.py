"""Routes that list and change the library's documents."""

from typing import Annotated
from urllib.parse import unquote

import anyio
from fastapi import APIRouter, Header, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from app.server.dependencies import ServedLibrary
from app.server.fields import NAME_LIMITS
from app.server.refusals import refusals
from core.documents.intake import MAX_BYTES
from core.errors import FileKindError
from core.indexing.names import checked
from core.library import DocumentStatus

router = APIRouter(prefix="/documents", tags=["documents"])

Doc = Annotated[str, Path(description="The document's name or its key.")]
Name = Annotated[str, Field(json_schema_extra=NAME_LIMITS)]
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Changes(BaseModel, extra="forbid"):
    """What is left out stays as it is."""

    name: Name | None = None
    collections: list[Name] | None = None


@router.get("")
def list_documents(library: ServedLibrary) -> list[DocumentStatus]:
    """In the order in which they were added."""
    return library.documents()


@router.post(
    "",
    status_code=202,
    response_description="Queued. `Location` is its job.",
    responses={200: {"model": DocumentStatus, "description": "It was indexed already."}}
    | refusals(415),
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
    max_body_size=MAX_BYTES,
)
async def add_document(
    request: Request,
    response: Response,
    library: ServedLibrary,
    name: Annotated[str, Query(examples=["pump.pdf"], json_schema_extra=NAME_LIMITS)],
    replace: Annotated[bool, Query(description="Succeed the document of this name.")] = False,
    x_document_password: Annotated[str, Header(description="Percent-encoded.")] = "",
) -> DocumentStatus:
    """The body is the file itself, of up to 1 GB: a PDF, an EPUB, a PNG, a JPEG or a TIFF."""
    name, password = checked(name), unquote(x_document_password) or None
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise FileKindError("Send the file itself, not a form: `curl --data-binary @FILE`.")
    with library.incoming() as folder:
        path = folder / "upload"  # The sender's name never reaches the file system.
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        added = await run_in_threadpool(
            library.add, path, name=name, password=password, replace=replace
        )
    if added.status == "ready":
        response.status_code = 200
    else:
        response.headers["Location"] = f"/api/jobs/{added.key}"
    return added


@router.get("/{doc:path}", responses=refusals(404))
def get_document(doc: Doc, library: ServedLibrary) -> DocumentStatus:
    return library.document(doc)


@router.patch("/{doc:path}", responses=refusals(404, 409))
def change_document(doc: Doc, changes: Changes, library: ServedLibrary) -> DocumentStatus:
    """Rename it, or set the collections that it is in."""
    key = library.document(doc).key
    # Checked first, so that a refusal changes nothing.
    collections = [checked(name) for name in changes.collections or ()]
    if changes.name is not None:
        library.rename(key, changes.name)
    if changes.collections is not None:
        library.set_collections(key, collections)
    return library.document(key)


@router.delete("/{doc:path}", status_code=204, responses=refusals(404))
def remove_document(doc: Doc, library: ServedLibrary) -> None:
    """Delete it and everything made from it."""
    library.remove(doc)
