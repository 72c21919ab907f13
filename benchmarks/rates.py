"""Measure how often offby, and a reference test, name a winner or pass a gate in simulations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import stats

import offby
from benchmarks import designs, references

SEED = 2027
ALPHA = 0.05
LOSS_POWERS = {"mae": 1, "rmse": 2}
CLASSIFIER_METRICS = [
    *("accuracy", "f1", "log_loss", "auc"),
    *("balanced_accuracy", "precision", "mcc", "brier"),
]
QUANTILE_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Design:
    """A function that draws errors and key columns, and the standard test for such data."""

    draw: Callable
    reference: Callable = references.run_paired_t_test
    convert: Callable | None = None  # from a Polars frame to what offby is given


def generate_tables(draw, trial_count):
    """Yield each trial's frame, the options that its columns call for, its errors and columns."""
    rng = np.random.default_rng(SEED)
    for _ in range(trial_count):
        errors, columns = draw(rng)
        actual = columns.get("actual", rng.normal(1000, 300, len(errors[0])))
        models = {f"m{index}": actual - values for index, values in enumerate(errors)}
        options = {"weight": "weight", "by": "segment"}
        options = {option: name for option, name in options.items() if name in columns}
        frame = pl.DataFrame(columns | {"actual": actual} | models, nan_to_null=True)
        yield frame, options, np.array(errors), columns


def measure_winner_rates(design, trial_count, is_null=True, **options):
    """Return, for MAE and RMSE, the rates of offby, of offby with no qualifier, and the reference.

    Under the null any winner counts, overall or in a segment. Otherwise only the last model does.
    """
    outcomes = []
    for frame, table_options, errors, columns in generate_tables(design.draw, trial_count):
        data = design.convert(frame) if design.convert else frame
        result = offby.compare(data, metrics="mae,rmse", **table_options, **options).to_dict()
        verdicts = [v for v in result["verdicts"] if bool(v["group"]) == ("by" in table_options)]
        qualified = {f["metric"] for f in result["findings"] if f["kind"] == "outlier_sensitive"}
        counted = {f"m{index}" for index in range(0 if is_null else len(errors) - 1, len(errors))}
        trial = []
        for metric, power in LOSS_POWERS.items():
            remaining = [v["not_beaten"] for v in verdicts if v["metric"] == metric]
            is_named = any(len(models) == 1 and models[0] in counted for models in remaining)
            winners = _find_reference_winners(design.reference, np.abs(errors) ** power, columns)
            trial.append([is_named, is_named and metric not in qualified, bool(winners & counted)])
        outcomes.append(trial)
    return dict(zip(LOSS_POWERS, np.mean(outcomes, axis=0).tolist(), strict=True))


def _find_reference_winners(run_test, losses, columns):
    """The best model wins if it beats each other one, with Bonferroni's adjustment for segments."""
    segments = columns.get("segment", np.zeros(losses.shape[1]))
    best_models = []
    p_values = []
    for segment in np.unique(segments):
        rows = segments == segment
        keys = {name: values[rows] for name, values in columns.items()}
        means = np.average(losses[:, rows], axis=1, weights=keys.get("weight"))
        best, *others = np.argsort(means)
        best_models.append(f"m{best}")
        p_values.append(max(run_test(losses[best, rows] - losses[m, rows], keys) for m in others))
    is_significant = np.array(p_values) * len(p_values) < ALPHA
    return set(np.array(best_models)[is_significant])


def measure_classifier_rates(draw, trial_count, counted=("m0", "m1"), metrics=CLASSIFIER_METRICS):
    """Return, for each metric, how often one of the `counted` models is named the winner."""
    rng = np.random.default_rng(SEED)
    winners = [[model] for model in counted]
    outcomes = []
    while len(outcomes) < trial_count:
        frame = pl.DataFrame(draw(rng))
        if frame["actual"].n_unique() > 1:
            verdicts = offby.compare(frame, metrics=metrics).to_dict()["verdicts"]
            outcomes.append([bool(v["test"]) and v["not_beaten"] in winners for v in verdicts])
    return list(np.mean(outcomes, axis=0))


