"""The workers: order, drawing, and what a bad page or a killed process costs."""

import io
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pymupdf
import pytest
from PIL import Image

from core.documents import workers
from core.documents.readers import TEXT_BATCH, Readers
from core.errors import CmdrError, NotFoundError
from core.priority import READING
from tests.documents.making import box_of, make_endless, new_page, numbered, write

ROOT = Path(__file__).parents[2]


@pytest.fixture
def endless(saved):
    """Three pages, of which the second never finishes."""
    document = numbered(3)
    make_endless(document[1])
    return saved(document)


def is_worker(process):
    try:
        return "worker_main" in " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return False


def workers_of(process):
    return list(filter(is_worker, process.children(recursive=True)))


def holder_of(path, process):
    """Waits for the worker of `process` that has `path` open."""
    while True:
        for worker in workers_of(process):
            with suppress(psutil.Error):
                if any(Path(file.path) == path for file in worker.open_files()):
                    return worker
        time.sleep(0.02)


def test_pages_come_in_the_order_asked_for_in_every_thread(readers, saved):
    path = saved(numbered(100))
    orders = [range(1, 101), range(100, 0, -1), [7, 7, 3], []]
    with ThreadPoolExecutor() as threads:
        results = threads.map(lambda order: [r.page for r in readers.pages(path, order)], orders)
    for order, pages in zip(orders, results, strict=True):
        assert [(page.number, page.text.split()[3]) for page in pages] == [
            (n, str(n)) for n in order
        ]


@pytest.mark.skipif(sys.platform != "linux", reason="priorities are left alone elsewhere")
def test_reading_has_a_lower_priority_than_showing_a_page(saved):
    path, me = saved(numbered(1)), psutil.Process()
    with closing(Readers()) as readers:
        others = set(workers_of(me))
        readers.render(path, 1, 100)
        (viewer,) = set(workers_of(me)) - others
        assert readers.run(os.nice, 0) == min(viewer.nice() + READING, 19)
        # Linux shares the cores between sessions first, whatever their priorities.
        assert readers.run(os.getsid, 0) == os.getsid(0)
        assert readers.run(os.getpgid, 0) != os.getpgid(0)


def test_no_file_stays_open_even_when_reading_is_abandoned(readers, saved):
    path = saved(numbered(200))
    with closing(readers.pages(path, range(1, 201))) as pages:
        next(pages)
    readers.render(path, 1, 100)
    held = [file.path for worker in workers_of(psutil.Process()) for file in worker.open_files()]
    assert str(path) not in held


@pytest.mark.parametrize("size", [(400, 300), (14400, 14400), (14400, 20), (20, 14400)])
def test_pictures_keep_their_shape_within_the_cap(readers, saved, size):
    path = saved(new_page(*size).parent)
    (image,) = readers.images(path, [1], 500_000)
    assert image.mode == "RGB" and 450_000 < image.width * image.height <= 500_000
    rendered = Image.open(io.BytesIO(readers.render(path, 1, 640)))
    assert rendered.format == "JPEG" and rendered.width * rendered.height <= 24_000_000
    assert rendered.width == 640 or size == (20, 14400)
    assert rendered.height == pytest.approx(rendered.width * size[1] / size[0], rel=0.02, abs=1)


@pytest.mark.parametrize("rotation", [0, 90])
def test_highlights_land_on_their_words(readers, saved, rotation):
    document = numbered(3)
    document[2].set_cropbox((20, 30, 380, 280))
    document[2].set_rotation(rotation)
    path = saved(document)
    box = box_of(next(readers.pages(path, [3])).page, "sheet 3")
    extract = pymupdf.open("pdf", readers.highlighted(path, {3: [box], 1: []}))
    assert [page.get_text().split()[3] for page in extract] == ["1", "3"]
    page = extract[1]
    (mark,) = page.annots()
    marked = pymupdf.Quad(mark.vertices).rect
    assert tuple(marked) == pytest.approx(tuple(page.search_for("sheet 3")[0]), abs=1)


def test_a_missing_page_or_file_is_an_error_not_a_bad_page(readers, saved, tmp_path):
    with pytest.raises(NotFoundError, match="no page 0"):
        readers.render(saved(numbered(2)), 0, 100)
    with pytest.raises(NotFoundError, match="missing"):
        list(readers.pages(tmp_path / "gone.pdf", [1]))


