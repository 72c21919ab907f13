"""Compare nested results, with a tolerance on their numbers."""

import pytest


def assert_nearly(found, expected, rel=1e-9, path="result"):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), path
        for key in expected:
            assert_nearly(found[key], expected[key], rel, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_nearly(*pair, rel, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=rel, abs=1e-12), path
    else:
        assert found == expected, path