def measure_quantile_rates(design, trial_count):
    """Return how often WIS has a winner, and true and half-width intervals are `miscovered`."""
    rng = np.random.default_rng(1)
    errors = np.hstack([design.draw(rng)[0][0] for _ in range(2000)])
    offsets = np.quantile(errors, QUANTILE_LEVELS)

    def compare_quantiles(frame, width):
        quantiles = {
            f"{model}_q{level}": pl.col(model) + width * offset
            for model in ("m0", "m1")
            for level, offset in zip(QUANTILE_LEVELS, offsets, strict=True)
        }
        result = offby.compare(frame.with_columns(**quantiles).drop("m0", "m1")).to_dict()
        has_winner = len(result["verdicts"][0]["not_beaten"]) == 1
        return has_winner, any(finding["kind"] == "miscovered" for finding in result["findings"])

    outcomes = [
        (*compare_quantiles(frame, 1), compare_quantiles(frame, 0.5)[1])
        for frame, *_ in generate_tables(design.draw, trial_count)
    ]
    return list(np.mean(outcomes, axis=0))


def measure_coverage(case, trial_count):
    """Return how often the last model's 95% intervals for MAE and RMSE hold the true value.

    `case` is a function that draws errors, and its RMSE if a simulation cannot estimate that well.
    """
    draw, known_rmse = case
    rng = np.random.default_rng(1)
    samples = (draw(rng)[0][-1] for _ in range(20_000))
    sums = np.sum([(len(e), np.abs(e).sum(), e @ e) for e in samples], axis=0)
    expected = {"mae": sums[1] / sums[0], "rmse": known_rmse or math.sqrt(sums[2] / sums[0])}
    outcomes = []
    for frame, *_ in generate_tables(draw, trial_count):
        scores = {score["metric"]: score for score in offby.compare(frame).to_dict()["scores"]}
        outcomes.append([scores[m]["low"] <= x <= scores[m]["high"] for m, x in expected.items()])
    return list(np.mean(outcomes, axis=0))


def measure_pass_rates(draw, trial_count, row_count):
    """Return how often the gate passes at a 1% margin on RMSE, with no qualifier, and a t bound."""
    outcomes = []
    for frame, _, errors, _ in generate_tables(partial(draw, rows=row_count), trial_count):
        gate = offby.gate(frame, champion="m0", challenger="m1", margin="1%")
        champion, challenger = np.sqrt(np.mean(errors**2, axis=1))
        differences = errors[1] ** 2 - errors[0] ** 2
        bound = differences.mean() + stats.t.ppf(0.95, row_count - 1) * stats.sem(differences)
        is_within = bound / (champion + challenger) <= 0.01 * champion
        outcomes.append((gate.passed, gate.passed and "outlier" not in gate.summary, is_within))
    return list(np.mean(outcomes, axis=0))


def measure_label_pass_rate(case, trial_count):
    """Return how often the gate passes, at a margin of 0.01, a challenger that is less accurate."""
    row_count, accuracy_loss = case
    rng = np.random.default_rng(SEED)
    pass_count = 0
    for _ in range(trial_count):
        actual = rng.integers(0, 2, row_count)
        noise = rng.random(row_count)
        models = {"old": actual ^ (noise < 0.1), "new": actual ^ (noise < 0.1 + accuracy_loss)}
        options = {"champion": "old", "challenger": "new", "margin": 0.01, "metrics": "accuracy"}
        pass_count += offby.gate(actual, models, **options).passed
    return [pass_count / trial_count]


def measure_segment_guard_rate(case, trial_count):
    """Return how often the gate ends in `worse_in_segment`."""
    row_count, first_ratio, other_ratio = case

    def draw(rng):
        errors, columns = designs.segments(rng, rows=row_count)
        ratios = np.where(columns["segment"], other_ratio, first_ratio)
        return [errors[0], errors[1] * ratios], columns

    statuses = [
        offby.gate(frame, champion="m0", challenger="m1", margin="1%", **options).status
        for frame, options, *_ in generate_tables(draw, trial_count)
    ]
    return [statuses.count("worse_in_segment") / trial_count]


def measure_skill_guard_rate(correlation, trial_count, row_count=2000):
    """Return how often the gate ends in `no_skill`, where the champion's R² is 0.04."""
    rng = np.random.default_rng(SEED)
    statuses = []
    for _ in range(trial_count):
        signal = 0.2 * rng.normal(size=row_count)
        noise = rng.normal(size=row_count)
        unrelated = 0.2 * math.sqrt(1 - correlation**2) * rng.normal(size=row_count)
        models = {"m0": signal + 0.02 * noise[::-1], "m1": correlation * signal + unrelated}
        gate = offby.gate(signal + noise, models, champion="m0", challenger="m1", margin="10%")
        statuses.append(gate.status)
    return [statuses.count("no_skill") / trial_count]
