"""Column names that state a quantile level, and names that only look as if they did."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss

import offby

RNG = np.random.default_rng(0)
CENTRE = RNG.normal(100, 20, 80)
Y = CENTRE + RNG.normal(0, 10, 80)


def compute_wis(quantile_by_level):
    losses = [mean_pinball_loss(Y, q, alpha=level) for level, q in quantile_by_level.items()]
    return 2 * np.mean(losses)


@pytest.mark.parametrize(
    "suffixes",
    [
        ("_p10", "_median", "_p90"),
        ("_0.1", "_0.5", "_0.9"),
        ("_10%", "_50%", "_90%"),
        (" Q 10", " Q 50", " Q 90"),
        ("_0.8_lower", "_median", "_0.8_upper"),
    ],
)
def test_suffixes_give_levels(suffixes):
    table = {"actual": Y}
    for model, bias in (("gbm", 0), ("glm", 3)):
        for suffix, offset in zip(suffixes, (-13, 0, 13), strict=True):
            table[model + suffix] = CENTRE + bias + offset
    result = offby.compare(table)
    assert result.models == ["gbm", "glm"]
    expected = compute_wis({0.1: CENTRE - 10, 0.5: CENTRE + 3, 0.9: CENTRE + 16})
    assert result.value("glm", "wis") == pytest.approx(expected)
    assert offby.compare(table, metrics="rmse").models == ["gbm" + suffixes[1], "glm" + suffixes[1]]


def test_hyperparameters_are_not_levels():
    models = {f"ridge_{alpha}": 100 + (CENTRE - 100) * (1 - alpha) for alpha in (0.1, 0.5, 0.9)}
    assert offby.compare({"actual": Y} | models).models == list(models)


def test_every_percentile_is_one_model():
    table = {"actual": Y} | {f"p{percent}": CENTRE + percent - 50 for percent in range(1, 100)}
    assert len(offby.compare(table).to_dict()["quantiles"]) == 99


def test_bounds_with_a_suffix_are_models():
    table = {"actual": Y, "median": CENTRE}
    for method, half_width in (("raw", 5), ("cal", 17)):
        table |= {f"lower_{method}": CENTRE - half_width, f"upper_{method}": CENTRE + half_width}
    result = offby.compare(table, quantiles=[0.05, 0.95], metrics="coverage:90")
    assert result.value("raw", "coverage:90") == pytest.approx(np.mean(abs(Y - CENTRE) <= 5))
    assert result.value("cal", "coverage:90") == pytest.approx(np.mean(abs(Y - CENTRE) <= 17))


@pytest.mark.parametrize("level_count", [5, 999])
def test_default_coverage_suits_any_grid_of_levels(level_count):
    levels = np.arange(1, level_count + 1) / (level_count + 1)
    quantiles = CENTRE[:, None] + 30 * (levels - 0.5)
    result = offby.compare(Y, {"A": quantiles, "B": quantiles + 1}, quantiles=levels)
    expected = compute_wis(dict(zip(levels, quantiles.T, strict=True)))
    assert result.value("A", "wis") == pytest.approx(expected)
    widest = result.scores.filter(model="A").row(1, named=True)
    assert widest["value"] == np.mean((quantiles[:, 0] <= Y) & (quantiles[:, -1] >= Y))


def test_truncated_levels_are_asked_for():
    table = {"y": Y, "T": CENTRE, "T-q-2": CENTRE - 20, "T-q-50": CENTRE, "T-q-97": CENTRE + 20}
    with pytest.raises(offby.InputError, match="rounded down") as raised:
        offby.compare(table)
    assert raised.value.suggestion == {"quantiles": [0.025, 0.5, 0.975]}
    expected = compute_wis({0.025: CENTRE - 20, 0.5: CENTRE, 0.975: CENTRE + 20})
    result = offby.compare(table, **raised.value.suggestion)
    assert result.value("T", "wis") == pytest.approx(expected)


def test_requested_levels_must_agree_with_the_names():
    columns = {"A_p10": CENTRE - 13, "A_p90": CENTRE + 13}
    with pytest.raises(offby.InputError, match=r"state the levels 0\.1 and 0\.9"):
        offby.compare({"y": Y} | columns, quantiles=[0.05, 0.95])
    with pytest.raises(offby.InputError, match=r"state the levels 0\.1 and 0\.9"):
        offby.wis(Y, pd.DataFrame(columns), quantiles=[0.05, 0.95])


def test_numbered_columns_take_the_requested_levels():
    frame = pd.DataFrame({"q1": CENTRE - 13, "q2": CENTRE + 13})
    expected = compute_wis({0.1: CENTRE - 13, 0.9: CENTRE + 13})
    assert offby.wis(Y, frame, quantiles=[0.1, 0.9]) == pytest.approx(expected)
