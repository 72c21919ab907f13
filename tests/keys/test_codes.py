import numpy as np
import polars as pl
import pytest

from offby.keys.codes import JointCodes, cross_codes, encode_integers, encode_text


@pytest.mark.parametrize("mode", ["never", "always"])
@pytest.mark.parametrize("distinct", [3, 255, 700, 9000, 10**6])
def test_texts_share_a_code_just_where_they_are_equal(distinct, mode, configure):
    """Rare values that a sample lacks, and values that meet in a slot, take further rounds."""
    configure(compile=mode)
    drawn = np.random.default_rng(0).integers(distinct, size=150_001)
    texts = [f"a long name for store {own}" for own in drawn]
    texts[77], texts[78], texts[-1] = "", None, "rare"
    codes = encode_text(pl.Series(texts))
    assert [texts[row] for row in codes.example[codes.of_row]] == texts
    assert len(codes) == len(set(texts))


@pytest.mark.parametrize(
    ("dtype", "low", "high", "late"),
    [
        ("i8", 0, 256, 7),
        ("i8", 3, 200, 256),
        ("i8", 0, 9, -1),
        ("i8", -(2**40), 300 - 2**40, -(2**40)),
        ("i8", 0, 70_000, 2**17),
        ("i1", -128, 127, 127),
        ("u1", 5, 9, 255),
        ("i2", 0, 200, 250),
        ("i4", 0, 1000, 5),
        ("u8", 2**63 - 9, 2**63 - 1, 2**63 + 1),
    ],
)
def test_whole_numbers_are_numbered_in_order(dtype, low, high, late):
    values = np.random.default_rng(0).integers(low, high, 300_001, dtype)
    values[-1] = late
    distinct, expected = np.unique(values, return_inverse=True)
    codes = encode_integers(values)
    assert np.array_equal(codes.of_row, expected)
    assert np.array_equal(values[codes.example], distinct)


@pytest.mark.parametrize("sizes", [(16, 16), (200, 200), (1, 256), (256, 1), (300, 300)])
def test_narrow_codes_do_not_wrap_round_when_they_are_crossed(sizes):
    a, b = (np.random.default_rng(k).integers(n, size=50_000) for k, n in enumerate(sizes))
    parts = encode_integers(a), encode_integers(b)
    assert np.array_equal(JointCodes(parts).of_span(slice(None)), a * sizes[1] + b)
    expected = np.unique(a * sizes[1] + b, return_inverse=True)[1]
    assert np.array_equal(cross_codes(*parts).of_row, expected)
