import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.retrieval import maxsim as module
from core.retrieval.maxsim import NO_MATCH, best_matches, maxsim, quantise


def unit(random, count, dim):
    vectors = random.normal(size=(count, dim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def oracle(query, groups):
    return np.array(
        [[max((float(q @ v) for v in group), default=NO_MATCH) for q in query] for group in groups]
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    sizes=st.lists(st.integers(0, 12), min_size=1, max_size=12),
    tokens=st.integers(1, 70),
    dim=st.sampled_from([7, 32, 96, 128]),
    block=st.sampled_from([1, 5, 1000]),
)
def test_the_blocked_int8_scan_agrees_with_a_float64_oracle(seed, sizes, tokens, dim, block):
    random = np.random.default_rng(seed)
    query, groups = unit(random, tokens, dim), [unit(random, size, dim) for size in sizes]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "BLOCK_VECTORS", block)
        found = best_matches(
            quantise(query), quantise(np.concatenate(groups)), np.cumsum([0, *sizes])
        )
    np.testing.assert_allclose(found, oracle(query, groups), atol=0.012)


def test_the_largest_codes_do_not_overflow():
    flat = np.full((1, 128), 128**-0.5)
    found = best_matches(quantise(flat), quantise(np.vstack([flat, -flat])), np.arange(3))
    np.testing.assert_allclose(found, [[1], [-1]], atol=1e-5)


def test_maxsim_sums_each_query_vectors_best_match_even_when_it_is_negative():
    query = np.array([[1.0, 0.0], [0.0, 1.0]])
    page = np.array([[0.6, -0.8], [0.8, -0.6]])
    assert maxsim(query, page) == pytest.approx(0.8 - 0.6)
