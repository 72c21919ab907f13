"""Verdicts allow for rare large misses, for many models and for many segments."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import offby
from benchmarks import designs


def compared(errors, **keywords):
    actual = np.random.default_rng(7).normal(1000, 300, len(errors[0]))
    models = {name: actual - own for name, own in zip("ABCDEFGH", errors, strict=False)}
    return offby.compare(actual, models, **{"time": False} | keywords)


def page(result):
    return " ".join(str(result.details).split())


@pytest.mark.parametrize("compile", ["never", "always"])
def test_each_segment_has_its_own_worst_row(compile, configure):
    configure(compile=compile)
    errors, segment = np.random.default_rng(1).standard_t(2, (2, 900)), np.arange(900) % 3
    w = np.linspace(0.5, 2, 900)
    found = compared(errors, by=segment, weight=w, metrics="mae,mse").scores
    for own in range(3):
        alone = compared(errors[:, segment == own], weight=w[segment == own], metrics="mae,mse")
        for end in ("low", "high"):
            assert found.filter(segment=own)[end].to_list() == pytest.approx(
                alone.scores[end].to_list()
            )


def test_a_mean_loss_has_a_gamma_interval_and_rmse_its_root():
    errors = designs.claims(np.random.default_rng(0))[0][:1]
    losses = errors[0] ** 2
    mse, rmse = compared(errors, metrics="mse,rmse").to_dict()["scores"]
    error = stats.sem(losses) * stats.t.ppf(0.975, 999) / stats.norm.ppf(0.975)
    share = ((losses.max() - losses.mean()) / 1000 / error) ** 2
    added = (0.5 + 8 * share**1.5) * losses.max() / 1000

    def quantile(chance, mean, variance):
        return stats.gamma.ppf(chance, mean**2 / variance, scale=variance / mean)

    assert mse["low"] == pytest.approx(quantile(0.025, losses.mean(), error**2), rel=1e-3)
    high = quantile(0.975, losses.mean() + added, error**2 + added**2)
    assert mse["high"] == pytest.approx(high, rel=1e-3)
    assert (rmse["low"], rmse["high"]) == pytest.approx(np.sqrt([mse["low"], mse["high"]]))


def with_p_values(wanted, rows=400):
    """Errors of A and of rivals whose paired t tests against A have these p-values."""
    noise = np.random.default_rng(0).uniform(-1, 1, (len(wanted) + 1, rows))
    noise -= noise.mean(axis=1, keepdims=True)
    gaps = stats.t.isf(np.array(wanted) / 2, rows - 1) * stats.sem(noise[1:] - noise[0], axis=1)
    return 5 + noise + np.append(0, gaps)[:, None]


def test_a_leader_that_beats_every_rival_is_the_winner():
    result = compared(with_p_values([0.04] * 5), metrics="mae")
    assert result.to_dict()["verdicts"][0]["not_beaten"] == ["A"]
    assert result.differences["p_adjusted"].min() == pytest.approx(0.6)
    assert page(result).count(" 0.040 ") == 5 and "*" not in page(result)


def test_other_claims_keep_holm_and_the_page_says_why_an_interval_is_not_enough():
    result = compared(with_p_values([0.3, 0.03, 0.0001]), metrics="mae")
    assert result.to_dict()["verdicts"][0]["not_beaten"] == ["A", "B", "C"]
    assert "That over C would be clear by itself, but not as one of 6 pairs." in page(result)
    assert "* Adjusted p-values allow for there being 6 pairs (Holm's method)." in page(result)


@pytest.mark.parametrize("count", [2, 7, 300])
def test_claims_about_segments_are_adjusted_for_their_number(count):
    errors, columns = designs.segments(np.random.default_rng(0), count, 30)
    errors[1] = errors[1] * (1 + 2 * (columns["segment"] % 7 == 0))
    result = compared(errors, by=columns, metrics="mae")
    table = result.differences.filter(overall=False)
    right = multipletests(table["p_value"], method="holm")
    assert table["p_adjusted"].to_numpy() == pytest.approx(right[1])
    won = [len(v["not_beaten"]) == 1 for v in result.to_dict()["verdicts"][1:]]
    assert won == right[0].tolist()


def test_only_losses_that_are_shown_are_reported_by_name():
    errors, columns = designs.segments(np.random.default_rng(0), 20, 200)
    shops = {"shop": [f"s{n}" for n in columns["segment"]]}
    level = page(compared([errors[0], errors[1] * 1.02], by=shops, metrics="mae"))
    assert (
        "is not shown to lose in any of the 20 segments" in level and "Segments where" not in level
    )
    errors[1] = errors[1] * np.where(columns["segment"] == 3, 0.5, 1.1)
    assert "is shown to lose in 1 of the 20 segments: shop s3." in page(
        compared(errors, by=shops, metrics="mae")
    )


@pytest.mark.parametrize("options", [{}, {"interval": "none"}, {"average": "groups"}])
def test_too_many_pairs_in_segments_leave_the_overall_tests(options, monkeypatch):
    monkeypatch.setattr("offby.comparison.scores.tables._MOST_SEGMENT_TESTS", 66 * 19)
    rng = np.random.default_rng(0)
    y, shop = rng.normal(size=400), rng.permutation(400) % 20
    models = {f"m{k}": y + rng.normal(size=400) * (1 + k / 50) for k in range(12)}
    result = offby.compare(y, models, by={"part": shop}, metrics="mae", **options)
    assert result.differences["overall"].all() and len(result.to_dict()["differences"]) == 66
    gaps = np.abs(y - models["m0"]) - np.abs(y - models["m1"])
    if not options:
        assert result.differences["standard_error"][0] == pytest.approx(gaps.std(ddof=1) / 20)
    own = result.scores.filter(part=3, model="m1")
    assert own["value"][0] == pytest.approx(np.abs(y - models["m1"])[shop == 3].mean())
    assert own["low"][0] is None
    text = " ".join(str(result).split())
    assert "up to 19 segments get intervals" in text and "segments, untested" in text
    assert "untested" in result.to_html()


def test_a_long_table_that_is_nearly_all_gaps_has_a_limit():
    rows = np.arange(240_000)
    frame = pl.DataFrame({"id": rows * 9 // 10, "model": rows % 500, "y": 1.0, "prediction": 2.0})
    with pytest.raises(offby.InputError, match="500 models and 216,000 observations"):
        offby.compare(frame, long=("model", "prediction"))
