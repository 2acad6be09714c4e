"""How far each document has got, as people are told it.

The queries are plain SQL because importing SQLModel would triple the time that `cmdr list` takes.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from core.indexing.processes import live_workers
from storage.plain_sql import PlainSql
from storage.states import Stage, State

Status = Literal["queued", "reading", "indexing", "ready", "failed", "cancelled"]

# Rough seconds a page on a laptop. They weigh the stages in one progress bar.
_USUAL_PACE = {Stage.READ: 0.005, Stage.OCR: 1.0, Stage.ENCODE: 0.15}

_DOCUMENTS = """
    SELECT d.id, d.key, d.name, d.title, d.pages, d.size,
        CAST(d.collections AS TEXT) AS collections, old.name AS replaces
    FROM document d LEFT JOIN document old ON old.id = d.replaces WHERE {chosen} ORDER BY d.id
"""
_JOBS = """
    SELECT job.*, NOT coalesce(live, TRUE) AS upcoming
    FROM job JOIN document d ON d.id = document_id LEFT JOIN generation g ON g.id = generation_id
    WHERE {chosen}
"""
_PROBLEMS = """
    SELECT document_id, number, problem FROM page JOIN document d ON d.id = document_id
    WHERE problem IS NOT NULL AND {chosen} ORDER BY document_id, number
"""

# A row of `_JOBS`.
Job = Any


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


def statuses(connection: PlainSql, keys: Collection[str] | None = None) -> list[DocumentStatus]:
    """Of the documents with these keys, or of all, in the order in which they were added."""
    # Keys are hexadecimal, and may be more than a statement can have parameters.
    listed = "', '".join(filter(str.isalnum, keys or ()))
    chosen = "TRUE" if keys is None else f"d.key IN ('{listed}')"
    jobs, problems = defaultdict(list), defaultdict(list)
    for job in connection.exec_driver_sql(_JOBS.format(chosen=chosen)):
        jobs[job.document_id].append(job)
    for page in connection.exec_driver_sql(_PROBLEMS.format(chosen=chosen)):
        problems[page.document_id].append(PageProblem(page.number, page.problem))
    workers = live_workers(connection)

    def describe(document: Any) -> DocumentStatus:
        own = jobs[document.id]
        status = _status(own, workers)
        return DocumentStatus(
            doc=document.name,
            key=document.key,
            title=document.title,
            pages=document.pages,
            size=document.size,
            status=status,
            searchable=any(job.stage == Stage.READ and job.state == State.DONE for job in own),
            progress=_progress(own),
            seconds_left=_seconds_left(own) if status == "indexing" else None,
            error=next((job.error for job in own if job.error), None),
            problems=tuple(problems[document.id]),
            collections=tuple(json.loads(document.collections)),
            replaces=document.replaces,
        )

    return list(map(describe, connection.exec_driver_sql(_DOCUMENTS.format(chosen=chosen))))


def _status(jobs: Sequence[Job], workers: Collection[str]) -> Status:
    if running := {job.stage for job in jobs if job.worker_id in workers}:
        return "reading" if Stage.READ in running else "indexing"
    states = {job.state for job in jobs}
    if State.FAILED in states:
        return "failed"
    if State.CANCELLED in states:
        return "cancelled"
    return "queued" if State.PENDING in states else "ready"


def _progress(jobs: Sequence[Job]) -> float:
    if all(job.state == State.DONE for job in jobs if not job.upcoming):
        jobs = [job for job in jobs if job.upcoming] or jobs
    done = sum(job.done * _USUAL_PACE[job.stage] for job in jobs)
    return round(done / sum(job.total * _USUAL_PACE[job.stage] for job in jobs), 4)


def _seconds_left(jobs: Sequence[Job]) -> float | None:
    left = [job for job in jobs if job.state == State.PENDING]
    if not any(job.pace for job in left):
        return None
    return round(sum((job.total - job.done) * (job.pace or _USUAL_PACE[job.stage]) for job in left))
