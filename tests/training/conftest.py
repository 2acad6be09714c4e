import pytest

from tests.answering.conftest import mock  # noqa: F401
from tests.encoders.conftest import graph_cache, tiny_colbert  # noqa: F401


@pytest.fixture
def team():
    from accelerate import PartialState

    return PartialState(cpu=True)
