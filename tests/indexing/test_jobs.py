import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pymupdf
import pytest
from sqlmodel import select

from core.errors import CmdrError
from core.indexing import generations, leases, runner, stages
from core.indexing.processes import LEASE_SECONDS
from core.library import Choices
from core.retrieval.results import SearchOptions
from storage.models import Job, Worker
from storage.states import Stage, State


def encoded(store):
    with store.read() as session:
        return sum(session.exec(select(Job.done).filter_by(stage=Stage.ENCODE)))


def vectors(library, doc):
    pages = library.shelf.vectors(*library.volumes([doc]))
    return np.concatenate([page.vectors for page in pages])


def test_a_new_document_answers_to_keywords_while_another_is_encoded(
    library, pump, oven, gate, until
):
    library.start()
    library.add(pump)
    until(lambda: gate.starts)
    library.add(oven)
    until(lambda: library.document("oven.pdf").searchable)
    result = library.search("pyrolytic")
    assert (result.hits[0].doc, result.hits[0].page) == ("oven.pdf", 3)
    assert "keywords" in result.notices[0]


def test_a_running_library_takes_up_a_new_file_without_polling(library, pump, until, monkeypatch):
    idle = Counter()

    def claim(store, worker, stages, claim=leases.claim):
        lease = claim(store, worker, stages)
        idle[stages] += lease is None
        return lease

    monkeypatch.setattr(leases, "claim", claim)
    monkeypatch.setattr(runner, "_POLL_SECONDS", 3600)
    library.start()
    until(lambda: len(+idle) == 2)
    library.add(pump)
    until(lambda: library.document("pump.pdf").status == "ready")


@pytest.mark.parametrize("docs", [("oven.pdf",), ()], ids=["named", "with the best hit"])
def test_the_document_being_searched_goes_first(library, pump, oven, gate, until, docs):
    library.add(pump)
    library.add(oven)
    library.start()
    until(lambda: gate.starts and library.document("oven.pdf").searchable)
    library.search("lamp", SearchOptions(docs=docs))
    gate.allow()
    library.wait()
    assert gate.starts == [("pump.pdf", 1), ("oven.pdf", 1), ("pump.pdf", 2)]


def test_cancel_and_retry_give_the_vectors_of_an_unbroken_run(
    library, open_library, store, tmp_path, oven, gate, until
):
    recipe = library.recipe(Choices(window=3, stride=2))
    library.add(oven, recipe=recipe)
    library.start()
    gate.allow(2)
    until(lambda: encoded(store) == 2)
    library.cancel("oven.pdf")
    gate.allow()
    (cancelled,) = library.wait()
    assert (cancelled.status, cancelled.searchable) == ("cancelled", True)
    assert 0.4 < cancelled.progress < 0.6
    library.close()
    library = open_library()
    library.retry("oven.pdf")
    assert library.wait()[0].status == "ready"
    assert gate.starts == [("oven.pdf", 1), ("oven.pdf", 3)]
    unbroken = open_library(tmp_path / "unbroken")
    unbroken.wait([unbroken.add(oven, recipe=recipe).doc])
    np.testing.assert_array_equal(vectors(library, "oven.pdf"), vectors(unbroken, "oven.pdf"))


def test_a_full_disk_fails_the_job_clearly_and_harms_nothing(
    library, store, pump, oven, gate, until, monkeypatch
):
    library.start()
    library.add(pump)
    gate.allow(3)
    library.wait()
    library.add(oven)
    gate.allow(1)
    until(lambda: encoded(store) == 4)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
        gate.allow()
        (failed,) = library.wait(["oven.pdf"])
        assert failed.status == "failed"
        assert "is full" in failed.error
        assert library.search("bearings").hits[0].doc == "pump.pdf"
        assert library.doctor() == []
    library.retry("oven.pdf")
    assert [each.status for each in library.wait()] == ["ready", "ready"]


def test_a_full_catalog_is_a_full_disk(store):
    with pytest.raises(CmdrError, match="is full"), store.write() as session:
        session.connection().exec_driver_sql("PRAGMA max_page_count = 1")
        session.add(Worker(host="x" * 100_000, pid=0, heartbeat=0))


