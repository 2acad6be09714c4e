"""What a cluster's orders are, and what becomes of their outcomes. `team/` has the real Ray."""

from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.encoders.document import Part, divide, encode_part
from core.encoders.encoder import Unit
from core.encoders.loading import load_encoder
from core.encoders.windows import chunk
from core.errors import CmdrError
from core.indexing import rounds
from storage.states import Stage
from tests.indexing.comparing import assert_same_vectors


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 5), min_size=1), st.integers(1, 5), st.data())
def test_parts_give_each_unit_its_own_window_once(units_a_page, window, data):
    stride, size = data.draw(st.integers(1, window)), data.draw(st.integers(1, 4))
    units = [Unit(page) for page, count in enumerate(units_a_page, 1) for _ in range(count)]
    whole = Part(range(1, len(units_a_page) + 1), list(chunk(units, window, stride)))
    parts = list(divide(whole, size))

    def kept(part):
        fresh = ((unit, each) for each in part.windows for unit in each.units[each.seen :])
        return [(unit, each) for unit, each in fresh if unit.page in part.pages]

    assert list(chain(*(part.pages for part in parts))) == list(whole.pages)
    assert list(chain(*map(kept, parts))) == kept(whole)
    assert sum(len(part.windows) for part in parts) < len(whole.windows) + len(parts)


def test_page_images_are_cut_so_that_no_window_is_encoded_twice():
    whole = Part(range(1, 22), list(chunk(map(Unit, range(1, 22)), 4, 2)))
    parts = list(divide(whole, 7))
    assert [part.pages for part in parts] == [range(1, 9), range(9, 17), range(17, 22)]
    assert list(chain(*(part.windows for part in parts))) == whole.windows


class Here:
    """Works on orders in this process. `meddle` is asked before each, and may give its outcome."""

    def __init__(self, meddle=lambda number: None):
        self.meddle, self.pages = meddle, []

    def work(self, orders):
        for number, order in enumerate(orders):
            self.pages += order.part.pages
            encoder = load_encoder(order.recipe)
            yield self.meddle(number) or list(encode_part(encoder, order.recipe, None, order.part))


@pytest.fixture
def local(open_library, tmp_path, pump, oven, monkeypatch):
    monkeypatch.setitem(rounds.ORDER_PAGES, Stage.ENCODE, 1)
    monkeypatch.setattr("core.indexing.stages.CHECKPOINT_PAGES", 1)
    local = open_library(tmp_path / "local")
    local.wait([local.add(path).doc for path in (pump, oven)])
    return local


@pytest.mark.parametrize("mishap", ["failed", "cancelled"])
def test_one_jobs_mishap_spares_the_next_and_its_own_pages(library, local, pump, oven, mishap):
    def meddle(number):
        if number == 1:
            return CmdrError("No room.") if mishap == "failed" else library.cancel("pump.pdf")
        return None

    library.use_cluster(Here(meddle))
    library.add(pump)
    library.add(oven)
    assert [each.status for each in library.wait()] == [mishap, "ready"]
    library.use_cluster(again := Here())
    library.retry("pump.pdf")
    library.wait()
    assert again.pages == [2, 3]
    assert_same_vectors(library, local)


def test_a_cluster_takes_a_job_over_from_a_server(
    library, open_library, local, pump, oven, gate, until
):
    library.start()
    library.add(pump)
    gate.allow(1)
    until(lambda: library.document("pump.pdf").progress > 0.3)
    bulk = open_library()
    bulk.use_cluster(cluster := Here())
    bulk.add(oven)
    bulk.wait()
    gate.allow()
    library.close()
    assert sorted(cluster.pages) == [1, 2, 2, 3, 3, 4]
    assert_same_vectors(bulk, local)
