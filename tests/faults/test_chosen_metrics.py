"""Findings and columns that depend on which metrics were chosen."""

import numpy as np
import pytest
from scipy.stats import norm

import offby


def quantiles(alpha, sigma):
    random = np.random.default_rng(0)
    centre = random.normal(3, 0.5, 5000)
    return random.lognormal(centre, sigma), np.exp(centre + sigma * norm.ppf(alpha))


@pytest.mark.parametrize("sigma", [1, 1.5, 2])
@pytest.mark.parametrize("alpha", [0.01, 0.1, 0.95, 0.99, 0.999])
def test_a_true_quantile_is_in_the_right_units(alpha, sigma):
    y, p = quantiles(alpha, sigma)
    result = offby.compare(y, p, metrics=f"pinball:{alpha}")
    assert "scale_mismatch" not in [finding.kind for finding in result.findings]


def test_a_true_quantile_passes_the_gate():
    y, p = quantiles(0.99, 1.5)
    keywords = {"champion": "old", "challenger": "new", "margin": "1%", "metrics": "pinball:0.99"}
    assert offby.gate(y, {"old": p / 3, "new": p}, **keywords).passed


@pytest.mark.parametrize("alpha", [0.9, 0.99])
def test_a_quantile_in_other_units_is_noticed(alpha):
    y, p = quantiles(alpha, 1)
    result = offby.compare(y, p * 1000, metrics=f"pinball:{alpha}")
    assert result.findings[0]["factor"] == 1000


@pytest.mark.parametrize("own, other", [("mae", "rmse"), ("rmse", "mae")])
def test_a_loss_with_a_metrics_name_is_not_taken_for_it(own, other):
    y, models = [10, 12, 14, 16, 18], {"A": [10, 12, 14, 16, 14], "B": [9, 11, 13, 15, 17]}
    power = 1 if own == "mae" else 2
    result = offby.compare(y, models, metrics=[{own: lambda y, p: 10 * abs(y - p) ** power}, other])
    assert result.value("B", own) == 10
    assert "RMSE/MAE" not in str(result) and not result.findings