def test_one_jobs_fault_is_told_and_does_not_stop_the_queue(library, pump, oven, monkeypatch):
    def encode(encoder, recipe, source, first_page, real=stages.encode_document):
        if source.volume.name == "pump.pdf":
            raise MemoryError("no room for the batch")
        return real(encoder, recipe, source, first_page)

    monkeypatch.setattr(stages, "encode_document", encode)
    library.add(pump)
    library.add(oven)
    failed, ready = library.wait()
    assert (failed.status, ready.status) == ("failed", "ready")
    assert "MemoryError (no room for the batch)" in failed.error


def test_words_from_ocr_are_stored_and_encoded(library, pump, tmp_path):
    with pymupdf.open(pump) as printed, pymupdf.open() as scan:
        page = scan.new_page()
        page.insert_image(page.rect, pixmap=printed[1].get_pixmap(dpi=120))
        scan.save(tmp_path / "scan.pdf")
    library.wait([library.add(tmp_path / "scan.pdf").doc])
    assert "bearings" in library.page("scan.pdf", 1).text
    assert len(library.shelf.match([["bear"]], library.volumes(), 5)) == 1
    assert len(vectors(library, "scan.pdf")) > 0


@pytest.mark.parametrize(("kind", "waits"), [("text", True), ("visual", False)])
def test_only_a_text_encoder_waits_for_ocr(library, store, pump, kind, waits):
    library.add(pump)
    recipe = replace(library.recipe(), encoder=kind)
    with store.write() as session:
        generations.begin(session, recipe)
    assert leases.claim(store, "w", [Stage.OCR, Stage.ENCODE]) is None
    leases.claim(store, "w", [Stage.READ]).end(State.DONE)
    assert (leases.claim(store, "w", [Stage.ENCODE]) is None) == waits


def test_a_cpu_reads_before_it_encodes_all_but_a_document_asked_for_since(
    library, store, pump, oven, monkeypatch
):
    monkeypatch.setattr(leases, "usable_gpu", lambda: None)
    keys = [library.add(path).key for path in (pump, oven)]
    for stage in (Stage.READ, Stage.OCR):
        leases.claim(store, "w", [stage]).end(State.DONE)
    for asked, encodes in [([], False), (keys, False), (keys[:1], True)]:
        time.sleep(0.02)  # Windows's clock ticks that slowly.
        with store.write() as session:
            leases.hurry(session, asked)
        assert leases.available(store, "w", [Stage.ENCODE]) == encodes


def test_a_visual_encoder_is_given_the_pages_images(library, pump, tmp_path):
    import torch

    from benchmarks.gpu_models import TINY, random_colqwen

    for part in random_colqwen(TINY, "cpu", torch.float32):
        part.save_pretrained(tmp_path / "model")
    library.add(pump, recipe=library.recipe(Choices(encoder=str(tmp_path / "model"))))
    (done,) = library.wait()
    assert done.status == "ready", done.error
    pages = list(library.shelf.vectors(*library.volumes()))
    assert [(page.window, set(page.offsets)) for page in pages] == [((1, 3), {-1})] * 3
    assert library.search("bearings").hits


def dead_pid():
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as process:
        return process.pid


@pytest.mark.parametrize(
    ("here", "alive", "silence", "taken_over"),
    [
        (True, True, 0, False),
        (True, False, 0, True),
        (True, True, LEASE_SECONDS, True),
        (False, False, 0, False),
        (False, True, LEASE_SECONDS, True),
    ],
)
def test_a_lease_lasts_as_long_as_its_holder(
    library, store, pump, here, alive, silence, taken_over
):
    library.add(pump)
    first = leases.claim(store, "first", [Stage.READ])
    with store.write() as session:
        holder = session.get(Worker, "first")
        holder.host = socket.gethostname() + ("" if here else "-other")
        holder.pid = os.getpid() if alive else dead_pid()
        holder.heartbeat = time.time() - silence
    assert (leases.claim(store, "second", [Stage.READ]) is not None) == taken_over
    if taken_over:
        with pytest.raises(leases.Interrupted):
            first.end(State.DONE)


def test_a_waiter_leaves_the_work_to_a_running_library(library, open_library, store, pump, until):
    def workers():
        with store.read() as session:
            return set(session.exec(select(Worker.id)))

    library.start()
    seen = set(until(workers))
    other = open_library()
    other.wait([other.add(pump).doc], lambda _: seen.update(workers()))
    assert len(seen) == 1
    assert library.search("warranty").hits[0].page == 3
