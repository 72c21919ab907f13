"""Seeded simulations: false winners, power, coverage, and how often the gate passes.

Run `python -m benchmarks.calibration`. Each table goes to `offby.compare` as a frame, with no
option but the metrics, and `weight` or `by` where the design has such a column.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks import designs as d
from benchmarks import diagnoses, rates, references
from benchmarks.rates import CLASSIFIER_METRICS, Design


def create_cluster_test(*names):
    return partial(references.run_cluster_test, names)


def create_panel(column="ds", draw=d.panel, **settings):
    if column != "ds":
        settings["column"] = column
    return Design(partial(draw, **settings), partial(references.run_panel_test, column))


def create_levels(column, level_count, **settings):
    return Design(
        partial(d.draw_levels, column=column, level_count=level_count, **settings),
        create_cluster_test(column),
    )


def convert_to_dask(frame):
    import dask.dataframe as dd

    return dd.from_pandas(frame.to_pandas(), npartitions=2)


NEWEY_WEST = references.run_newey_west_test
BY_ROW = partial(references.run_replication_test, 200)
UNEQUAL_SIZES = [300, 130, 60, 35, 20, 15, 10, 10, 5, 5, 5, 5]

INDEPENDENT = {
    "normal errors, 30 rows": Design(partial(d.scaled, rows=30)),
    "claims, 1,000 rows": Design(d.claims),
    "lognormal weights, 200 rows": Design(d.weighted, references.run_weighted_t_test),
    "weights of log-sd 2, 200 rows": Design(
        partial(d.weighted, spread=2), references.run_weighted_t_test
    ),
    "any of 20 segments": Design(d.segments),
    "the same with t(3) errors": Design(partial(d.segments, freedom=3)),
    "20 models, two tied for best": Design(partial(d.many_models, best=(0.85, 0.85))),
}
CLUSTERED = {
    "100 patients, 10 rows each": Design(d.patients, create_cluster_test("patient_id")),
    "the same, and 500 rows with no id": Design(
        partial(d.patients, walk_ins=500), create_cluster_test("patient_id")
    ),
    "9 patients, 50 rows each": Design(
        partial(d.draw_text_clusters, column="patient_id", cluster_count=9, cluster_size=50),
        create_cluster_test("patient_id"),
    ),
    "a text column `group`, 30 by 30": Design(
        partial(d.draw_text_clusters, column="group", cluster_count=30, cluster_size=30),
        create_cluster_test("group"),
    ),
    "30 customers of very unequal size": Design(
        d.unequal_clusters, create_cluster_test("customer")
    ),
    "12 dates of 300 down to 5 rows": Design(
        partial(d.draw_unequal_levels, column="date", sizes=UNEQUAL_SIZES, effect=0.1),
        create_cluster_test("date"),
    ),
    "2 dates of 597 and 3 rows, no effect": Design(
        partial(d.draw_unequal_levels, column="date", sizes=[597, 3])
    ),
    "40 stores by 40 items": Design(d.stores_and_items, create_cluster_test("store", "item")),
}
SERIES = {
    "1,000 days, AR(0.9)": Design(d.daily, NEWEY_WEST),
    "the same with no dates": Design(partial(d.daily, column=None), NEWEY_WEST),
    "the same among other dates and ids": Design(d.beside_other_columns, NEWEY_WEST),
    "the same without the true dates": Design(
        partial(d.beside_other_columns, column=None), NEWEY_WEST
    ),
    "500 rows, AR(0.9), on Dask": Design(
        partial(d.daily, rows=500, column=None), NEWEY_WEST, convert_to_dask
    ),
    "200 days, AR(0.95)": Design(partial(d.daily, rows=200, memory=0.95), NEWEY_WEST),
    "10,000 rows, AR(0.5), no dates": Design(
        partial(d.daily, rows=10_000, memory=0.5, column=None), NEWEY_WEST
    ),
    "50,000 rows, faint daily shocks, no dates": Design(
        d.unmarked_days, partial(references.run_block_test, 500)
    ),
    "any of 20 stores, AR(0.8), no dates": Design(d.stores_in_turn, NEWEY_WEST),
    "hourly rows, daily shocks, 7 days": Design(d.draw_hourly_rows, references.run_day_test),
}
PANELS = {
    "40 series, 6 dates, date shocks": create_panel(dates=6, by_date=1),
    "the same with 2 dates": create_panel(dates=2, by_date=1),
    "the same with 12 numbered weeks": create_panel("week", dates=12, by_date=1),
    "the same with 4 numbered quarters": create_panel("quarter", dates=4, by_date=1),
    "40 persistent series, 50 dates": create_panel(by_series=1),
    "40 series, 50 dates, date shocks": create_panel(by_date=1),
    "40 series, 50 dates, both": create_panel(by_series=1, by_date=1),
    "100 series by 100 dates": Design(d.even_panel, create_cluster_test("unique_id", "ds")),
    "12 steps, growing errors, date shocks": create_panel(
        draw=d.growing, size=1, power=1, by_date=1
    ),
    "6 cutoffs of 12 steps, a shock for each": Design(d.backtest, create_cluster_test("cutoff")),
}
CROSS_VALIDATION = {
    "5 folds, repeated 10 times": Design(d.cross_validation, BY_ROW),
    "the same, with an effect of each fit": Design(partial(d.cross_validation, luck=0.2), BY_ROW),
    "the same with mlr3's columns": Design(d.draw_mlr3_resamples, BY_ROW),
    "the same with no ids": Design(partial(d.cross_validation, ids=False), BY_ROW),
    "the same numbered 0 to 49": Design(d.numbered_fits, BY_ROW),
    "the same with counts as actual values": Design(partial(d.numbered_fits, counts=True), BY_ROW),
    "50 random splits, no ids": Design(d.random_splits, create_cluster_test("actual")),
    "5 folds, an effect of each": Design(
        partial(d.cross_validation, rows=1000, repeats=1, luck=0.15), create_cluster_test("fold")
    ),
    "5 seeds, an effect of each": Design(d.seeds, create_cluster_test("id", "seed")),
}
# Pooling errs most where an effect is about as large as the noise, so several sizes are tried.
FEW_LEVELS = {
    f"{level_count} {noun}, effect {effect}": create_levels(column, level_count, effect=effect)
    for column, noun, level_count in (
        ("fold", "folds", 3),
        ("date", "dates", 5),
        ("patient_id", "patients", 9),
    )
    for effect in (0.03, 0.06, 0.12)
}
UNSAMPLED_OUTLIERS = {  # the models are equal on RMSE alone
    "2% of errors ten times as large, 200 rows": Design(d.rare_misses),
    "t(3) against normal errors, 2,000 rows": Design(partial(d.t3_errors, rows=2000)),
    "the same with 200 rows": Design(d.t3_errors),
    "lognormal against normal errors, 200 rows": Design(d.lognormal_errors),
    "large errors for 2% of 200 patients": Design(
        d.rare_patients, create_cluster_test("patient_id")
    ),
    "2% large errors, folds repeated 10 times": Design(
        partial(d.cross_validation, ids=False, draw=d.rare_misses), BY_ROW
    ),
}
REAL_DIFFERENCES = {
    "15% lower, 500 rows": Design(partial(d.scaled, rows=500, size=0.85)),
    "25% lower, 100 rows": Design(partial(d.scaled, rows=100, size=0.75)),
    "30% lower, t(4) errors, 200 rows": Design(partial(d.scaled, size=0.7, freedom=4)),
    "one of 20 models 12% lower, 1,000 rows": Design(d.many_models),
    "15% lower, 500 independent days": Design(partial(d.daily, rows=500, memory=0, size=0.85)),
    "25% lower, one 8-sd error, 1,000 rows": Design(
        partial(d.draw_one_outlier, row_count=1000, error_ratio=0.7, outlier=8)
    ),
    "half the error, one 4-sd error, 100 rows": Design(
        partial(d.draw_one_outlier, row_count=100, error_ratio=0.5, outlier=4)
    ),
    "half the error, 0.5% errors of 5 sd, 200 rows": Design(d.draw_rare_outliers),
    "half the error, sorted by 4 stores": Design(d.few_stores),
    "20% lower, 5 folds repeated 10 times": Design(
        partial(d.cross_validation, rows=300, size=0.8), create_cluster_test("id")
    ),
    "20% lower, 100 series, 6 dates": create_panel(series=100, dates=6, size=0.8),
    "the same with 3 dates": create_panel(series=100, dates=3, size=0.8),
    "25% lower, errors grow with the root of 12 steps": create_panel(draw=d.growing),
    "the same, in proportion to the step": create_panel(draw=d.growing, power=1),
    "the same, as random walks": create_panel(draw=d.growing, walk=True),
    "25% lower, hourly rows, 7 days": Design(
        partial(d.draw_hourly_rows, shock=0, error_ratio=0.75), references.run_day_test
    ),
} | {
    f"12% lower, 900 rows in {level_count} folds with no effect": create_levels(
        "fold", level_count, error_ratio=0.88
    )
    for level_count in (3, 5, 9)
}
COVERAGE = {
    "normal errors, 200 rows": (d.scaled, 1),
    "t(3) errors, 200 rows": (d.t3_errors, 1),
    "2% large errors, 200 rows": (d.rare_misses, 1),
    "claims, 1,000 rows": (d.claims, None),
    "30 customers of very unequal size": (d.unequal_clusters, None),
    "200 days, AR(0.95)": (partial(d.daily, rows=200, memory=0.95), None),
    "40 series, 6 dates, date shocks": (partial(d.panel, dates=6, by_date=1), None),
}
CHALLENGERS = {
    "10% worse through rare errors": partial(d.rare_misses, rmse=1.1),
    "1% worse, at the margin": partial(d.scaled, size=1.01),
    "10% better, errors correlated 0.9": partial(d.scaled, size=0.9, shared=0.9),
    "20% better": partial(d.scaled, size=0.8),
    "30% better, t(4) errors": partial(d.scaled, size=0.7, freedom=4),
}
LESS_ACCURATE = {
    "3 points less accurate, 30 rows": (30, 0.03),
    "2 points less accurate, 200 rows": (200, 0.02),
    "1 point less accurate, at the margin, 2,000 rows": (2000, 0.01),
}
SEGMENT_GUARDS = {
    "all 20 segments at the margin": (100, 1.01, 1.01),
    "one of 20 segments 50% worse, 100 rows each": (100, 1.5, 0.9),
    "the same with 300 rows each": (300, 1.5, 0.9),
}
SKILL_GUARDS = {"equal models with R² of 0.04, 2,000 rows": 0.995, "a challenger of noise": 0.0}
CLASSIFIERS = {
    f"{fraction:.0%} positives, {row_count:,} rows{suffix}": partial(
        d.classifiers, rows=row_count, share=fraction, visits=visit_count
    )
    for row_count in (200, 2000)
    for fraction in (0.02, 0.5, 0.1)
    for visit_count, suffix in ((1, ""), (5, ", 5 to a patient"))
} | {
    "30% positives, 100 rows": partial(d.classifiers, rows=100, share=0.3),
    "2% positives, 200 rows, unrelated noise": partial(d.classifiers, share=0.02, shared=0),
    "5% positives, 200 rows, 10 to a patient": partial(d.classifiers, share=0.05, visits=10),
    "4 classes, 200 rows": partial(d.classifiers, share=0.1, classes=4),
    "up to 30 classes, many rare, 100 rows": partial(
        d.draw_zipf_probabilities, row_count=100, class_count=30
    ),
    "two forests, some probabilities of 0": d.draw_vote_fractions,
}
BETTER_CLASSIFIERS = {
    f"{fraction:.0%} positives, {row_count:,} rows": partial(
        d.classifiers, rows=row_count, share=fraction, noise=0.75
    )
    for row_count, fraction in ((200, 0.5), (1000, 0.1), (2000, 0.02))
} | {"50% positives, 200 rows in 5 folds": partial(d.draw_classifier_folds, noise=0.75)}
MANY_CLASSES = {
    "equal, 20 classes, 100 rows": partial(d.draw_zipf_labels, row_count=100, class_count=20),
    "equal, 100 classes, 1,000 rows": partial(d.draw_zipf_labels, row_count=1000, class_count=100),
    "equal, 1,000 classes, 5,000 rows": partial(
        d.draw_zipf_labels, row_count=5000, class_count=1000
    ),
    "80% against 70% correct, 100 classes": partial(
        d.draw_zipf_labels, row_count=1000, class_count=100, accuracies=(0.7, 0.8)
    ),
}
MACRO_METRICS = ["accuracy", "balanced_accuracy", "precision", "f1"]


def measure_beside_reference(design, trial_count, **options):
    by_metric = rates.measure_winner_rates(design, trial_count, **options)
    return [rate for named, _, reference in by_metric.values() for rate in (named, reference)]


def measure_with_bootstrap(design, trial_count):
    by_metric = rates.measure_winner_rates(design, trial_count, interval="bootstrap", resamples=499)
    return [named for named, _, _ in by_metric.values()]


def measure_on_rmse(design, trial_count):
    return rates.measure_winner_rates(design, trial_count)["rmse"]


def measure_at_two_sizes(draw, trial_count):
    small = rates.measure_pass_rates(draw, trial_count, 200)
    return small + rates.measure_pass_rates(draw, trial_count, 2000)


BESIDE_REFERENCE = ["MAE", "reference", "RMSE", "reference"]
GATE_COLUMNS = ["unqualified", "t bound"]
TABLES = {
    name: (["False winners", *BESIDE_REFERENCE], measure_beside_reference, designs)
    for name, designs in {
        "independent": INDEPENDENT,
        "clustered": CLUSTERED,
        "series": SERIES,
        "panels": PANELS,
        "folds": CROSS_VALIDATION,
        "levels": FEW_LEVELS,
    }.items()
} | {
    "outliers": (
        ["False winners on RMSE", "all", "unqualified", "reference"],
        measure_on_rmse,
        UNSAMPLED_OUTLIERS,
    ),
    "power": (
        ["Power", *BESIDE_REFERENCE],
        partial(measure_beside_reference, is_null=False),
        REAL_DIFFERENCES,
    ),
    "bootstrap": (
        ["False winners, bootstrap", "MAE", "RMSE"],
        measure_with_bootstrap,
        INDEPENDENT | CLUSTERED,
    ),
    "coverage": (["Coverage", "MAE", "RMSE"], rates.measure_coverage, COVERAGE),
    "gate": (
        ["Challenger", "200 rows", *GATE_COLUMNS, "2,000 rows", *GATE_COLUMNS],
        measure_at_two_sizes,
        CHALLENGERS,
    ),
    "gate_labels": (["Challenger", "Passes"], rates.measure_label_pass_rate, LESS_ACCURATE),
    "gate_segments": (
        ["Design", "`worse_in_segment`"],
        rates.measure_segment_guard_rate,
        SEGMENT_GUARDS,
    ),
    "gate_skill": (["Design", "`no_skill`"], rates.measure_skill_guard_rate, SKILL_GUARDS),
    "classifiers": (
        ["False winners", *CLASSIFIER_METRICS],
        rates.measure_classifier_rates,
        CLASSIFIERS,
    ),
    "better_classifiers": (
        ["Power", *CLASSIFIER_METRICS],
        partial(rates.measure_classifier_rates, counted=["m1"]),
        BETTER_CLASSIFIERS,
    ),
    "many_classes": (
        ["Winners", *MACRO_METRICS],
        partial(rates.measure_classifier_rates, metrics=MACRO_METRICS),
        MANY_CLASSES,
    ),
    "quantiles": (
        ["Design", "False winners on WIS", "`miscovered`, true width", "half the width"],
        rates.measure_quantile_rates,
        PANELS,
    ),
    **diagnoses.TABLES,
}


def format_row(table, trial_count, name):
    _, measure, designs = TABLES[table]
    cells = [f"{rate:.1%}" for rate in measure(designs[name], trial_count)]
    return f"| {name} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=[*TABLES, []], help="all by default")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.processes, get_context("spawn")) as pool:
        for table in arguments.tables or TABLES:
            header, _, designs = TABLES[table]
            print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
            for row in pool.map(partial(format_row, table, arguments.trials), designs):
                print(row, flush=True)


if __name__ == "__main__":
    main()
