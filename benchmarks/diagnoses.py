"""Simulations of the findings, the scan and calibration, for `benchmarks.calibration`.

A design gives a frame with `actual` and the models `m0` and `m1`, which are sound unless it says
otherwise: unbiased, and equally good in every segment.
"""

from functools import partial

import numpy as np
import polars as pl

import offby
from benchmarks import designs as d

FINDINGS = ["biased", "concentrated_gap", "no_skill", "large_series_dominate"]


def _frame(errors, columns, rng, level=10.0):

    actual = rng.normal(level, 3, len(errors[0]))
    return pl.DataFrame(
        columns | {"actual": actual, "m0": actual - errors[0], "m1": actual - errors[1]}
    )


def of_errors(design, rng, change=None, **settings):
    errors, columns = design(rng, **settings)
    errors = np.array(errors)
    if change:
        change(errors)
    return _frame(errors, columns, rng)


def claims(rng, rows=8000, rate=0.05, spread=1.2, level=1.0):
    """Lognormal claims on unequal exposures. With `spread` 0, counts."""
    risk, exposure = rng.lognormal(0, 0.5, rows), rng.uniform(0.1, 1, rows)
    counts = rng.poisson(rate * risk * exposure / 0.55)
    mean = rate * risk / 0.55
    sizes = rng.lognormal(-(spread**2) / 2, spread, rows)
    noise = rng.lognormal(-0.02, 0.2, (2, rows))
    columns = {"actual": counts * sizes / exposure, "weight": exposure, "truth_mean": mean}
    return pl.DataFrame(columns | {"m0": level * mean * noise[0], "m1": mean * noise[1]})


def chances(rng, rows=8000, rate=0.03):
    mean = np.minimum(rate * rng.lognormal(-0.32, 0.8, rows), 0.6)
    m0, m1 = np.minimum(mean * rng.lognormal(-0.02, 0.2, (2, rows)), 0.99)
    outcomes = (rng.random(rows) < mean).astype(int)
    return pl.DataFrame({"actual": outcomes, "m0": m0, "m1": m1, "truth_mean": mean})


def unequal_series(rng, series=60, spread=1.5, factor=1.0):
    """Random-walk errors on series of lognormal size. `factor` enlarges m1's on one of them."""
    errors, columns = d.growing(rng, series, size=1, walk=True)
    size = rng.lognormal(0, spread, series)[columns["unique_id"]]
    errors[1, columns["unique_id"] == 0] *= factor
    actual = size * rng.normal(100, 10, len(size))
    m0, m1 = actual - size * errors
    return pl.DataFrame(columns | {"actual": actual, "m0": m0, "m1": m1})


def _shift(errors):
    errors[0] += 0.6


def _explode(errors):
    errors[1, :3] = 60


def _spoil(errors):
    errors[1] *= 3.6


SOUND = {
    "normal errors, 30 rows": partial(of_errors, d.scaled, rows=30),
    "t(3) errors, 200 rows": partial(of_errors, d.scaled, freedom=3),
    "t(2) errors, 2,000 rows": partial(of_errors, d.scaled, rows=2000, freedom=2),
    "lognormal claims, 1,000 rows": partial(claims, rows=1000),
    "3% positives, 1,000 rows": partial(chances, rows=1000),
    "100 patients, each with its luck": partial(of_errors, d.patients),
    "200 days, AR(0.9)": partial(of_errors, d.daily, rows=200),
    "40 series, 6 dates, shocks shared by date": partial(of_errors, d.panel, dates=6, by_date=1),
    "60 equal series, random-walk errors": partial(unequal_series, spread=0),
    "8 equal series, random-walk errors": partial(unequal_series, series=8, spread=0),
    "60 series of lognormal size": unequal_series,
}
UNSOUND = {
    "0.6 standard deviations too low, 200 rows": partial(of_errors, d.scaled, change=_shift),
    "claims priced 30% too low, 20,000 rows": partial(claims, rows=20_000, level=0.7),
    "3 of 1,000 rows missed by 60": partial(of_errors, d.scaled, rows=1000, change=_explode),
    "1 of 60 series missed by 50 times as much": partial(unequal_series, spread=0, factor=50),
    "RMSE 20% above that of the mean, 500 rows": partial(
        of_errors, d.scaled, rows=500, change=_spoil
    ),
}


def _options(frame, **more):
    return {"weight": "weight" if "weight" in frame else None, "actual": "actual"} | more


def finding_rates(design, trials):
    rng, counts = np.random.default_rng(2027), np.zeros(len(FINDINGS))
    for _ in range(trials):
        frame = design(rng)
        kinds = {f.kind for f in offby.compare(frame, ["m0", "m1"], **_options(frame)).findings}
        counts += [kind in kinds for kind in FINDINGS]
    return counts / trials


