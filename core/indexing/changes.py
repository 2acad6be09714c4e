"""Changes to a library's documents, each made inside the caller's transaction."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from core.errors import ConflictError
from core.indexing import generations, names
from storage.keywords import keyword_index
from storage.models import Document, Generation, Job
from storage.states import Stage, State


def queue(session: Session, document: Document) -> None:
    """All of a document's jobs, from the start."""
    session.add(Job(document_id=document.id, stage=Stage.READ, total=document.pages))
    session.add(Job(document_id=document.id, stage=Stage.OCR, after=Stage.READ, total=0))
    for generation in session.exec(select(Generation)).all():
        session.add(generations.encoding_job(document, generation))


def cancel(session: Session, document: Document) -> None:
    """What is finished stays, for searching and for `retry`."""
    for job in unfinished_jobs(session, document):
        if job.state == State.PENDING:
            job.state, job.worker_id = State.CANCELLED, None


def retry(session: Session, document: Document) -> None:
    for job in unfinished_jobs(session, document):
        job.state, job.error = State.PENDING, None


def rename(session: Session, document: Document, name: str) -> None:
    name = names.checked(name)
    if name != document.name and names.holder(session, name):
        raise ConflictError(f'Another document is already named "{name}": choose a different name.')
    document.name = name


def set_collections(document: Document, collections: Sequence[str]) -> None:
    document.collections = sorted(set(map(names.checked, collections)))


def remove(session: Session, document: Document) -> None:
    """Its pages and jobs go with it, and `Store.tidy` then deletes its files."""
    session.delete(document)
    session.flush()
    keyword_index(session).purge()


def replace(session: Session, old: Document, new: Document) -> None:
    """Have `new` take the place of `old` once it is ready. The latest such wish wins."""
    for rival in session.exec(select(Document).filter_by(replaces=old.id)).all():
        if rival.id != new.id:
            remove(session, rival)
    if new.id != old.id:
        new.replaces = old.id


def publish(session: Session) -> None:
    """Swap in the generation and the replacements that have become whole."""
    for new in session.exec(select(Document).where(col(Document.replaces).is_not(None))).all():
        old = session.get(Document, new.replaces)
        if old and not unfinished_jobs(session, new):
            remove(session, old)
            new.name, new.replaces = old.name, None
            set_collections(new, old.collections + new.collections)
    generations.publish_if_whole(session)


def unfinished_jobs(session: Session, document: Document) -> Sequence[Job]:
    unfinished = select(Job).where(Job.document_id == document.id, Job.state != State.DONE)
    return session.exec(unfinished).all()
