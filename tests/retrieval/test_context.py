import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from core.retrieval.context import NO_TIE, borrow, lender_ranks, page_totals
from core.retrieval.structure.ties import Bundle, gather, weave


def test_a_segment_borrows_only_what_it_lacks_at_the_ties_discount():
    matches = np.array([[0.9, 0.1], [0.3, 0.8]], np.float32)
    ties, _ = weave(2, [Bundle(1, 0, 0.5, "table header")])
    gains, sources = borrow(matches, matches, ties)
    np.testing.assert_allclose(gains, [[0, 0], [0.5 * (0.9 - 0.3), 0]], atol=1e-6)
    assert sources.tolist() == [[NO_TIE, NO_TIE], [0, NO_TIE]]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(seed=st.integers(0, 2**32), rows=st.integers(1, 9), count=st.integers(0, 40))
def test_borrowing_is_the_formula_written_out(seed, rows, count):
    random = np.random.default_rng(seed)
    matches = random.random((rows, 5), np.float32)
    borrowers, lenders = random.integers(rows, size=(2, count))
    weights = random.random(count)
    expected = np.zeros((rows, 5))
    for p, c, weight in zip(borrowers, lenders, weights, strict=True):
        expected[p] = np.maximum(expected[p], weight * (matches[c] - matches[p]))
    ties, _ = weave(rows, [Bundle(borrowers, lenders, weights, "any")])
    np.testing.assert_allclose(borrow(matches, matches, ties)[0], expected, atol=1e-6)
    shares = random.random(5, np.float32)
    totals = page_totals(matches, matches, ties, shares)
    np.testing.assert_allclose(totals, (matches + expected) @ shares, atol=1e-5)


def test_a_pair_keeps_its_strongest_tie_and_the_first_reason_among_equals():
    bundles = [Bundle(1, 0, 0.5, "weak"), Bundle(1, 0, 1, "first"), Bundle(1, 0, 1, "second")]
    ties, phrases = weave(2, bundles)
    assert [phrases[reason] for reason in ties.reasons] == ["first"]


def test_gather():
    members, borders = gather(np.array([0, 2, 3, 6]), np.array([2, 0]))
    assert (members.tolist(), borders.tolist()) == ([3, 4, 5, 0, 1], [0, 3, 5])


def test_lenders_are_ranked_by_all_that_they_gave():
    gains = np.array([[0.3, 0.2, 0.2, 0.1]], np.float32)
    assert lender_ranks(gains, np.array([[7, 4, 4, 9]])).tolist() == [[1, 0, 0, 2]]
