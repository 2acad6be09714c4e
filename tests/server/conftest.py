import shutil
from contextlib import ExitStack

import pytest

from tests.answering.mock_endpoint import mock_endpoint
from tests.server.serving import serving


@pytest.fixture(scope="module")
def served(sample_folder, tmp_path_factory):
    """A server with the sample manual, shared by the tests of one file."""
    with serving(shutil.copytree(sample_folder, tmp_path_factory.mktemp("served") / "lib")) as one:
        yield one


@pytest.fixture
def serve_sample(sample_folder, tmp_path):
    """Starts a test's own server with the sample manual and the given settings."""
    folder = shutil.copytree(sample_folder, tmp_path / "library")
    with ExitStack() as running:
        yield lambda **settings: running.enter_context(serving(folder, **settings))


@pytest.fixture
def mock():
    with mock_endpoint() as endpoint:
        yield endpoint
