"""The job queue: who does what next, and the lease that lets only one worker write for a job."""

import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy.orm import aliased
from sqlmodel import Session, col, delete, or_, select, update
from sqlmodel.sql.expression import SelectOfScalar

from core.encoders.hardware import usable_gpu
from core.encoders.recipe import Recipe
from core.indexing import changes, generations, names
from core.indexing.failures import cause_of
from core.indexing.processes import live_workers
from core.indexing.store import Store
from storage.models import Document, Generation, Job, Worker
from storage.plain_sql import now
from storage.states import Stage, State

# Begins the id of a worker that has a cluster behind it, and so takes jobs from those that do not.
BULK = "bulk-"

_ANY_PENDING = select(Job.id).filter_by(state=State.PENDING).limit(1)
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
    def write(self, one_row: bool = False) -> Iterator[tuple[Session, Job]]:
        """A transaction that happens only while the job is still this worker's.

        With `one_row` it may change nothing in the catalog but the job, and holds up nobody else.
        """
        with self.store.write(one_row) as session:
            job = session.get(Job, self.job.id, with_for_update=True)
            if job is None or job.worker_id != self.worker:
                raise Interrupted
            yield session, job

    def end(self, state: State, error: str | None = None) -> None:
        with self.write() as (session, job):
            job.state, job.error, job.worker_id = state, error, None
            changes.publish(session)

    @contextmanager
    def attempt(self, stopping: Callable[[], bool]) -> Iterator[None]:
        """Whatever goes wrong inside ends this job's lease, and does not stop the queue."""
        try:
            with self.store.explaining():
                yield
        except Exception as error:  # noqa: BLE001 - the job keeps the cause.
            with suppress(Interrupted):
                if isinstance(error, Interrupted) or stopping():
                    self.end(State.PENDING)
                else:
                    self.end(State.FAILED, cause_of(error))


def next_job(session: Session, worker: str, stages: Sequence[Stage]) -> Job | None:
    """The most urgent job that can start and that no rival holds. It may be this worker's own."""
    rivals = _rivals(session, worker)
    job = session.exec(_free(stages, rivals)).first()
    if job and job.stage == Stage.ENCODE and not (worker.startswith(BULK) or usable_gpu()):
        # Encoding would take half the cores from reading, which keywords are waiting for.
        reading = session.exec(_free([Stage.READ], rivals)).first()
        if reading and _wanted(session, reading) >= _wanted(session, job):
            return None
    return job


def available(store: Store, worker: str, stages: Sequence[Stage]) -> bool:
    """Asked several times a second, so an idle library answers from one index."""
    with store.read() as session:
        return bool(session.scalar(_ANY_PENDING) and next_job(session, worker, stages))


def claim(store: Store, worker: str, stages: Sequence[Stage]) -> Lease | None:
    if not available(store, worker, stages):
        return None
    with store.write() as session:
        beat(session, worker)
        job = next_job(session, worker, stages)
        return _lease(store, session, worker, job) if job else None


def claim_pages(store: Store, worker: str, stage: Stage, pages: int) -> list[Lease]:
    """The most urgent jobs of a stage, until they come to this many pages."""
    taken = []
    with store.write() as session:
        beat(session, worker)
        for job in session.exec(_free([stage], _rivals(session, worker)).limit(pages)).all():
            if pages > 0:
                taken.append(_lease(store, session, worker, job))
                pages -= job.total - job.done
    return taken


def _rivals(session: Session, worker: str) -> set[str]:
    others = live_workers(session.connection()) - {worker}
    return {each for each in others if each.startswith(BULK) or not worker.startswith(BULK)}


def _free(stages: Sequence[Stage], rivals: set[str]) -> SelectOfScalar[Job]:
    holder = col(Job.worker_id)
    return _RUNNABLE.where(col(Job.stage).in_(stages), or_(holder.is_(None), holder.not_in(rivals)))


def _wanted(session: Session, job: Job) -> float:
    return session.get_one(Document, job.document_id).wanted


def _lease(store: Store, session: Session, worker: str, job: Job) -> Lease:
    job.worker_id = worker
    generation = session.get(Generation, job.generation_id) if job.generation_id else None
    document = session.get_one(Document, job.document_id)
    return Lease(store, worker, job, document, generations.recipe_of(generation))


def beat(session: Session, worker: str) -> None:
    """Renew this worker's leases, and end those of dead workers."""
    connection, host = session.connection(), socket.gethostname()
    session.merge(Worker(id=worker, host=host, pid=os.getpid(), heartbeat=now(connection)))
    session.flush()
    session.exec(delete(Worker).where(col(Worker.id).not_in(live_workers(connection))))


def leave(session: Session, worker: str) -> None:
    session.exec(delete(Worker).where(col(Worker.id) == worker))


def hurry(session: Session, keys: Sequence[str]) -> None:
    """Put these documents at the head of the queue."""
    wanted = update(Document).values(wanted=now(session.connection()))
    for some in names.batches(keys):
        session.exec(wanted.where(col(Document.key).in_(some)))