def planted(rng, rows=8000, worse=1.4, lead=0.9):
    """m0 is ahead by 10%, except that where `c0` is 3 its errors are 40% larger than m1's."""
    segment = rng.integers(0, 8, rows)
    errors = rng.normal(size=(2, rows))
    errors[0] *= np.where(segment == 3, worse, lead)
    return _frame(errors, {"c0": segment}, rng)


SCANS = {
    "normal errors, 8,000 rows": (partial(of_errors, d.scaled, rows=8000), {}),
    "t(3) errors, 1,000 rows": (partial(of_errors, d.scaled, rows=1000, freedom=3), {}),
    "lognormal claims, 8,000 rows, Tweedie": (claims, {"metrics": "tweedie_deviance:1.5"}),
    "claim counts, 2,000 rows, Poisson": (
        partial(claims, rows=2000, spread=0),
        {"metrics": "tweedie_deviance:1"},
    ),
    "3% positives, 3,000 rows": (partial(chances, rows=3000), {}),
    "400 patients, columns of the patient": (partial(of_errors, d.patients, count=400), {}),
    "1,000 days, AR(0.9), and the dates": (partial(of_errors, d.daily), {}),
    "planted: 40% worse in 1 of 64, 8,000 rows": (planted, {}),
}


def scan_rates(case, trials):
    """How often 8 columns of 8 values give a report: for two models, and for the first alone."""
    (design, options), rng, counts = case, np.random.default_rng(2027), np.zeros(2)
    for _ in range(trials):
        frame = design(rng).drop("truth_mean", strict=False)
        unit = frame["patient_id"].to_numpy() if "patient_id" in frame else np.arange(len(frame))
        columns = {f"c{at}": rng.integers(0, 8, len(frame))[unit] for at in range(8)}
        frame = frame.with_columns(**{n: own for n, own in columns.items() if n not in frame})
        for at, models in enumerate((["m0", "m1"], ["m0"])):
            found = offby.compare(frame, models, scan=True, **_options(frame, **options)).scan
            if design is planted and at == 0:
                found = found.filter(column="c0", value="3")
            counts[at] += len(found) > 0
    return counts / trials


def calibrated(design, rng, **settings):
    errors, columns = design(rng, **settings)
    mean = rng.normal(10, 3, len(errors[0]))
    return pl.DataFrame(columns | {"actual": mean + errors[0], "truth_mean": mean})


def calibrated_patients(rng):
    frame = calibrated(d.patients, rng)
    level = rng.normal(0, 30, 100)[frame["patient_id"]]  # so that a patient's rows share a bin
    return frame.with_columns(pl.col("actual", "truth_mean") + level)


CALIBRATED = {
    "normal errors, 200 rows": partial(calibrated, d.scaled),
    "lognormal claims, 8,000 rows": claims,
    "3% positives, 1,000 rows": partial(chances, rows=1000),
    "100 patients, each with its luck": calibrated_patients,
    "40 series, 50 dates, shocks shared by date": partial(calibrated, d.panel, by_date=1),
}


def bin_coverage(design, trials):
    rng, held = np.random.default_rng(2027), []
    for _ in range(trials):
        frame = design(rng)
        bins = offby.compare(frame, "truth_mean", **_options(frame)).calibration
        held.append(bins["predicted"].is_between(bins["low"], bins["high"]).mean())
    return [np.mean(held)]


REASONS = {  # m1's predictions, from the true mean and its own noise
    "equally good": lambda mean, other: mean + 0.3 * other,
    "too high by 0.5": lambda mean, other: mean + 0.3 * other + 0.5,
    "spread twice as far": lambda mean, other: 2 * (mean + 0.3 * other) - 10,
    "calibrated, but sees half as much": lambda mean, other: 10 + (mean - 10 + other) / 2,
}
SAID = ["its level is off:", "its level is off in places", "less well"]


def reason_rates(predict, trials, rows=2000):
    rng, counts = np.random.default_rng(2027), np.zeros(len(SAID))
    for _ in range(trials):
        mean, noise, own, other = rng.normal(size=(4, rows))
        models = {"m0": 10 + mean + 0.3 * own, "m1": predict(10 + mean, other)}
        said = " ".join(offby.compare(10 + mean + noise, models).why)
        counts += [words in said for words in SAID]
    return counts / trials


TABLES = {
    "sound": (["Sound models", *(f"`{kind}`" for kind in FINDINGS)], finding_rates, SOUND),
    "unsound": (["Real effects", *(f"`{kind}`" for kind in FINDINGS)], finding_rates, UNSOUND),
    "scan": (["A scan reports something", "two models", "one model"], scan_rates, SCANS),
    "bins": (["Calibrated predictions", "in the bin's 95% interval"], bin_coverage, CALIBRATED),
    "reasons": (
        ["The second model is", "level", "level in places", "ranking"],
        reason_rates,
        REASONS,
    ),
}
