import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from core.retrieval.maxsim import maxsim as searched
from core.training.loss import Role, cmcl, maxsim, mean_cosine

P, C, D, B, N = Role.POSITIVE, Role.IN_CHUNK, Role.IN_DOCUMENT, Role.IN_BATCH, Role.NONE


@pytest.mark.parametrize(("weight", "expected"), [(1, 1.40761), (0, 0.04859), (0.5, 0.72810)])
def test_values_worked_out_on_paper(weight, expected):
    # Over τ the negatives stand +1, −1 and −3 from the positive: ln(1 + e + 1/e) and ln(1 + e⁻³).
    scores = torch.tensor([[0.60, 0.62, 0.58, 0.54, 0.99]])
    loss = cmcl(scores, torch.tensor([[P, C, D, B, N]]), weight)
    assert loss.item() == pytest.approx(expected, abs=1e-4)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.data(), st.floats(0, 1))
def test_it_is_the_papers_formula(data, weight):
    row = st.lists(st.sampled_from([C, D, B, N]), min_size=4, max_size=4)
    roles = [data.draw(st.permutations([P, *data.draw(row)])) for _ in range(3)]
    scores = [[data.draw(st.floats(-1, 1)) for _ in own] for own in roles]

    def term(own, values, kinds):
        pairs = list(zip(own, values, strict=True))
        total = sum(math.exp(value / 0.02) for role, value in pairs if role in (P, *kinds))
        return -math.log(math.exp(values[own.index(P)] / 0.02) / total)

    expected = sum(
        weight * term(own, values, (C, D)) + (1 - weight) * term(own, values, (B,))
        for own, values in zip(roles, scores, strict=True)
    )
    given_scores = torch.tensor(scores, dtype=torch.float64, requires_grad=True)
    loss = cmcl(given_scores, torch.tensor(roles), weight)
    loss.backward()
    assert loss.item() == pytest.approx(expected / 3, abs=1e-9)
    assert not given_scores.grad[torch.tensor(roles) == N].any()


def test_training_scores_as_search_does_over_the_questions_length():
    torch.manual_seed(0)
    queries, units = (
        [torch.nn.functional.normalize(torch.randn(count, 8)) for count in counts]
        for counts in ((3, 5), (1, 4, 9))
    )
    expected = [[searched(q.numpy(), u.numpy()) / len(q) for u in units] for q in queries]
    torch.testing.assert_close(maxsim(queries, units), torch.tensor(expected))


def test_mean_pooling_compares_one_vector_for_each_side():
    unit = torch.tensor([[1.0, 0.0], [0.0, 1.0]])
    assert mean_cosine([unit[:1]], [unit]).item() == pytest.approx(math.sqrt(0.5))
