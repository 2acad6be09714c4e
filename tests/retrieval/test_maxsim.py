import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.codegen import get_host_cpu_features

from core.retrieval import maxsim as module
from core.retrieval.maxsim import NO_MATCH, Groups, best_matches, maxsim
from core.retrieval.quantising import quantise
from core.retrieval.tokens import Tokens


def unit(random, count, dim):
    vectors = random.normal(size=(count, dim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def grouped(groups):
    return Groups.of(quantise(np.concatenate(groups)), np.cumsum([0, *map(len, groups)]))


def oracle(query, groups):
    return np.array(
        [[max((float(q @ v) for v in group), default=NO_MATCH) for q in query] for group in groups]
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    sizes=st.lists(st.integers(0, 20), min_size=1, max_size=12),
    tokens=st.integers(1, 70),
    dim=st.sampled_from([7, 32, 100, 128]),
    block=st.sampled_from([1, 5, 1000]),
)
def test_the_blocked_int8_scan_agrees_with_a_float64_oracle(seed, sizes, tokens, dim, block):
    random = np.random.default_rng(seed)
    query, groups = unit(random, tokens, dim), [unit(random, size, dim) for size in sizes]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "BLOCK_VECTORS", block)
        found = best_matches(Tokens(query), Groups.joined([grouped(groups)] * 2))
    np.testing.assert_allclose(found, oracle(query, groups * 2), atol=0.015)


def test_the_largest_codes_do_not_overflow():
    flat = np.full((1, 128), 128**-0.5)
    found = best_matches(Tokens(np.vstack([flat, -flat])), grouped([flat, -flat]))
    np.testing.assert_allclose(found, [[1, -1], [-1, 1]], atol=1e-5)


def test_signs_estimate_the_match():
    random = np.random.default_rng(0)
    words, cosines = unit(random, 16, 128), np.array([0, 0.4, 0.8, 1])
    groups = [cos * words + np.sqrt(1 - cos**2) * unit(random, 16, 128) for cos in cosines]
    singles, echoed = grouped(list(np.concatenate(groups)[:, None])), np.tile(words, (3, 1))
    found = best_matches(Tokens(echoed), singles, rough=True).reshape(4, 16, 3, 16)
    expected = np.tile(cosines[:, None], 3)
    np.testing.assert_allclose(found.diagonal(0, 1, 3).mean(axis=2), expected, atol=0.08)


def test_groups_beyond_their_vectors_and_tokens_of_another_size_are_refused():
    with pytest.raises(ValueError, match="do not lie within"):
        Groups.of(quantise(np.ones((3, 32))), np.array([0, 4]))
    with pytest.raises(ValueError, match="Expected vectors of 128, got 32"):
        best_matches(Tokens(np.ones((1, 128))), grouped([np.ones((3, 32))]))


def check_with_these_instructions():
    random = np.random.default_rng(0)
    query, groups = unit(random, 21, 128), [unit(random, size, 128) for size in (0, 3, 17)]
    found = best_matches(Tokens(query), grouped(groups))
    np.testing.assert_allclose(found, oracle(query, groups), atol=0.006)
    test_the_largest_codes_do_not_overflow()
    test_signs_estimate_the_match()


@pytest.mark.parametrize("kept", [("+avx2",), ()], ids=["avx2", "portable"])
def test_the_scan_is_as_exact_on_a_cpu_with_fewer_instructions(kept):
    features = ",".join(set(kept) & set(get_host_cpu_features().split(",")))
    program = f"import runpy; runpy.run_path({__file__!r})['check_with_these_instructions']()"
    fewer = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", program], env=os.environ | fewer, check=True)


def test_maxsim_sums_each_query_vectors_best_match_even_when_it_is_negative():
    query = np.array([[1.0, 0.0], [0.0, 1.0]])
    page = np.array([[0.6, -0.8], [0.8, -0.6]])
    assert maxsim(query, page) == pytest.approx(0.8 - 0.6)
