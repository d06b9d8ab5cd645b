import pytest

from emulator.harness import Cuda


@pytest.fixture
def cuda():
    emulator = Cuda()
    yield emulator
    assert emulator.DeviceReset() == 0
