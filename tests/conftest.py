import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def on_the_simulated_device(request, monkeypatch):
    """Only tests/device runs on whichever device the machine has."""
    import cufrt

    cufrt.start()
    if request.path.parent.name != "device":
        monkeypatch.setenv("CUFRT_DEVICE", "sim")
