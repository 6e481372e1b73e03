import pytest

from tests.ocrfleet_operator.world import World


@pytest.fixture
def world():
    return World()
