import json
from math import sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import offby
from offby.cli.main import main


def kinds(**keywords):
    return [finding.kind for finding in offby.check(**keywords).findings]


def test_textbook_root_of_mae(capsys):
    line = "check --mae 4 --rmse 2 --errors 2,2,2,10 --format json"
    assert main(line.split()) == 1
    result = json.loads(capsys.readouterr().out)
    assert result["consistent"] is False
    assert [finding["kind"] for finding in result["findings"]] == ["root_of_mae", "rmse_below_mae"]
    assert result["right"]["rmse"] == pytest.approx(sqrt(28))


def test_textbook_sum_of_squares():
    assert offby.check(sse=7925.8425, n=5, mse=1585.1685, rmse=39.8142).consistent
    implied = offby.check(sse=7925.8425, n=5).to_dict()["implied"]
    assert implied == pytest.approx({"mse": 1585.1685, "rmse": 39.8142}, abs=5e-5)


@pytest.mark.parametrize(
    ("figures", "kind"),
    [
        ({"rmse": "1.414"}, "root_of_mae"),
        ({"rmse": "7"}, "mse_as_rmse"),
        ({"rmse": "5.29"}, "not_divided_by_n"),
        ({"mae": "8"}, "not_divided_by_n"),
        ({"mse": "28"}, "not_divided_by_n"),
        ({"rmse": "3.055"}, "n_minus_1"),
        ({"mse": "9.33"}, "n_minus_1"),
        ({"mse": "2"}, "square_left_out"),
        ({"rmse": "2.00"}, "square_left_out"),
        ({"mae": "1.5"}, "signed_errors"),
        ({"mae": "−1.5"}, "signed_errors"),
        ({"mae": "2.65", "rmse": "2"}, "swapped"),
        ({"rmse": "2.64"}, "truncated"),
        ({"rmse": "99.9"}, "wrong_value"),
        ({"mae": "2", "n": 5}, "wrong_n"),
    ],
)
def test_slips_are_named(figures, kind):
    assert kinds(errors=[1, -1, 1, 5], **figures)[0] == kind


@pytest.mark.parametrize(
    ("figures", "found"),
    [
        ({"mae": 4, "rmse": 2, "n": 4}, ["rmse_below_mae", "root_of_mae"]),
        ({"mae": "2.01", "rmse": "2.00"}, ["rmse_below_mae", "swapped"]),
        ({"mae": "2.04", "rmse": "2.0"}, []),
        ({"mae": 2, "rmse": 7, "n": 4}, ["rmse_above_bound", "mse_as_rmse"]),
        ({"rmse": 7, "mse": 7}, ["rmse_mse_mismatch", "mse_as_rmse"]),
        ({"mse": 7, "sse": 21, "n": 4}, ["mse_sse_mismatch", "n_minus_1"]),
        ({"mse": "7.00", "sse": "24.0"}, ["no_whole_n"]),
        ({"mae": -1}, ["negative"]),
        ({"mae": 0, "rmse": 0, "n": 1}, []),
    ],
)
def test_figures_alone(figures, found):
    assert kinds(**figures) == found


@settings(max_examples=300)
@given(
    st.lists(st.integers(-4000, 4000).map(lambda k: k / 8), min_size=1, max_size=9),
    st.dictionaries(st.sampled_from(["mae", "rmse", "mse", "sse"]), st.integers(0, 6), min_size=2),
    st.booleans(),
)
def test_rounded_true_figures_pass_and_bound_the_largest_miss(errors, decimals, with_n):
    n, sse = len(errors), sum(error**2 for error in errors)
    true = {"mae": sum(map(abs, errors)) / n, "rmse": sqrt(sse / n), "mse": sse / n, "sse": sse}
    figures = {name: f"{true[name]:.{places}f}" for name, places in decimals.items()}
    assert offby.check(errors=errors, **figures).consistent
    alone = offby.check(n=n if with_n else None, **figures)
    assert alone.consistent
    assert str(alone).startswith("Consistent")
    bounds = alone.to_dict()["largest_error"] or {"low": 0, "high": None}
    assert bounds["low"] <= max(map(abs, errors)) <= (bounds["high"] or 1e9)


def test_a_file_needs_one_model(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text("y,A,B\n10,10,9\n12,12,11\n14,14,13\n16,16,15\n18,14,17\n")
    assert main(["check", str(path), "--rmse", "1.79"]) == 2
    assert "--model" in capsys.readouterr().err
    assert main(["check", str(path), "--rmse", "1.79", "--model", "A"]) == 0


def test_a_figure_computed_in_float32_is_no_slip():
    errors = np.random.default_rng(0).normal(size=1000).astype(np.float32)
    rmse = np.sqrt(np.mean(errors**2))
    assert offby.check(rmse=rmse, errors=errors)
    assert offby.check(rmse=float(rmse), errors=errors)
    assert not offby.check(rmse=rmse * np.float32(1.0001), errors=errors)
