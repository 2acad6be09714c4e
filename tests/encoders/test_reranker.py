import numpy as np
import pytest

from core.encoders import checkpoints
from core.encoders.reranker import DEFAULT, load_reranker
from core.errors import CmdrError

QUESTION = "At what pressure does the relief valve open?"
PASSAGES = [
    "The relief valve opens at 12 bar and closes again at 10.",
    "Inspect the relief valve once a year.",
    "The warranty does not cover paint.",
    "",
    "The pump is quiet. " * 150,
]


def test_scores_equal_sentence_transformers():
    from sentence_transformers import CrossEncoder

    folder = checkpoints.fetch(DEFAULT, checkpoints.identify(DEFAULT)[0])
    expected = CrossEncoder(str(folder), device="cpu").predict([(QUESTION, p) for p in PASSAGES])
    np.testing.assert_allclose(load_reranker().score(QUESTION, PASSAGES), expected, atol=0.3)


def test_a_score_does_not_depend_on_the_other_passages():
    reranker = load_reranker()
    alone = [reranker.score(QUESTION, [passage])[0] for passage in PASSAGES]
    assert reranker.score(QUESTION, PASSAGES).tolist() == alone
    assert reranker.score(QUESTION, []).shape == (0,)


def test_another_kind_of_model_is_refused(text_recipe):
    with pytest.raises(CmdrError, match="not a BERT cross-encoder"):
        load_reranker(text_recipe.checkpoint)
