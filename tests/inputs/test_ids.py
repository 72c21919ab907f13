import numpy as np
import polars as pl
import pytest

from offby.inputs import ids


@pytest.mark.parametrize(
    "text", [["7", "007"], ["7", "+7"], ["0", "-0"], ["7", "7.0"], ["7", " 7"], ["1e3", "07"]]
)
def test_only_plain_integers_are_compacted(text):
    assert ids.compact(pl.Series(text)).to_list() == text
    assert ids.compact(pl.Series(["0", "9", "10", "1000"])).to_list() == [0, 9, 10, 1000]


def test_ids_that_share_a_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(ids, "_hashes", lambda frame: np.zeros(frame.height, np.uint64))
    known = pl.DataFrame({"id": list("abc")})
    assert ids.locate(pl.DataFrame({"id": list("cxab")}), known).tolist() == [2, -1, 0, 1]
    assert ids.first_positions(pl.DataFrame({"id": list("abcba")})).tolist() == [0, 1, 2, 1, 0]
    assert not ids.has_repeats(known)


@pytest.mark.parametrize("dtype", [pl.String, pl.Float64])
def test_fractions_match_at_15_significant_digits(dtype):
    exact = pl.DataFrame({"time": [1999.0, 1999 + 1 / 3, 1999 + 2 / 3]})
    written = pl.DataFrame({"time": ["1999.66666666667", "1999", "1999.33333333333", "1999.3"]})
    assert ids.locate(written.cast(dtype), exact).tolist() == [2, 0, 1, -1]
