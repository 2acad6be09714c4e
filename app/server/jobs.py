"""Routes that follow and steer indexing. To a caller, all of a document's stages are one job."""

from typing import Annotated

from fastapi import APIRouter, Path

from app.server.dependencies import ServedLibrary
from app.server.refusals import refusals
from core.library import DocumentStatus

router = APIRouter(prefix="/jobs", tags=["jobs"])

Key = Annotated[str, Path(description="The document's key.")]


@router.get("")
def list_jobs(library: ServedLibrary) -> list[DocumentStatus]:
    """The documents that are not ready: queued, under way, failed or cancelled."""
    return [document for document in library.documents() if document.status != "ready"]


@router.get("/{key}", responses=refusals(404))
def get_job(key: Key, library: ServedLibrary) -> DocumentStatus:
    """Ask again until `status` is `ready`, `failed` or `cancelled`."""
    return library.document(key)


@router.post("/{key}/cancel", responses=refusals(404))
def cancel_job(key: Key, library: ServedLibrary) -> DocumentStatus:
    """Stop indexing. What is done is kept."""
    library.cancel(key)
    return library.document(key)


@router.post("/{key}/retry", responses=refusals(404))
def retry_job(key: Key, library: ServedLibrary) -> DocumentStatus:
    """Go on from where a failed or cancelled job stopped."""
    library.retry(key)
    return library.document(key)
