"""How far each document has got, as people are told it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlmodel import Session, col, select

from core.indexing.processes import live_workers
from storage.models import Document, Generation, Job, Stage, State, StoredPage

Status = Literal["queued", "reading", "indexing", "ready", "failed", "cancelled"]

# Rough seconds a page on a laptop. They weigh the stages in one progress bar.
_USUAL_PACE = {Stage.READ: 0.005, Stage.OCR: 1.0, Stage.ENCODE: 0.15}


@dataclass(frozen=True)
class PageProblem:
    page: int
    problem: str


@dataclass(frozen=True)
class DocumentStatus:
    """One document of the library.

    Attributes:
        key: the content hash.
        size: bytes of the library's copy.
        status: "queued" whenever nothing is working on an unfinished document.
        searchable: whether it answers already, if only to keywords.
        progress: from 0 to 1.
        seconds_left: None until a pace has been measured, and while it is queued.
        problems: the pages that could not be read.
        replaces: the document whose name and place it takes once it is ready.
    """

    doc: str
    key: str
    title: str
    pages: int
    size: int
    status: Status
    searchable: bool
    progress: float
    seconds_left: float | None
    error: str | None
    problems: tuple[PageProblem, ...]
    collections: tuple[str, ...]
    replaces: str | None

    @property
    def settled(self) -> bool:
        return self.status in ("ready", "failed", "cancelled")


def statuses(session: Session, keys: Collection[str] | None = None) -> list[DocumentStatus]:
    """Of the documents with these keys, or of all, in the order in which they were added."""
    chosen = select(Document).order_by(col(Document.id))
    if keys is not None:
        chosen = chosen.where(col(Document.key).in_(keys))
    ids = chosen.with_only_columns(col(Document.id))
    jobs, problems = defaultdict(list), defaultdict(list)
    for job in session.exec(select(Job).where(col(Job.document_id).in_(ids))):
        jobs[job.document_id].append(job)
    faulty = select(StoredPage.document_id, StoredPage.number, StoredPage.problem)
    for document_id, number, problem in session.exec(
        faulty.where(col(StoredPage.problem).is_not(None))
    ):
        problems[document_id].append(PageProblem(number, str(problem)))
    workers = live_workers(session)
    upcoming = session.exec(select(Generation.id).filter_by(live=False)).first()

    def describe(document: Document) -> DocumentStatus:
        own = jobs[document.id]
        status = _status(own, workers)
        old = session.get(Document, document.replaces) if document.replaces else None
        return DocumentStatus(
            doc=document.name,
            key=document.key,
            title=document.title,
            pages=document.pages,
            size=document.size,
            status=status,
            searchable=any(job.stage == Stage.READ and job.state == State.DONE for job in own),
            progress=_progress(own, upcoming),
            seconds_left=_seconds_left(own) if status == "indexing" else None,
            error=next((job.error for job in own if job.error), None),
            problems=tuple(problems[document.id]),
            collections=tuple(document.collections),
            replaces=old.name if old else None,
        )

    return [describe(document) for document in session.exec(chosen).all()]


def _status(jobs: Sequence[Job], workers: Collection[str]) -> Status:
    if running := {job.stage for job in jobs if job.worker_id in workers}:
        return "reading" if Stage.READ in running else "indexing"
    states = {job.state for job in jobs}
    if State.FAILED in states:
        return "failed"
    if State.CANCELLED in states:
        return "cancelled"
    return "queued" if State.PENDING in states else "ready"


def _progress(jobs: Sequence[Job], upcoming: int | None) -> float:
    if upcoming and all(job.state == State.DONE for job in jobs if job.generation_id != upcoming):
        jobs = [job for job in jobs if job.generation_id == upcoming]
    done = sum(job.done * _USUAL_PACE[job.stage] for job in jobs)
    return round(done / sum(job.total * _USUAL_PACE[job.stage] for job in jobs), 4)


def _seconds_left(jobs: Sequence[Job]) -> float | None:
    left = [job for job in jobs if job.state == State.PENDING]
    if not any(job.pace for job in left):
        return None
    return round(sum((job.total - job.done) * (job.pace or _USUAL_PACE[job.stage]) for job in left))
