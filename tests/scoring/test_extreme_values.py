"""Values and weights near the float64 maximum. A NumPy warning fails any test of the suite."""

import numpy as np
import pytest

import offby

LARGE = 1.7e308


def test_the_average_of_large_outputs_does_not_overflow():
    y = np.full((3, 2), LARGE)
    assert offby.max_error(y, 0 * y) == LARGE
    assert offby.mae([[1, 3]], [[0, 0]], multioutput=[LARGE, LARGE]) == 2


def test_a_history_whose_differences_overflow():
    history = [1e308, -1e308, -1e308]  # the naive errors are 2e308 and 0
    assert offby.mase([5e307], [0], y_train=history) == pytest.approx(0.5)


def test_a_report_on_errors_that_overflow():
    y = LARGE * np.random.default_rng(0).uniform(0.6, 1, 20)
    result = offby.compare(y, {"A": -y, "B": y / 2})
    assert result.value("B", "mae") == pytest.approx((y / 40).sum())
    assert "</html>" in result.to_html()


@pytest.mark.parametrize("name", ["accuracy", "precision", "f1", "mcc", "log_loss", "brier"])
def test_weights_whose_sum_overflows_are_rejected(name):
    y, predicted, weight = [0, 1, 1], [1, 1, 1], [LARGE] * 3
    with pytest.raises(offby.InputError, match="more than a float holds"):
        getattr(offby, name)(y, predicted, sample_weight=weight)
    with pytest.raises(offby.InputError, match="more than a float holds"):
        offby.compare(y, {"A": predicted}, weight=weight, metrics=name)


def test_ranking_functions_take_any_scale_of_weights():
    y, scores, weight = [1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6], [LARGE] * 4
    assert offby.auc(y, scores, sample_weight=weight) == 0.5
    assert offby.average_precision(y, scores, sample_weight=weight) == 0.75


def test_one_extreme_weight_on_quantiles():
    levels = np.array([0.1, 0.5, 0.9])
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y, weight = rng.normal(10, 3, 25), rng.random(25)
        weight[0] = 1e300
        models = {name: (y + rng.normal(size=25))[:, None] + [-1, 0, 1] for name in "ABC"}
        result = offby.compare(y, models, quantiles=levels.tolist(), weight=weight)
        errors = y[0] - models["A"][0]
        expected = 2 * np.maximum(levels * errors, (levels - 1) * errors).mean()
        assert result.value("A", "wis") == pytest.approx(expected)


@pytest.mark.parametrize("heavy_row", range(4))
@pytest.mark.parametrize("heavy_weight", [1e10, 1e17, 1e300])
def test_auc_with_one_dominant_weight(heavy_row, heavy_weight):
    y, scores = np.array([1, 0, 0, 1]), np.array([0.9, 0.8, 0.7, 0.7])
    weight = np.array([0.3, 0.7, 0.9, 0.1])
    weight[heavy_row] = heavy_weight
    pair_weights = np.outer(weight[y == 1], weight[y == 0])
    pair_scores = (np.sign(np.subtract.outer(scores[y == 1], scores[y == 0])) + 1) / 2
    expected = np.average(pair_scores, weights=pair_weights)
    assert offby.auc(y, scores, sample_weight=weight) == pytest.approx(expected, abs=1e-14)
