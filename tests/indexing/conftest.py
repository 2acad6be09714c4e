import threading
import time

import pytest

from core.indexing import stages


@pytest.fixture
def until():
    """Waits for something that another thread does. The suite's timeout ends a wait in vain."""

    def wait(condition):
        while not (value := condition()):
            time.sleep(0.02)
        return value

    return wait


class Gate:
    """Lets the real encoder's pages through only as a test allows, with a checkpoint a page."""

    def __init__(self):
        self.starts = []
        self._passes = threading.Semaphore(0)

    def allow(self, pages=10_000):
        self._passes.release(pages)

    def around(self, encode):
        def gated(encoder, recipe, source, first_page):
            self.starts.append((source.volume.name, first_page))
            for page in encode(encoder, recipe, source, first_page):
                self._passes.acquire()
                yield page

        return gated


@pytest.fixture
def gate(monkeypatch, open_library):
    """Asks for `open_library` so that it opens before any library is closed."""
    gate = Gate()
    monkeypatch.setattr(stages, "encode_document", gate.around(stages.encode_document))
    monkeypatch.setattr(stages, "CHECKPOINT_PAGES", 1)
    yield gate
    gate.allow()


@pytest.fixture
def pump(make_pdf):
    return make_pdf(
        "pump.pdf",
        "The impeller is made of bronze and turns clockwise.",
        "Grease the bearings every six months.",
        "The warranty lasts three years from delivery.",
    )


@pytest.fixture
def oven(make_pdf):
    return make_pdf(
        "oven.pdf",
        "Bake the sourdough at two hundred degrees.",
        "Descale the steam tank with citric acid.",
        "The door locks during pyrolytic cleaning.",
        "Replace the lamp only when it is cold.",
    )
