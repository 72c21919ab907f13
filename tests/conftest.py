import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import offby

settings.register_profile(
    "offby",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("offby")

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real files with published answers. Their licences keep them out of here."""
    if not REAL_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return REAL_DATA


@pytest.fixture(scope="session")
def expected(real_data):
    """Reference values computed in R, by file name."""
    files = json.loads((real_data / "expected.json").read_text())["files"]
    return {name: entry.get("computed") for name, entry in files.items()}


@pytest.fixture
def configure():
    """`offby.configure`, undone after the test."""
    yield offby.configure
    offby.configure(threads=0, compile="auto")
