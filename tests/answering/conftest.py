import pytest

from tests.answering.mock_endpoint import mock_endpoint


@pytest.fixture
def mock():
    with mock_endpoint() as server:
        yield server
