"""From questions and their documents to a trainer."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from accelerate import PartialState

from core.encoders.recipe import Recipe
from core.encoders.windows import chunk
from core.errors import CmdrError
from core.evaluation.questions import Question, find_documents
from core.library import Library
from core.training.examples import Document, Example
from core.training.pinning import pin
from core.training.plan import Plan
from core.training.sources import PdfSource, open_sources
from core.training.trainee import Trainee, load_trainee
from core.training.trainer import STATE_FILE, Trainer


def claim_folder(folder: Path) -> None:
    """A library may be indexed with the model in a folder, so none is ever written over."""
    if any(folder.glob("*.safetensors")) and not (folder / STATE_FILE).is_file():
        raise CmdrError(f"{folder} holds a model already; choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def prepare(
    questions: Sequence[Question],
    held: Collection[str],
    documents: Library | Path,
    recipe: Recipe,
    plan: Plan,
    out: Path,
    work: Path,
    team: PartialState,
) -> Iterator[Trainer]:
    """Every question is checked before the model loads. `held` names documents not to train on."""
    with open_sources(documents, work) as sources:
        found = find_documents(questions, sources.open, lambda source: source.count)
        unseen = {found[doc].key for doc in held}
        taught = [question for question in questions if found[question.doc].key not in unseen]
        trainee = load_trainee(recipe, plan.layers, work / "features")
        yield Trainer(trainee, _examples(taught, found, trainee, recipe), recipe, plan, out, team)


def _examples(
    questions: Sequence[Question],
    sources: Mapping[str, PdfSource],
    trainee: Trainee,
    recipe: Recipe,
) -> list[Example]:
    """Copies of a file are one document, or each would be a wrong answer for the other."""
    asked = defaultdict(list)
    for question in questions:
        asked[sources[question.doc].key].append(question)
    examples = []
    for key, own in asked.items():
        source = sources[own[0].doc]
        windows = chunk(trainee.units(source, recipe.window), recipe.window, recipe.stride)
        examples += pin(own, Document(key, source, list(windows)))
    if not examples:
        raise CmdrError("No question is left whose page has text; check the pages that they name.")
    return examples
