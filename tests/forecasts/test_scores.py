"""Scores of quantiles against exact arithmetic, scikit-learn, scoringutils and utilsforecast."""

import json
import math

import numpy as np
import polars as pl
import pytest
from nearly import assert_nearly
from scipy import stats
from sklearn.metrics import mean_pinball_loss

import offby
from offby.metrics.choosing import find_metric

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
IN_R = {
    "wis": "wis",
    "dispersion": "dispersion",
    "overprediction": "overprediction",
    "underprediction": "underprediction",
    "coverage:50": "interval_coverage_50",
    "coverage:90": "interval_coverage_90",
    "mae": "ae_median",
}


@pytest.fixture(scope="module")
def scoringutils(real_data):
    whole = json.loads((real_data / "expected_distributions.json").read_text())
    return whole["quantiles"]["computed"]["R scoringutils 2.2.0.9000"]


def forecasts(rows, spreads=(1.0, 1.0), seed=0):
    rng = np.random.default_rng(seed)
    centre = rng.normal(50, 10, rows)
    z = stats.norm.ppf(LEVELS)
    return centre + rng.normal(size=rows), {
        name: (centre + rng.normal(0, 0.1, rows))[:, None] + spread * z
        for name, spread in zip("ABC", spreads, strict=False)
    }


def kinds(result):
    return [finding.kind for finding in result.findings]


