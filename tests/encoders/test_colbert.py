import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from core.encoders import bert_runtime, checkpoints, graphs
from core.encoders.colbert import load_colbert
from core.encoders.document import encode_document

PASSAGE = (
    "The governor limits the turbine to 3,600 rpm. Before removing it, close the steam inlet and "
    "lock out breaker Q4; otherwise the rotor may turn. Table 9 lists shim thicknesses for each "
    "bearing. Revenue from spare parts fell by 4% in the third quarter, mostly in Canada."
)
PAGES = ["The relief valve opens at 12 bar.", "", "Clean it yearly.", "Oil the hinge.", "Done.", ""]


@pytest.fixture(scope="module")
def folder(text_recipe):
    return checkpoints.fetch(text_recipe.checkpoint, text_recipe.revision)


@pytest.fixture(scope="module")
def reference(folder):
    """sentence-transformers' vectors of a passage's word pieces, and of a question."""
    from sentence_transformers import MultiVectorEncoder

    model = MultiVectorEncoder(str(folder), device="cpu")
    passage = np.asarray(model.encode_document([PASSAGE])[0])[2:-1]
    return passage, np.asarray(model.encode_query(["How fast may it turn?"])[0])


def cosines(ours, theirs):
    assert ours.shape == theirs.shape
    return (ours.astype(np.float32) * theirs).sum(axis=1)


def test_a_passage_equals_sentence_transformers(colbert, text_recipe, reference, make_source):
    (page,) = encode_document(colbert, replace(text_recipe, pool=1), make_source([PASSAGE]))
    agreement = cosines(page.vectors, reference[0])
    assert agreement.mean() > 0.997 and agreement.min() > 0.97


def test_a_question_equals_sentence_transformers(colbert, reference):
    agreement = cosines(colbert.encode_query("How fast may it turn?").vectors, reference[1])
    assert agreement.mean() > 0.997 and agreement.min() > 0.97


def test_the_weights_for_cpus_that_saturate_are_accurate_too(
    folder, text_recipe, reference, make_source, graph_cache, monkeypatch
):
    monkeypatch.setattr(bert_runtime, "weight_limit", lambda: graphs.HALF_RANGE)
    encoder = load_colbert(folder, None, "stock")
    (page,) = encode_document(encoder, replace(text_recipe, pool=1), make_source([PASSAGE]))
    assert cosines(page.vectors, reference[0]).mean() > 0.995


def test_a_questions_spans_name_its_words(colbert):
    question = "Größe of the [MASK] \udcff valve"
    query = colbert.encode_query(question)
    words = "".join(question[start:end] for start, end in query.spans)
    assert words == question.replace(" ", "")
    assert query.vectors.shape == (32, colbert.dim)


@pytest.mark.parametrize(("words", "vectors"), [(0, 32), (60, 63), (700, 512)])
def test_only_the_models_positions_limit_a_question(colbert, words, vectors):
    assert len(colbert.encode_query("valve " * words).vectors) == vectors


def test_every_page_is_reported_with_its_window(colbert, text_recipe, make_source):
    recipe = replace(text_recipe, window=3, stride=2)
    pages = list(encode_document(colbert, recipe, make_source(PAGES)))
    assert [page.page for page in pages] == [1, 2, 3, 4, 5, 6]
    assert [page.window for page in pages] == [(1, 4), (2, 2), (1, 4), (1, 4), (4, 5), (6, 6)]
    assert pages[1].vectors.shape == (0, colbert.dim) and pages[1].boxes.shape == (0, 4)
    assert pages[0].vectors.dtype == np.float16 and len(pages[0].vectors) == 3
    for page in pages:
        assert (page.boxes[:, 1] == page.page).all()
        assert len(page.members) == len(page.boxes) == len(page.offsets)


def test_a_window_gives_context_and_nothing_outside_it_does(colbert, text_recipe, make_source):
    def third_page(texts, window):
        recipe = replace(text_recipe, window=window, stride=window, pool=1)
        return list(encode_document(colbert, recipe, make_source(texts)))[2].vectors

    other_first, other_last = ["The chimney is brick.", *PAGES[1:]], [*PAGES[:3], "Paint it."]
    assert cosines(third_page(PAGES, 2), third_page(other_first, 2)).min() < 0.95
    assert (third_page(PAGES, 2) == third_page(other_last, 2)).all()
    assert (third_page(PAGES, 1) == third_page(other_first, 1)).all()


@pytest.mark.parametrize(("window", "stride"), [(1, 1), (4, 2), (3, 3), (16, 5)])
def test_resuming_gives_the_same_vectors(tiny_colbert, make_source, window, stride):
    from core.encoders.loading import load_encoder
    from core.encoders.recipe import resolve_recipe

    recipe = resolve_recipe(str(tiny_colbert()[0]), window, stride)
    encoder, source = load_encoder(recipe), make_source([PASSAGE, *PAGES, PASSAGE])
    whole = list(encode_document(encoder, recipe, source))
    for first in range(2, source.count + 2):
        resumed = encode_document(encoder, recipe, source, first)
        for ours, theirs in zip(resumed, whole[first - 1 :], strict=True):
            assert (ours.page, ours.window) == (theirs.page, theirs.window)
            assert np.array_equal(ours.vectors, theirs.vectors)


def test_questions_from_many_threads_do_not_disturb_each_other(colbert):
    questions = [*PAGES, *PAGES]
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(colbert.encode_query, questions))
    for question, answer in zip(questions, answers, strict=True):
        assert (answer.vectors == colbert.encode_query(question).vectors).all()


def test_cached_models_start_without_torch_or_a_network(colbert):
    from core.encoders.reranker import load_reranker

    load_reranker()
    program = """
import sys
from core.encoders import hardware, loading, recipe
hardware.installed_gpu = lambda: None
attempts = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo")
                 and attempts.append(event))
loading.load_models(recipe.resolve_recipe())
print(attempts, sorted({"torch", "transformers", "pymupdf", "gradio"} & set(sys.modules)))
"""
    root = Path(__file__).parents[2]
    run = subprocess.run([sys.executable, "-c", program], cwd=root, capture_output=True, text=True)
    assert run.stdout.strip() == "[] []", run.stderr
