"""Describe the tests that ran, and the limits of their verdict."""

from collections.abc import Iterator

import numpy as np

from offby import advice
from offby.batch import TIMES, Grouping
from offby.comparison.record import ComparisonRecord
from offby.comparison.scores.score_intervals import has_gamma_interval, has_wilson_interval
from offby.comparison.views.contest import Contest
from offby.inference.conservative_test import ConservativeTest
from offby.inference.methods import METHOD_MASK, DimensionKind, format_method
from offby.inference.paired_tests.bootstrap import MIN_RESAMPLED_CLUSTERS
from offby.inference.planning import MAX_BOOTSTRAPPED_SEGMENTS
from offby.inference.pooling import get_pooling_alpha
from offby.inference.variance.estimator import VarianceEstimator
from offby.inputs.groupings import get_entity_noun
from offby.metrics.metric import Metric
from offby.wording import column_name, count, listed


def format_test_name(metric: Metric, code: int) -> str | None:
    """Return the name of the test with method `code`, or None for no test."""
    if metric.takes == "score":
        return format_method(code, "DeLong placements")
    if metric.loss is None or (metric.takes == "label" and metric.leverage):
        return format_method(code, "influence values")
    return format_method(code)


def describe_method(record: ComparisonRecord) -> str:
    test = record.test
    if test is None:
        return "No intervals or tests were asked for."
    if not test.row_estimator.applies.any():
        return "One row gives no interval and no test."
    if not any(metric.smooth or (metric.testable and record.pairs) for metric in record.metrics):
        return "No test was run."
    sentences = [_describe_tests(record, test)]
    if record.is_pairwise:
        sentences.append("Each pair is tested on its shared rows.")
    if not test.estimators and not test.dependence.conditioned:
        sentences.append(advice.NAME_DEPENDENCE.strip())
    sentences += _describe_pooling(test)
    sentences += describe_limits(record)
    if _has_adjustment(record):
        sentences.append("A test named as adjusted has a correction of offby's own.")
    sentences += _describe_score_intervals(record)
    segment_count = 0
    if record.segments and record.segments.has_pairs:
        segment_count = len(record.segments.counts)
    if segment_count > 1 and record.pairs:
        sentences.append(f"Claims about segments allow for there being {segment_count:,} of them.")
    if test.bootstrap:
        sentences += _describe_bootstrap_limits(record, test, segment_count)
    return " ".join(sentences)


def describe_dimensions(record: ComparisonRecord) -> str:
    """Return a phrase such as "clustered by 'store' (40 clusters)"."""
    assert record.test is not None
    phrases = list(map(_describe_estimator, _list_applied_estimators(record, record.test)))
    if len(phrases) == 1:
        return phrases[0]
    return f"{listed([f'once {phrase}' for phrase in phrases])}; the most cautious stands"


def describe_limits(record: ComparisonRecord) -> list[str]:
    """Say what the verdict does not cover, because a column has too few values to test across."""
    columns: dict[tuple[str, int], tuple[str, ...]] = {}
    conditioned = record.test.dependence.conditioned if record.test else {}
    for dimension, level_count in conditioned.items():
        noun = {"cluster": "series", "entity": "ones"}.get(dimension.kind, "dates")
        columns[noun, level_count] = columns.get((noun, level_count), ()) + dimension.columns
    return [
        f"With only {count(level_count, 'value')} of {format_columns(names)}, the answer holds "
        f"for the {noun} that are here, and may not for others."
        for (noun, level_count), names in columns.items()
    ]


def describe_scope(record: ComparisonRecord) -> str:
    """Return a phrase such as " in these 4 stores", or "" if the verdict has no such limit."""
    conditioned = record.test.dependence.conditioned if record.test else {}
    phrases = [
        f"these {format_levels(dimension, level_count)}"
        for dimension, level_count in conditioned.items()
        if level_count > 1
    ]
    return f" in {listed(phrases)}" if phrases else ""


def format_levels(dimension: Grouping, level_count: int) -> str:
    """Return a phrase such as "4 stores" or "3 dates"."""
    if dimension.kind in (*TIMES, "day"):
        return count(level_count, "date")
    if dimension.kind in ("fold", "repeat"):
        return count(level_count, dimension.kind)
    if dimension.kind == "cluster":
        return f"{level_count:,} series"
    noun = get_entity_noun(dimension.columns[0])
    return f"{level_count:,} {noun or f'values of {format_columns(dimension.columns)}'}"


def format_columns(names: tuple[str, ...]) -> str:
    return listed([column_name(name, repr) for name in names])


def _list_decisive_tests(record: ComparisonRecord) -> dict[str, list[Metric]]:
    """Return the tests between each metric's two best models, with the metrics that use each."""
    tests: dict[str, list[Metric]] = {}
    for metric in record.metrics:
        contest = Contest(record, metric)
        if len(contest.order) < 2 or not contest.is_tested:
            continue
        differences = record.overall.differences_on(metric)
        cell = record.pair_of(contest.order[0], contest.rival), 0
        if name := format_test_name(metric, int(differences.method[cell])):
            if not np.isnan(differences.df[cell]):
                name += f" with {differences.df[cell]:,.0f} df"
            tests.setdefault(name, []).append(metric)
    return tests


