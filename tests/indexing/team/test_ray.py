"""`--ray`, on a real cluster of two nodes."""

import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pymupdf
import pytest

from core.errors import CmdrError
from core.indexing import rounds
from core.library import Choices
from storage.states import Stage
from tests.indexing.comparing import assert_same_vectors
from tests.indexing.team import services
from tests.indexing.team.doomed import FatalWindows


@pytest.fixture(autouse=True)
def _needs_ray():
    services.require(find_spec("ray"), "ray")


@pytest.fixture
def cluster():
    with services.ray_cluster() as cluster:
        yield cluster


def test_a_cluster_gives_a_local_runs_results_though_a_worker_is_killed(
    cluster, cmdr, library, open_library, make_pdf, pump, tmp_path, monkeypatch
):
    from core.indexing.ray_cluster import RayCluster

    pages = (
        f"Calibrate spectrometer {n} against lamp {n * 7}. " * ((n + 1) % 3 * 9) for n in range(16)
    )
    with pymupdf.open(pump) as printed, pymupdf.open() as scan:
        page = scan.new_page(width=400, height=120)
        page.insert_image(page.rect, pixmap=printed[1].get_pixmap(dpi=120, clip=(0, 0, 400, 120)))
        scan.save(tmp_path / "scan.pdf")
    files = [make_pdf("lab.pdf", *pages), tmp_path / "scan.pdf"]
    worked, due, killed = [], tmp_path / "due", tmp_path / "killed"

    def work_and_kill(self, orders, work=RayCluster.work):
        """The last order kills its worker, once the first one's pages have been stored."""
        if encoding := len(orders) > 1:
            part = orders[-1].part
            fatal = replace(part, windows=FatalWindows(part.windows, due, killed))
            orders = [*orders[:-1], replace(orders[-1], part=fatal)]
        for outcome in work(self, orders):
            worked.extend(type(page).__name__ for page in outcome)
            yield outcome
            if encoding:
                due.touch()

    monkeypatch.setattr("core.indexing.stages.CHECKPOINT_PAGES", 1)
    monkeypatch.setattr(RayCluster, "work", work_and_kill)
    monkeypatch.setitem(rounds.ORDER_PAGES, Stage.ENCODE, 1)
    outcome = cmdr("add", *files, "--window", 4, "--stride", 2, "--ray", cluster.address)
    assert outcome.status == 0, outcome.err
    assert outcome.out.count("ready") == 2
    assert not list(Path(os.environ["RAY_TMPDIR"]).rglob("*.pdf"))
    assert (killed.exists(), worked) == (True, ["Page"] + ["PageVectors"] * 17)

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