@pytest.mark.parametrize("rows", [7, 70_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_metric_is_its_definition(rows, weighted):
    y, models = forecasts(rows)
    q, w = models["A"], np.random.default_rng(1).gamma(2, size=rows) if weighted else None
    pinball = [
        mean_pinball_loss(y, own, alpha=level, sample_weight=w)
        for level, own in zip(LEVELS, q.T, strict=True)
    ]
    below, above = np.maximum(q - y[:, None], 0), np.maximum(y[:, None] - q, 0)
    by_row = {  # Bracher and others (2021), with K = 2 intervals
        "dispersion": (0.05 * (q[:, 4] - q[:, 0]) + 0.25 * (q[:, 3] - q[:, 1])) / 2.5,
        "overprediction": (below[:, 0] + below[:, 1] + below[:, 2] / 2) / 2.5,
        "underprediction": (above[:, 4] + above[:, 3] + above[:, 2] / 2) / 2.5,
        "coverage:90": (q[:, 0] <= y) & (y <= q[:, 4]),
        "width:90": q[:, 4] - q[:, 0],
        "interval_score:90": q[:, 4] - q[:, 0] + 20 * (below[:, 0] + above[:, 4]),
    }
    wanted = {name: np.average(own, weights=w) for name, own in by_row.items()}
    wanted["wis"] = 2 * np.mean(pinball)
    wanted["wql"] = wanted["wis"] / np.average(np.abs(y), weights=w)
    for name, value in wanted.items():
        function = getattr(offby, name.partition(":")[0])
        assert function(y, q, LEVELS, sample_weight=w) == pytest.approx(value, rel=1e-12), name
    wanted["pinball:0.75"] = pinball[3]
    result = offby.compare(y, models, quantiles=LEVELS, metrics=list(wanted), weight=w)
    assert {name: result.value("A", name) for name in wanted} == pytest.approx(wanted, rel=1e-11)
    found = offby.score(y, q, list(wanted), quantiles=LEVELS, sample_weight=w)
    assert found == pytest.approx(wanted, rel=1e-11)


def test_a_bound_is_inside_and_coverage_ranks_by_its_distance_from_the_level():
    assert offby.coverage([2, 6, 7, 1], [[2, 6]] * 4, [0.1, 0.9]) == 0.5
    y = np.arange(100.0)
    models = {name: np.tile([0, top], (100, 1)) for name, top in (("all", 99), ("most", 84))}
    result = offby.compare(y, models, quantiles=[0.1, 0.9], metrics="coverage:80")
    assert dict(result.scores["model", "rank"].iter_rows()) == {"most": 1, "all": 2}


def test_crossing_quantiles_are_counted_and_scored_as_given():
    q = np.array([[1, 3], [5, 1], [0, 4]])
    result = offby.compare([2, 2, 2], {"A": q}, quantiles=[0.25, 0.75])
    # Pinball losses: 0.25 + 0.25, 2.25 + 0.75, and 0.5 + 0.5.
    assert result.value("A", "wis") == pytest.approx(4.5 / 3)
    (finding,) = (own for own in result.findings if own.kind == "crossing_quantiles")
    assert "1 of 3 rows" in finding.message


def test_models_are_compared_on_the_levels_that_all_have():
    y, models = forecasts(50)
    given = {"A": dict(zip(LEVELS, models["A"].T, strict=True))}
    given["B"] = dict(zip(LEVELS[1:4], models["B"].T[1:4], strict=True))
    result = offby.compare(y, given)
    assert result.value("A", "wis") == pytest.approx(offby.wis(y, models["A"][:, 1:4], LEVELS[1:4]))
    assert result.to_dict()["quantiles"] == [0.25, 0.5, 0.75]
    assert "not all models have 0.05 or 0.95" in " ".join(result.notes)


def test_the_verdict_on_wis_is_the_test_of_any_row_loss():
    y, models = forecasts(400, (1.0, 1.3))
    gaps = [y[:, None] - q for q in models.values()]
    a, b = (2 * np.maximum(g * LEVELS, g * (np.array(LEVELS) - 1)).mean(axis=1) for g in gaps)
    (pair,) = offby.compare(y, models, quantiles=LEVELS, metrics="wis").differences.to_dicts()
    assert pair["difference"] == pytest.approx(np.mean(a - b))
    assert pair["standard_error"] == pytest.approx(stats.sem(a - b))


@pytest.mark.parametrize(("spread", "passes"), [(1.0, True), (2.5, False)])
def test_the_gate_takes_wis(spread, passes):
    y, models = forecasts(2000, (1.0, spread))
    result = offby.gate(y, models, quantiles=LEVELS, champion="A", challenger="B", margin="5%")
    assert result.passed == passes and "WIS" in str(result)


def test_miscovered_is_rare_on_true_intervals_and_usual_on_wrong_ones():
    def fires(spreads, seed):
        y, models = forecasts(300, spreads, seed)
        return "miscovered" in kinds(offby.compare(y, models, quantiles=LEVELS))

    assert sum(fires((1.005,) * 3, seed) for seed in range(100)) <= 8
    assert sum(fires((1.005, 1.005, 0.7), seed) for seed in range(20)) >= 18


def test_the_hub_matches_scoringutils_on_each_models_own_rows(real_data, scoringutils):
    result = offby.compare(
        real_data / "hub_quantiles.csv", by="target_type", missing="pairwise", metrics=list(IN_R)
    )
    scores = {
        (own["model"], own["target_type"], own["metric"]): own for own in result.scores.to_dicts()
    }
    for row in scoringutils["all_forecasts"]:
        for name, theirs in IN_R.items():
            found = scores[row["model"], row["target_type"], name]
            assert (found["value"], found["n"]) == (pytest.approx(row[theirs], rel=1e-9), row["n"])
        found = scores[row["model"], row["target_type"], "wis"]
        assert found["relative_skill"] == pytest.approx(row["wis_relative_skill"], rel=1e-9)
    for row in scoringutils["pooled"]:
        found = scores[row["model"], None, "wis"]
        assert found["value"] == pytest.approx(row["wis"], rel=1e-9)
        assert found["relative_skill"] == pytest.approx(row["wis_relative_skill"], rel=1e-9)
    said = " ".join(str(result.details).split())
    assert "EuroCOVIDhub-ensemble leads head to head" in said
    assert "Relative skill puts UMass-MechBayes first" in said


def test_the_hub_matches_scoringutils_on_shared_rows(real_data, scoringutils):
    path, metrics = real_data / "hub_quantiles.csv", ["wis", "coverage:50", "coverage:90"]
    for target in ("Cases", "Deaths"):
        result = offby.compare(path, where={"target_type": target}, metrics=metrics)
        for row in scoringutils["common_rows_within_target_type"]:
            for name in metrics if row["target_type"] == target else ():
                assert result.value(row["model"], name) == pytest.approx(row[IN_R[name]], rel=1e-9)
    result = offby.compare(path)
    assert set(result.scores["n"]) == {scoringutils["rows_common_to_all_four_models"]}
    assert "--missing pairwise" in result.findings[0].message


def test_the_backtest_matches_utilsforecast_with_no_options(real_data):
    losses = pytest.importorskip("utilsforecast.losses")
    frame = pl.read_parquet(real_data / "us_employment_cv.parquet").to_pandas()
    result = offby.compare(real_data / "us_employment_cv.parquet")
    ends, levels = ["lo-95", "lo-80", "hi-80", "hi-95"], np.array([0.025, 0.1, 0.9, 0.975])
    for model in result.models:
        pinball = losses.mqloss(frame, {model: [f"{model}-{end}" for end in ends]}, levels)
        assert result.value(model, "wis") == pytest.approx(2 * pinball[model].mean(), rel=1e-6)
        for level in (80, 95):
            covered = losses.coverage(frame, [model], level)[model].mean()
            assert result.value(model, f"coverage:{level}") == pytest.approx(covered)
        assert result.value(model, "mae") == pytest.approx(losses.mae(frame, [model])[model].mean())
    (finding,) = (own for own in result.findings if own.kind == "miscovered")
    assert "Theta are too narrow" in finding.message


def gappy(rows=240):
    rng = np.random.default_rng(3)
    frame = pl.DataFrame({"unique_id": np.arange(rows) // 6, "y": rng.normal(size=rows)})
    for name, noise in (("A", 0.5), ("B", 1), ("C", 1.1)):
        values = frame["y"].to_numpy() + rng.normal(0, noise, rows)
        frame = frame.with_columns(
            pl.Series(name, np.where(rng.random(rows) < 0.3, np.nan, values))
        )
    return frame


def test_each_pair_gets_the_test_that_it_would_get_alone():
    frame = gappy()
    found = offby.compare(frame, missing="pairwise", metrics=["mae", "rmse"]).differences
    assert found.height == 6
    for pair in found.to_dicts():
        alone = offby.compare(frame, [pair["model"], pair["other"]], metrics=pair["metric"])
        (wanted,) = alone.differences.to_dicts()
        for name in ("difference", "standard_error", "low", "high", "p_value"):
            assert pair[name] == pytest.approx(wanted[name], rel=1e-9), name


def test_relative_skill_and_win_rate_by_hand():
    models = {"A": [1, 1, None], "B": [1, 3, 2], "C": [None, 4, 1]}
    scores = offby.compare([0, 0, 0], models, missing="pairwise", metrics="mae").scores
    ratios = {"A": (1 / 2) * (1 / 4), "B": 2 * 1, "C": 4 * 1}
    wins = {"A": (0.75 + 1) / 2, "B": (0.25 + 0.5) / 2, "C": (0 + 0.5) / 2}
    for row in scores.to_dicts():
        assert row["relative_skill"] == pytest.approx(math.cbrt(ratios[row["model"]]))
        assert row["win_rate"] == pytest.approx(wins[row["model"]])


def test_models_that_never_met_are_refused():
    rng = np.random.default_rng(0)
    early = np.arange(200) < 100
    models = {"A": np.where(early, rng.normal(size=200), np.nan)}
    models["B"] = np.where(early, np.nan, rng.normal(0, 9, 200))
    with pytest.raises(offby.InputError, match="share no row"):
        offby.compare(np.zeros(200), models, missing="pairwise")


def test_the_compiled_loops_agree_with_numpy(configure):
    y, models = forecasts(3000, (1, 1.2, 2))
    models["A"][::7], results = np.nan, []
    for mode in ("never", "always"):
        configure(compile=mode)
        results.append(offby.compare(y, models, quantiles=LEVELS, missing="pairwise").to_dict())
        with pytest.raises(offby.InputError, match="Row 1 lacks"):
            offby.wis(y, models["A"], LEVELS)
    assert_nearly(*results)


def test_a_few_calm_cutoffs_do_not_make_intervals_too_wide():
    rng = np.random.default_rng(0)
    day = np.tile(np.arange(72), 40)
    frame = pl.DataFrame(
        {"unique_id": np.arange(2880) // 72, "ds": day, "y": rng.normal(size=2880)}
    )
    frame = frame.with_columns(**{"A": 0.0, "A-lo-90": -2.3, "A-hi-90": 2.3})
    assert "miscovered" in kinds(offby.compare(frame))
    assert "miscovered" not in kinds(offby.compare(frame.with_columns(cutoff=day // 12 * 12 - 1)))


@pytest.mark.parametrize("weight", [np.float16(1000), np.float32(0.1)])
def test_narrow_weights_are_added_up_in_double_precision(weight):
    # Equal weights change nothing, and each row's WIS is 2 (1/4 + 1/4) / 2.
    y, bounds, weights = np.ones(300), np.tile([0, 2], (300, 1)), np.full(300, weight)
    found = offby.wis(y, bounds, [0.25, 0.75], sample_weight=weights)
    assert found == pytest.approx(0.5, rel=1e-13)


def test_a_score_held_to_its_bound_is_a_float():
    assert type(find_metric("coverage:90").value([1 + 1e-15])) is float


def test_another_name_for_pinball_picks_its_quantile_too():
    name = "mean_pinball_loss:0.25"  # of errors 1 and 3
    assert offby.score([1, 3], [[0, 2], [0, 2]], name, quantiles=[0.25, 0.75]) == {name: 0.5}
