import os
import sys
import threading

import pytest

from core.encoders import threads
from core.encoders.threads import map_ahead, right_of_way
from core.priority import ENCODING


def in_background(done):
    thread = threading.Thread(target=lambda: done.extend(map_ahead(abs, [-1, -2], 2)))
    thread.start()
    return thread


def test_other_work_waits_for_a_search_but_its_own_does_not(monkeypatch):
    monkeypatch.setattr(threads, "PATIENCE_SECONDS", 600)
    done = []
    with right_of_way.taken():
        thread = in_background(done)
        assert list(map_ahead(abs, [-3], 2)) == [3]
        thread.join(0.1)
        assert done == []
    thread.join()
    assert done == [1, 2]


def test_searching_without_end_does_not_stop_other_work(monkeypatch):
    monkeypatch.setattr(threads, "PATIENCE_SECONDS", 0.01)
    done = []
    with right_of_way.taken():
        in_background(done).join()
    assert done == [1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="priorities are left alone elsewhere")
def test_only_the_threads_of_background_work_have_a_lower_priority():
    usual = os.nice(0)
    assert set(map_ahead(os.nice, [0] * 9, 2, background=True)) == {min(usual + ENCODING, 19)}
    assert {os.nice(0), *map_ahead(os.nice, [0] * 9, 2)} == {usual}
