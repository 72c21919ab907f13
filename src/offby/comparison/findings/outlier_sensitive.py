"""A winner that a few more of its own outliers would overturn."""

from collections.abc import Iterator

from offby.comparison.record import ComparisonRecord
from offby.comparison.views.contest import Contest
from offby.comparison.views.sensitivity import describe_outliers
from offby.comparison.views.verdicts import sharing_a_test
from offby.finding import Finding
from offby.metrics.catalogue import RMSE
from offby.wording import format_p_value

KIND = "outlier_sensitive"


def check_outlier_sensitivity(record: ComparisonRecord) -> Iterator[Finding]:
    """Yield a finding for each test whose winner is qualified or withheld."""
    if record.test is None or not record.pairs:
        return
    for metrics in sharing_a_test(record):
        metric = next((m for m in (record.main_metric, RMSE) if m in metrics), metrics[0])
        if metric.is_bounded or not metric.testable:
            continue
        contest = Contest(record, metric)
        if (weakest := contest.find_outlier_sensitive_rival()) is None:
            continue
        rival, sensitivity = weakest
        model = record.models[contest.order[0]]
        other = record.models[rival]
        message = (
            f"{model} is significantly better than {other} on {metric.label} "
            f"({format_p_value(sensitivity.p_value, 1 - record.choices.level)}), but would not be "
            f"with {describe_outliers(sensitivity)}."
        )
        if sensitivity.is_withheld:
            message += f" No winner is named on {metric.label}."
        details = {
            "metric": metric.name,
            "model": model,
            "other": other,
            "p_value": sensitivity.p_value,
            "added_outliers": sensitivity.added_count,
            "winner_withheld": sensitivity.is_withheld,
        }
        yield Finding(KIND, message, details)
