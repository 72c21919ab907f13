import numpy as np
import pytest

import offby


@pytest.fixture(scope="session")
def awkward_names():
    return [
        "_hidden $x^$",
        '<img src="missing.png"> & co',
        "模型 予測",
        "long_name_" * 20 + "depth3" + "_tuned" * 20,
        "long_name_" * 20 + "depth9" + "_tuned" * 20,
    ]


@pytest.fixture(scope="session")
def awkward(awkward_names):
    """Enough rows to be binned, one of them dropped, and users' text wherever it can go."""
    random = np.random.default_rng(0)
    y = random.normal(50, 10, 3000)
    models = {name: y + random.standard_t(3, len(y)) for name in awkward_names}
    y[0] = np.nan
    by = random.choice(["$a$", "</td><b>", "x" * 400], len(y))
    return offby.compare(y, models, by=by, unit="$ per $ <i>")


@pytest.fixture(scope="session")
def awkward_report(awkward):
    return awkward.to_html()


@pytest.fixture
def five_rows():
    """A misses one row by 4, and B misses each by 1."""
    models = {"A": [10, 12, 14, 16, 14], "B": [9, 11, 13, 15, 17]}
    return lambda **options: offby.compare([10, 12, 14, 16, 18], models, **options)
