import ir_measures
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import bootstrap

from core.evaluation.metrics import estimate, ndcg, recall, reciprocal_rank
from core.evaluation.questions import Question
from core.evaluation.report import Group, list_groups, score_rankings

pages = st.integers(1, 12)


@settings(derandomize=True, deadline=None)
@given(st.lists(pages, unique=True, min_size=1), st.sets(pages, min_size=1), st.integers(1, 10))
def test_metrics_equal_ir_measures(ranked, right, k):
    labels = {"q": {str(page): 1 for page in right}}
    run = {"q": {str(page): -float(rank) for rank, page in enumerate(ranked)}}
    pairs = {
        ir_measures.nDCG @ k: ndcg,
        ir_measures.R @ k: recall,
        ir_measures.RR @ k: reciprocal_rank,
    }
    expected = ir_measures.calc_aggregate(pairs, labels, run)
    for measure, metric in pairs.items():
        assert metric(ranked, right, k) == pytest.approx(expected[measure])


def test_nothing_found_scores_zero():
    assert [metric([], {3}, 5) for metric in (ndcg, recall, reciprocal_rank)] == [0, 0, 0]


def test_the_interval_agrees_with_scipy():
    random = np.random.default_rng(1)
    strata = [random.choice([0, 39, 63, 100], size) for size in (30, 90)]
    reference = bootstrap(
        strata,
        lambda a, b, axis: (a.mean(axis) + b.mean(axis)) / 2,
        method="percentile",
        rng=random,
    ).confidence_interval
    found = estimate(strata)
    assert (found.low, found.high) == pytest.approx(tuple(reference), abs=0.5)
    assert found == estimate(strata)


def test_the_papers_overall_figure_weighs_its_four_categories_alike():
    categories = ["MR", "TC", "TC", "TC", "CR", "SU", "DIRECT", ""]
    questions = [Question("q", "a.pdf", (1,), category) for category in categories]
    rankings = [[1] if category == "TC" else [2] for category in categories]
    scores = score_rankings(questions, rankings, 5)["nDCG"]
    assert list(scores) == ["TC", "CR", "SU", "MR", "contextual", "DIRECT", "all"]
    assert (scores["contextual"].mean, scores["all"].mean) == (25, 37.5)
    assert Group("contextual", 6) in list_groups(questions)


def test_a_category_named_all_stays_apart_from_the_total():
    questions = [Question("q", "a.pdf", (1,), category) for category in ("all", "TC")]
    assert list_groups(questions) == (Group("TC", 1), Group('"all"', 1), Group("all", 2))
