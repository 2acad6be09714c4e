import numpy as np
import pytest
import torch

from core.encoders.vectors import unit_length
from core.retrieval import gpu_scan
from core.retrieval.gpu_scan import GpuScan, proven_scan
from core.retrieval.quantising import quantise

COUNTS = np.array([0, 3, 40, 1, 0, 0, 17, 9, 0])
RANDOM = np.random.default_rng(0)
VECTORS = unit_length(RANDOM.normal(size=(COUNTS.sum(), 48)).astype(np.float32))
QUERY = unit_length(RANDOM.normal(size=(5, 48)).astype(np.float32))
PARTS = [quantise(part) for part in np.split(VECTORS, [44, 70])]


def assert_exact(scan):
    for floor in (-1, 0):
        pages = np.split(VECTORS, np.cumsum(COUNTS)[:-1])
        expected = [(page @ QUERY.T).max(axis=0, initial=floor) for page in pages]
        np.testing.assert_allclose(scan.best_matches(QUERY, floor), expected, atol=0.005)


@pytest.mark.parametrize("block", [1, 16, 1000])
def test_every_page_has_its_own_best_matches(monkeypatch, block):
    monkeypatch.setattr(gpu_scan, "BLOCK_VECTORS", block)
    assert_exact(GpuScan(PARTS, COUNTS, "cpu"))


def test_a_card_is_used_only_with_room_and_after_a_right_answer(monkeypatch):
    monkeypatch.setattr(gpu_scan, "GpuScan", lambda parts, counts, _: GpuScan(parts, counts, "cpu"))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (10_000, 10_000))
    assert proven_scan(PARTS, COUNTS) is None
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (100_000, 100_000))
    assert_exact(proven_scan(PARTS, COUNTS))
    reduce = torch.segment_reduce
    monkeypatch.setattr(torch, "segment_reduce", lambda data, _, **how: reduce(data, "min", **how))
    assert proven_scan(PARTS, COUNTS) is None


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_on_a_gpu():
    assert_exact(proven_scan(PARTS, COUNTS))
