"""`--ray`, on a real cluster of two nodes."""

from contextlib import suppress
from importlib.util import find_spec

import psutil
import pymupdf
import pytest

from core.errors import CmdrError
from core.indexing import rounds
from core.library import Choices
from storage.states import Stage
from tests.indexing.comparing import assert_same_vectors
from tests.indexing.team import services


@pytest.fixture(autouse=True)
def _needs_ray():
    services.require(find_spec("ray"), "ray")


@pytest.fixture
def cluster():
    with services.ray_cluster() as cluster:
        yield cluster


def busy_workers():
    """Among the processes that this one's cluster started."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith("ray::MapWorker(Map(OrderWorker)).submit"):
                yield process


def test_a_cluster_gives_a_local_runs_results_though_a_worker_is_killed(
    cluster, cmdr, library, open_library, make_pdf, pump, tmp_path, monkeypatch, until
):
    from core.indexing.ray_cluster import RayCluster

    pages = (f"Calibrate spectrometer {n} against lamp {n * 7}. " * (n % 3 * 9) for n in range(16))
    with pymupdf.open(pump) as printed, pymupdf.open() as scan:
        page = scan.new_page(width=400, height=120)
        page.insert_image(page.rect, pixmap=printed[1].get_pixmap(dpi=120, clip=(0, 0, 400, 120)))
        scan.save(tmp_path / "scan.pdf")
    files = [make_pdf("lab.pdf", *pages), tmp_path / "scan.pdf"]
    worked, killed = [], []

    def work_and_kill(self, orders, work=RayCluster.work):
        for outcome in work(self, orders):
            worked.extend(type(page).__name__ for page in outcome)
            if len(orders) > 1 and not killed:
                killed.append(until(lambda: next(busy_workers(), None)))
                killed[0].kill()
            yield outcome

    monkeypatch.setattr(RayCluster, "work", work_and_kill)
    monkeypatch.setitem(rounds.ORDER_PAGES, Stage.ENCODE, 1)
    outcome = cmdr("add", *files, "--window", 4, "--stride", 2, "--ray", cluster.address)
    assert outcome.status == 0, outcome.err
    assert (len(killed), worked) == (1, ["Page"] + ["PageVectors"] * 17)

    local = open_library(tmp_path / "local")
    recipe = local.recipe(Choices(window=4, stride=2))
    local.wait([local.add(file, recipe=recipe).doc for file in files])
    assert_same_vectors(library, local)
    for query in ("Which lamp is for spectrometer 5?", "grease the bearings"):
        assert library.search(query) == local.search(query)
    assert library.doctor() == []


@pytest.mark.parametrize("address", ["local", "ray://127.0.0.1:1", "127.0.0.1:{closed}"])
def test_a_wrong_address_is_refused_at_once(library, address):
    with pytest.raises(CmdrError, match="cannot be reached"):
        library.connect_ray(address.format(closed=services.free_ports(1)[0]))