def _has_adjustment(record: ComparisonRecord) -> bool:
    tested = [metric for metric in record.metrics if metric.testable]
    return any((record.overall.differences_on(m).method > METHOD_MASK).any() for m in tested)


def _describe_tests(record: ComparisonRecord, test: ConservativeTest) -> str:
    tests = _list_decisive_tests(record)
    if len(tests) > 1:
        text = "; ".join(
            f"{name} for {listed([metric.label for metric in metrics])}"
            for name, metrics in tests.items()
        )
    elif tests:
        (text,) = tests
    else:
        text = f"intervals from {'a bootstrap' if test.bootstrap else 'the t distribution'}"
    if tests and len(record.pairs) > 1:
        text = f"between the two best models: {text}"
    if test.bootstrap:
        text += f" ({record.choices.resamples:,} resamples, seed {record.choices.seed})"
    text = text[0].upper() + text[1:]
    if len(tests) > 1:
        return f"{text}. Differences are tested {describe_dimensions(record)}."
    return f"{text}, {describe_dimensions(record)}."


def _list_applied_estimators(
    record: ComparisonRecord, test: ConservativeTest
) -> list[VarianceEstimator]:
    kinds = 0
    for metric in record.metrics:
        if metric.testable and record.pairs:
            flags = record.overall.differences_on(metric).dimension_kinds
            kinds |= int(np.bitwise_or.reduce(flags, axis=None))
    if not kinds:  # one model, whose intervals may use any of the dimensions
        return list(test.estimators) or [test.row_estimator]
    return [
        estimator for estimator in (test.row_estimator, *test.estimators) if estimator.kind & kinds
    ]


def _describe_estimator(estimator: VarianceEstimator) -> str:
    level_count = int(estimator.counts[0])
    columns = format_columns(estimator.dimension.columns)
    clusters = estimator.clusters
    if estimator.kind == DimensionKind.ROWS:
        replication_count = int(np.max(estimator.replication_count))
        if replication_count == 1:
            return "with rows taken as independent"
        return f"with the {replication_count:,} repeats taken as copies of the same rows"
    assert clusters is not None
    if estimator.kind == DimensionKind.ORDER:
        return "in row order, since neighbouring rows err alike"
    if estimator.kind == DimensionKind.CLUSTER:
        if clusters.is_binned:
            return f"clustered by {columns} (in {level_count:,} random groups, as they are so many)"
        return f"clustered by {columns} ({level_count:,} clusters)"
    if estimator.dimension.kind == "day":
        return f"across the {level_count:,} calendar days of {columns}"
    if estimator.kind != DimensionKind.TIME:
        return f"across the {format_levels(estimator.dimension, level_count)} of {columns}"
    if not clusters.is_ordered:
        return f"across the {level_count:,} times of {columns}, whose order could not be told"
    return f"allowing for errors that carry over in the order of {columns}"


def _describe_pooling(test: ConservativeTest) -> Iterator[str]:
    phrases: dict[float, list[str]] = {}
    for estimator in test.estimators:
        alpha = float(get_pooling_alpha(estimator.dimension, estimator.counts)[0])
        if np.isnan(alpha):
            continue
        phrase = f"the {format_levels(estimator.dimension, int(estimator.counts[0]))}"
        if estimator.kind != DimensionKind.CLUSTER:
            phrase += f" of {format_columns(estimator.dimension.columns)}"
        phrases.setdefault(alpha, []).append(phrase)
    for alpha, dimensions in phrases.items():
        yield (
            f"A difference is tested across {listed(dimensions)} only if an F test between them "
            f"has p < {alpha} (Bancroft's pooling rule)."
        )


def _describe_score_intervals(record: ComparisonRecord) -> Iterator[str]:
    smooth = [metric for metric in record.metrics if metric.smooth]
    names = []
    if any(map(has_gamma_interval, smooth)):
        names.append("gamma")
    if any(map(has_wilson_interval, smooth)):
        names.append("Wilson")
    if names:
        yield f"Single scores have offby's own variant of the {listed(names, last='or')} interval."


def _describe_bootstrap_limits(
    record: ComparisonRecord, test: ConservativeTest, segment_count: int
) -> Iterator[str]:
    cluster_counts = [
        estimator.df[0] + 1
        if estimator.clusters and estimator.clusters.is_ordered
        else estimator.counts[0]
        for estimator in (test.row_estimator, *test.estimators)
    ]
    if min(cluster_counts) < MIN_RESAMPLED_CLUSTERS:
        yield f"Under {MIN_RESAMPLED_CLUSTERS} units are too few to resample, and get a t test."
    test_count = len(record.pairs)
    if segment_count <= MAX_BOOTSTRAPPED_SEGMENTS:
        test_count *= max(segment_count, 1)
    if test_count >= (1 - record.choices.level) * record.choices.resamples:
        yield advice.MORE_RESAMPLES.strip()
    if segment_count > MAX_BOOTSTRAPPED_SEGMENTS:
        yield f"There are over {MAX_BOOTSTRAPPED_SEGMENTS} segments, so theirs are t tests."