def test_a_page_that_hangs_costs_that_page(endless):
    with closing(Readers(page_seconds=2)) as readers, ThreadPoolExecutor() as threads:
        drawing = threads.submit(readers.render, endless, 2, 100)
        pages = [reading.page for reading in readers.pages(endless, [1, 2, 3])]
        assert [bool(page.text) for page in pages] == [True, False, True]
        assert [page.problem for page in pages][::2] == [None, None]
        assert "took over 2 s" in pages[1].problem
        with pytest.raises(CmdrError, match="Page 2 could not be drawn"):
            drawing.result()
        assert readers.render(endless, 3, 100)


def test_a_crash_costs_that_page_and_the_viewer_does_not_wait(readers, endless):
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(lambda: next(readers.pages(endless, [2])))
        stuck = holder_of(endless, psutil.Process())
        assert readers.render(endless, 1, 100) and not reading.done()
        stuck.kill()
        assert "crashed" in reading.result().page.problem
    assert next(readers.pages(endless, [3])).page.text


def test_a_worker_that_died_while_idle_costs_nothing(readers, saved):
    path = saved(numbered(1))
    before = set(workers_of(psutil.Process()))
    with closing(Readers()) as own:
        own.render(path, 1, 100)
        started = set(workers_of(psutil.Process())) - before
        for worker in started:
            worker.kill()
        psutil.wait_procs(started)
        assert own.render(path, 1, 100)


def test_a_reader_that_cannot_start_is_an_error_not_a_bad_page(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    with closing(Readers()) as readers, pytest.raises(CmdrError, match="could not start"):
        list(readers.pages(saved(numbered(1)), [1]))


def test_a_page_that_takes_too_much_memory_is_given_up(endless, monkeypatch):
    monkeypatch.setattr(workers, "MAX_MEMORY", 1 << 20)
    with closing(Readers()) as readers:
        assert "memory" in next(readers.pages(endless, [2])).page.problem
        assert next(readers.images(endless, [2], 10_000)).getextrema() == ((255, 255),) * 3


def test_closing_stops_work_without_blaming_the_page(endless):
    readers = Readers()
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(lambda: list(readers.pages(endless, [2])))
        stuck = holder_of(endless, psutil.Process())
        readers.close()
        with pytest.raises(CmdrError, match="closed"):
            reading.result()
    assert not psutil.wait_procs([stuck], timeout=60)[1]


PARENT = """
import sys
from pathlib import Path
from core.documents.readers import Readers
readers = Readers(page_seconds=3)
readers.render(Path(sys.argv[1]), 1, 100)
print("pymupdf" in sys.modules, flush=True)
list(readers.pages(Path(sys.argv[1]), [2]))
"""


def test_workers_end_when_their_parent_is_killed_even_in_an_endless_page(endless):
    command = [sys.executable, "-c", PARENT, endless]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "False\n"
        holder_of(endless, psutil.Process(parent.pid))
        orphans = workers_of(psutil.Process(parent.pid))
        for process in {worker.parent() for worker in orphans} - set(orphans):
            process.kill()
    assert len(orphans) >= 2
    while any(map(is_worker, orphans)):
        psutil.wait_procs(orphans, timeout=0.2)


def test_workers_run_with_telemetry_off_and_rest_on_request(saved, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    before = set(workers_of(psutil.Process()))
    with closing(Readers()) as readers:
        list(readers.pages(saved(write(new_page()).parent), [1]))
        started = set(workers_of(psutil.Process())) - before
        assert {worker.environ()["ORT_DISABLE_TELEMETRY"] for worker in started} == {"1"}
        readers.rest()
        assert not psutil.wait_procs(started, timeout=60)[1]


def test_workers_started_beforehand_are_the_ones_that_read(saved):
    document = write(new_page()).parent
    for _ in range(2 * TEXT_BATCH + 4):
        document.new_page(width=100, height=100)
    before, numbers = set(psutil.Process().children()), range(1, len(document) + 1)
    with closing(Readers(cores=2)) as readers:
        readers.warm()
        started = set(psutil.Process().children()) - before
        readers.warm()
        read = [each.page.number for each in readers.pages(saved(document), numbers)]
        assert read == list(numbers) and len(started) == 2
        assert set(psutil.Process().children()) - before == started
