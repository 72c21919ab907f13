import os

import pytest


def require(present, reason):
    """Skip a test that lacks a program, except in CI, which installs them all."""
    if not present:
        (pytest.fail if os.environ.get("OFFBY_REQUIRE_ALL") else pytest.skip)(reason)
