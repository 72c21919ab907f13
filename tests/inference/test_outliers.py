"""Outliers withhold or qualify a winner, and never change a p-value or an interval."""

import numpy as np
import pytest
from scipy import stats

import offby
from benchmarks import calibration, rates
from offby.metrics.catalogue import MAE


def create_errors(outlier, row_count=200, scale=0.6):
    """A has the smaller errors, except for one."""
    errors = np.random.default_rng(0).uniform(-1, 1, (2, row_count)) * [[scale], [1]]
    errors[:, 5] = outlier, 0.5
    return errors


def compare_errors(errors, **options):
    models = dict(zip("ABC", errors, strict=False))
    return offby.compare(np.zeros(len(errors[0])), models, **{"time": False} | options)


def run_gate(errors, margin=0):
    models = {"new": errors[0], "old": errors[1]}
    options = {"champion": "old", "challenger": "new", "margin": margin, "time": False}
    return offby.gate(np.zeros(errors.shape[1]), models, **options)


def list_sensitive_findings(result):
    return [finding for finding in result.findings if finding.kind == "outlier_sensitive"]


def count_rows_to_lose_significance(first, second):
    """Append the first model's worst loss until SciPy's test stops rejecting."""
    outlier = first.max() - second.mean()
    differences = first - second
    added_count = 0
    while stats.ttest_1samp(np.append(differences, [outlier] * added_count), 0).pvalue < 0.05:
        added_count += 1
    return added_count


@pytest.mark.parametrize("compile", ["never", "always"])
@pytest.mark.parametrize("missing", ["shared", "pairwise"])
def test_winner_is_qualified_with_the_number_of_outliers(compile, missing, configure):
    configure(compile=compile)
    errors = create_errors(2.5)
    result = compare_errors(errors, metrics="rmse", missing=missing)
    added_count = count_rows_to_lose_significance(*errors**2)
    (finding,) = list_sensitive_findings(result)
    assert (finding["added_outliers"], finding["winner_withheld"]) == (added_count, False)
    assert result.to_dict()["verdicts"][0]["not_beaten"] == ["A"]
    assert f"though {added_count} more outliers like its largest error" in result.summary
    assert result.differences["p_value"].item() == pytest.approx(stats.ttest_rel(*errors**2).pvalue)


@pytest.mark.parametrize("missing", ["shared", "pairwise"])
@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_winner_is_withheld_if_one_outlier_removes_significance(missing, metric):
    errors = create_errors(3.3)
    p_value = stats.ttest_rel(*errors**2).pvalue
    assert p_value < 0.05 and count_rows_to_lose_significance(*errors**2) == 1
    actual = np.random.default_rng(1).normal(0, 5, 200)
    models = {"A": actual + errors[0], "B": actual + errors[1]}
    result = offby.compare(actual, models, metrics=metric, missing=missing, time=False)
    assert result.to_dict()["verdicts"][0]["not_beaten"] == ["A", "B"]
    assert result.differences["p_value"].item() == pytest.approx(p_value)
    assert result.summary.startswith("No clear winner")
    assert f"(p = {p_value:.3f}) but would not be with one more outlier" in result.summary
    assert list_sensitive_findings(result)[0]["winner_withheld"]


def test_an_outlier_of_the_champion_does_not_excuse_a_worse_challenger():
    errors = create_errors(3.5)[::-1]
    assert run_gate(errors).status == "worse"
    better = np.random.default_rng(1).uniform(-1, 1, (2, 2000)) * [[0.5], [1]]
    models = dict(zip(["new", "old"], np.hstack([errors, better]), strict=True))
    options = {"champion": "old", "challenger": "new", "margin": 0, "level": 0.85, "time": False}
    result = offby.gate(np.zeros(2200), models, by=np.arange(2200) < 200, **options)
    assert result.status == "worse_in_segment"


def test_a_metric_that_the_summary_does_not_follow_gets_a_printed_finding():
    result = compare_errors(create_errors(2.5, row_count=400), metrics="mae,mse,rmse")
    assert [finding["metric"] for finding in list_sensitive_findings(result)] == ["rmse"]
    assert "outlier" not in result.summary
    assert "better than B on RMSE (p < 0.001), but would not" in " ".join(str(result).split())


def test_only_an_outlier_that_the_winner_alone_has_counts():
    assert not list_sensitive_findings(compare_errors(create_errors(0.5), metrics="rmse"))
    shared = create_errors(3.7)
    shared[1, 5] = 3.71
    assert not list_sensitive_findings(compare_errors(shared, metrics="rmse"))
    of_loser = create_errors(0.5)
    of_loser[1, 5] = 3.7
    assert not list_sensitive_findings(compare_errors(of_loser, metrics="rmse"))


def test_gate_uses_the_same_check_and_reports_the_plain_bound():
    qualified = run_gate(create_errors(2.5))
    assert qualified.passed and "would not pass with" in qualified.reason
    errors = create_errors(3.5)
    withheld = run_gate(errors)
    assert withheld.status == "not_enough_data" and "one more outlier" in withheld.reason
    limit = stats.ttest_rel(*errors**2, alternative="less").confidence_interval().high
    assert withheld.checks[0].bound == pytest.approx(limit / np.sqrt((errors**2).mean(1)).sum())
    lenient = run_gate(errors, "20%")
    assert lenient.passed and "is better than" not in lenient.reason


@pytest.mark.parametrize("compile", ["never", "always"])
@pytest.mark.parametrize("repeat_count", [1, 700])
@pytest.mark.parametrize("is_segmented", [False, True])
def test_tied_worst_rows_do_not_make_row_order_matter(
    compile, repeat_count, is_segmented, configure
):
    """B's worst loss occurs twice, once in the row that holds A's worst loss."""
    configure(compile=compile)
    errors = np.tile([[1.0, 2.0, 1.5], [0.3, 0.5, 0.2]], 20 * repeat_count)
    errors[:, [0, -1]] = np.array([[3.5, 0.1], [3.0, 3.0]]) * repeat_count
    by = np.arange(errors.shape[1]) % 2 if is_segmented else None
    shifts = []
    for order in (slice(None), slice(None, None, -1)):
        result = compare_errors(errors[:, order], metrics="mae", by=by if by is None else by[order])
        shifts.append(result._record.overall.differences_on(MAE).outliers[1].shift.item())
    unusual = errors[1].max() - 1.5 * errors[0].max() * errors[1].mean() / errors[0].mean()
    expected = min(unusual, errors[1].max() - errors[0].mean()) / errors.shape[1]
    assert shifts == pytest.approx([expected] * 2)


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("25% lower, one 8-sd error, 1,000 rows", "rmse"),
        ("half the error, one 4-sd error, 100 rows", "mae"),
    ],
)
def test_one_outlier_does_not_hide_a_large_difference(name, metric):
    design = calibration.REAL_DIFFERENCES[name]
    assert rates.measure_winner_rates(design, 30, is_null=False)[metric][0] >= 0.8


@pytest.mark.parametrize(
    "name",
    [
        "2% of errors ten times as large, 200 rows",
        "large errors for 2% of 200 patients",
        "2% large errors, folds repeated 10 times",
    ],
)
def test_unsampled_outliers_give_few_unqualified_winners(name):
    _, unqualified, _ = rates.measure_winner_rates(calibration.UNSAMPLED_OUTLIERS[name], 80)["rmse"]
    assert unqualified <= 0.18  # 10%, plus 2.4 standard errors
