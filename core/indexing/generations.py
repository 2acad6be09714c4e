"""Which recipe the library is encoded with, and the change from one to the next.

Every document has an encoding job in every generation. Searches use the live generation until
the upcoming one is whole, and then one transaction swaps them.
"""

from dataclasses import asdict, dataclass, fields

from sqlmodel import Session, col, select

from core.encoders.recipe import Recipe, resolve_recipe
from core.errors import CmdrError
from storage.models import Document, Generation, Job
from storage.states import Stage, State


class RecipeError(CmdrError):
    """The fault is not the file's: nothing can be added with this recipe."""


@dataclass(frozen=True)
class Choices:
    """What a user said about encoding: the arguments of `resolve_recipe`."""

    encoder: str | None = None
    window: int | None = None
    stride: int | None = None
    pool: int | None = None
    adapter: str | None = None
    preset: str | None = None

    def over(self, current: Recipe | None) -> Recipe:
        """What was left unsaid stays as it is, unless it went with something that changed."""
        return resolve_recipe(**asdict(self), current=current)


def live(session: Session) -> Generation | None:
    return session.exec(select(Generation).filter_by(live=True)).first()


def upcoming(session: Session) -> Generation | None:
    return session.exec(select(Generation).filter_by(live=False)).first()


def recipe_of(generation: Generation | None) -> Recipe | None:
    return Recipe(**generation.recipe) if generation else None


def check_fits(session: Session, recipe: Recipe) -> None:
    """A search compares all documents' vectors, so a library has one recipe."""
    current = recipe_of(live(session))
    if current is None or recipe in (current, recipe_of(upcoming(session))) or _is_empty(session):
        return
    differences = ", ".join(
        f"{field.name} {getattr(current, field.name)} rather than {getattr(recipe, field.name)}"
        for field in fields(Recipe)
        if getattr(current, field.name) != getattr(recipe, field.name)
    )
    raise RecipeError(
        f"This library is indexed with {differences}: leave those options out, or give them to "
        "`cmdr reindex` to change the whole library."
    )


def adopt(session: Session, recipe: Recipe) -> None:
    """Make `recipe` an empty library's own."""
    check_fits(session, recipe)
    if _is_empty(session):
        begin(session, recipe)


def begin(session: Session, recipe: Recipe) -> None:
    """Queue every document for a new generation. One begun with this recipe goes on."""
    if (begun := upcoming(session)) and recipe_of(begun) == recipe:
        for job in session.exec(select(Job).filter_by(generation_id=begun.id)):
            if job.state != State.DONE:
                job.state, job.error = State.PENDING, None
    else:
        abandon(session)
        generation = Generation(recipe=asdict(recipe), live=False)
        session.add(generation)
        session.flush()
        session.add_all(encoding_job(each, generation) for each in session.exec(select(Document)))
    publish_if_whole(session)


def abandon(session: Session) -> bool:
    """Drop the upcoming generation, if there is one."""
    if generation := upcoming(session):
        session.delete(generation)
        session.flush()
    return generation is not None


def publish_if_whole(session: Session) -> None:
    """Swap the generations once no document would lose its vectors by it."""
    old, new = live(session), upcoming(session)
    if new is None:
        return
    if old:
        searchable = select(Job.document_id).filter_by(generation_id=old.id, state=State.DONE)
        unfinished = select(Job.id).where(Job.generation_id == new.id, Job.state != State.DONE)
        if session.exec(unfinished.where(col(Job.document_id).in_(searchable)).limit(1)).first():
            return
        session.delete(old)
        session.flush()
    new.live = True


def encoding_job(document: Document, generation: Generation) -> Job:
    """A text encoder needs the words that OCR finds. A visual one reads the page itself."""
    return Job(
        document_id=document.id,
        stage=Stage.ENCODE,
        after=Stage.OCR if generation.recipe["encoder"] == "text" else Stage.READ,
        generation_id=generation.id,
        total=document.pages,
    )


def _is_empty(session: Session) -> bool:
    return session.exec(select(Document.id).limit(1)).first() is None
