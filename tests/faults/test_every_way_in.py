"""Random awkward tables get one answer, however they come in."""

import pytest
from faults.awkward import answer, awkward
from faults.ways_in import WAYS
from polars.testing import assert_frame_equal


@pytest.mark.parametrize("seed", range(24))
def test_one_answer(seed, tmp_path):
    table = awkward(seed)
    expected = answer(table.frame, table)
    for name, way in WAYS.items():
        print(name)  # shown if it fails
        found = answer(way(table.frame, tmp_path), table)
        assert_frame_equal(found.scores, expected.scores, check_dtypes=False)
        assert_frame_equal(found.differences, expected.differences, check_dtypes=False)
        assert found.worst_rows["row"].equals(expected.worst_rows["row"])
        assert [f.kind for f in found.findings] == [f.kind for f in expected.findings]
