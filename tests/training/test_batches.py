from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from core.encoders.encoder import Unit
from core.encoders.windows import chunk
from core.evaluation.questions import Question
from core.training.batches import make_batch, schedule
from core.training.examples import Document, Example
from core.training.loss import Role
from core.training.pinning import pin
from core.training.plan import Plan
from tests.encoders.conftest import Texts


def document(key, pages, window=4, stride=2):
    return Document(key, None, list(chunk(map(Unit, pages), window, stride)))


def cast(batch, row):
    """For each role, the documents and pages that have it."""
    units = [(doc.key, doc.units[u].page) for doc, w in batch.windows for u in doc.kept(w)]
    pairs = list(zip(units, batch.roles[row], strict=True))
    return {role: [unit for unit, own in pairs if own == role] for role in Role}


def two_questions(**switches):
    a, b = document("a", range(1, 13)), document("b", range(1, 3))
    examples = [Example("?", a, 6, (7, 8)), Example("?", b, 0, (1,))]
    return cast(make_batch(examples, Plan(**switches), 0), 0)


def test_the_three_kinds_of_negative():
    roles = two_questions()
    assert roles[Role.POSITIVE] == [("a", 7)]
    assert roles[Role.IN_CHUNK] == [("a", 5), ("a", 6)]
    assert len(roles[Role.IN_DOCUMENT]) == 2
    assert roles[Role.IN_BATCH] == [("b", 1), ("b", 2)]
    assert ("a", 8) in roles[Role.NONE]


def test_each_ablation_drops_its_own_negatives():
    def kinds(**switches):
        return {role for role, own in two_questions(**switches).items() if own} - {Role.NONE}

    assert kinds(in_chunk=False) == {Role.POSITIVE, Role.IN_DOCUMENT, Role.IN_BATCH}
    assert kinds(in_document=0) == {Role.POSITIVE, Role.IN_CHUNK, Role.IN_BATCH}
    assert kinds(context_weight=0) == {Role.POSITIVE, Role.IN_BATCH}


@st.composite
def courses(draw):
    window = draw(st.integers(1, 4))
    stride, examples = draw(st.integers(1, window)), []
    for key in "abc":
        pages = sorted(draw(st.lists(st.integers(1, 8), min_size=1, max_size=20)))
        own = document(key, pages, window, stride)
        for unit in draw(st.lists(st.integers(0, len(pages) - 1), min_size=1, max_size=6)):
            right = (pages[unit], draw(st.integers(1, 8)))
            examples.append(Example(str(len(examples)), own, unit, right))
    return examples, Plan(epochs=2, batch=draw(st.integers(2, 12)), in_document=3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(courses())
def test_no_right_page_is_ever_a_negative_and_every_question_has_its_turns(course):
    examples, plan = course
    steps = schedule(examples, plan)
    assert Counter(each for step in steps for each in step) == dict.fromkeys(examples, 2)
    for number, step in enumerate(steps):
        assert 0 < len(step) <= plan.batch
        batch = make_batch(step, plan, number)
        for row, example in enumerate(step):
            roles, own = cast(batch, row), example.document
            assert roles[Role.POSITIVE] == [(own.key, example.pages[0])]
            near = roles[Role.IN_CHUNK] + roles[Role.IN_DOCUMENT]
            assert all(key == own.key and page not in example.pages for key, page in near)
            assert all(key != own.key for key, _ in roles[Role.IN_BATCH])
            wrong = sum(unit.page not in example.pages for unit in own.units)
            assert len(roles[Role.IN_DOCUMENT]) == min(3, wrong - len(roles[Role.IN_CHUNK]))


def test_evidence_picks_the_passage_and_a_blank_page_gives_no_example(tiny_colbert):
    from core.encoders.colbert_checkpoint import read_colbert
    from core.encoders.colbert_inputs import ColbertInputs

    source = Texts(["the pump has a gland nut\n\nwhich takes forty newtons", ""])
    units = ColbertInputs(read_colbert(tiny_colbert()[0])).passages(source, range(1, 3), 4)
    questions = [
        Question("gland nut", "a", (1,)),
        Question("gland nut", "a", (1,), evidence="takes forty"),
        Question("gland nut", "a", (2,)),
    ]
    examples = pin(questions, Document("a", source, list(chunk(units, 4, 2))))
    assert [each.unit for each in examples] == [0, 1]
