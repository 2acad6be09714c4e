import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from core.sample import EXAMPLES
from tests.server.serving import serving
from tests.ui.room import Room


@pytest.fixture(scope="session")
def chromium():
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    if not found:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("The browser tests need Chromium on the PATH.")
    return found


@pytest.fixture(scope="module")
def browser(chromium):
    """Not for the session: Playwright's event loop would keep later tests from running theirs."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def shared(chromium, sample_folder, tmp_path_factory):
    with serving(shutil.copytree(sample_folder, tmp_path_factory.mktemp("room") / "lib")) as served:
        yield served


@pytest.fixture
def served(shared):
    """The one server, which holds only the sample manual again after each test."""
    before = shared.names()
    yield shared
    for doc in set(shared.names()) - set(before):
        shared.library.remove(doc)


@pytest.fixture
def visit(browser, served):
    """Gives a new visitor's Room. A console error or a request elsewhere fails the test."""
    rooms = []
    with ExitStack() as contexts:

        def visit(url=served.url, width=1280, **options):
            context = browser.new_context(viewport={"width": width, "height": 800}, **options)
            rooms.append(Room(contexts.enter_context(context).new_page(), url))
            return rooms[-1]

        yield visit
    assert [fault for room in rooms for fault in room.faults] == []


@pytest.fixture
def room(visit):
    """At the library."""
    return visit().open()


@pytest.fixture
def desk(visit):
    """With the sample's first question answered."""
    return (
        visit(permissions=["clipboard-read", "clipboard-write"])
        .open(q=EXAMPLES[0].question)
        .answered()
    )
