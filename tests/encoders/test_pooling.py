import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering

from core.encoders import pooling
from core.encoders.pooling import pool
from core.encoders.vectors import unit_length


def random_vectors(count, seed=0):
    return unit_length(np.random.default_rng(seed).normal(size=(count, 16)).astype(np.float32))


def together(members):
    return members[:, None] == members


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 80), st.integers(1, 6), st.integers(0, 99))
def test_a_pooled_vector_is_the_mean_of_its_members(count, factor, seed):
    vectors = random_vectors(count, seed)
    pooled, members = pool(vectors, factor)
    assert len(pooled) == math.ceil(count / factor)
    assert members.dtype == np.int32 and members.shape == (count,)
    for row, vector in enumerate(pooled):
        mean = vectors[members == row].mean(axis=0)
        np.testing.assert_allclose(vector, mean / np.linalg.norm(mean), atol=1e-5)


def test_clusters_are_wards():
    vectors = random_vectors(90)
    expected = AgglomerativeClustering(30, linkage="ward").fit_predict(vectors)
    assert (together(pool(vectors, 3)[1]) == together(expected)).all()


def test_identical_patches_pool_without_loss():
    vectors = np.repeat(random_vectors(2), 30, axis=0)
    pooled, members = pool(vectors, 3)
    np.testing.assert_allclose(pooled[members], vectors, atol=1e-6)


def test_a_huge_page_is_pooled_in_parts(monkeypatch):
    monkeypatch.setattr(pooling, "LARGEST_PART", 30)
    pooled, members = pool(random_vectors(90), 3)
    assert len(pooled) == 30
    assert [set(part) for part in members.reshape(3, 30)] == [
        set(range(first, first + 10)) for first in (0, 10, 20)
    ]
