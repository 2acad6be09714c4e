"""The job queue: who does what next, and the lease that lets only one worker write for a job."""

import os
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy.orm import aliased
from sqlmodel import Session, col, delete, or_, select, update

from core.encoders.recipe import Recipe
from core.indexing import changes, generations
from core.indexing.processes import live_workers
from core.indexing.store import Store
from storage.models import Document, Generation, Job, Stage, State, Worker

_earlier = aliased(Job)
_BLOCKED = select(_earlier.id).where(
    _earlier.document_id == Job.document_id,
    _earlier.id != Job.id,
    or_(_earlier.stage == Job.after, _earlier.stage == Stage.READ),
    _earlier.state != State.DONE,
)
_RUNNABLE = (
    select(Job)
    .join(Document, col(Document.id) == Job.document_id)
    .where(Job.state == State.PENDING, ~_BLOCKED.exists())
    # Text layers first, since keywords need them. Short documents first makes the least waiting.
    .order_by(col(Job.stage) != Stage.READ, col(Document.wanted).desc(), col(Document.pages))
    .order_by(col(Document.id), col(Job.generation_id))
    .limit(1)
)


class Interrupted(Exception):
    """The job was cancelled, removed or taken over, or must give way. Its checkpoints stand."""


@dataclass(frozen=True)
class Lease:
    """A job as it was when `worker` took it. `recipe` is an encoding job's."""

    store: Store
    worker: str
    job: Job
    document: Document
    recipe: Recipe | None

    @contextmanager
    def write(self) -> Iterator[tuple[Session, Job]]:
        """A transaction that happens only while the job is still this worker's."""
        with self.store.write() as session:
            job = session.get(Job, self.job.id)
            if job is None or job.worker_id != self.worker:
                raise Interrupted
            yield session, job

    def end(self, state: State, error: str | None = None) -> None:
        with self.write() as (session, job):
            job.state, job.error, job.worker_id = state, error, None
            changes.publish(session)


def next_job(session: Session, worker: str, stages: Sequence[Stage]) -> Job | None:
    """The most urgent job that can start and that no other live worker holds."""
    holder = col(Job.worker_id)
    free = or_(holder.is_(None), holder.not_in(live_workers(session) - {worker}))
    return session.exec(_RUNNABLE.where(col(Job.stage).in_(stages), free)).first()


def claim(store: Store, worker: str, stages: Sequence[Stage]) -> Lease | None:
    with store.read() as session:
        if next_job(session, worker, stages) is None:
            return None
    with store.write() as session:
        beat(session, worker)
        job = next_job(session, worker, stages)
        if job is None:
            return None
        job.worker_id = worker
        generation = session.get(Generation, job.generation_id) if job.generation_id else None
        document = session.get_one(Document, job.document_id)
        return Lease(store, worker, job, document, generations.recipe_of(generation))


def beat(session: Session, worker: str) -> None:
    """Renew this worker's leases, and end those of dead workers."""
    here = Worker(id=worker, host=socket.gethostname(), pid=os.getpid(), heartbeat=time.time())
    session.merge(here)
    session.exec(delete(Worker).where(col(Worker.id).not_in(live_workers(session))))


def leave(session: Session, worker: str) -> None:
    session.exec(delete(Worker).where(col(Worker.id) == worker))


def hurry(session: Session, keys: Sequence[str]) -> None:
    """Put these documents at the head of the queue."""
    session.exec(update(Document).where(col(Document.key).in_(keys)).values(wanted=time.time()))
