"""The metric catalogue as a listing, as data and as the reference page."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from offby.metrics.catalogue import DEVIANCES, FAMILIES, PLAIN
from offby.metrics.classifiers import OF_CLASSES
from offby.metrics.metric import Metric
from offby.metrics.quantiles import INTERVAL_FAMILIES, OF_QUANTILES
from offby.render.document import Bullets, Document, Heading, Paragraph, TextColumn, TextTable

_UNITS = {"data": "the data's", "squared": "the data's, squared", "percent": "%", "none": "none"}
_NOTATION = (
    "The error e is the actual value y minus the prediction p. Means are weighted. A metric "
    "rewards the statistic that a model must predict to score best."
)


def _entries() -> Iterator[Metric]:
    yield from PLAIN + DEVIANCES
    for family, (make, parameter) in FAMILIES.items():
        metric = replace(make(), name=f"{family}:{parameter}")
        if family == "d2":
            metric = replace(metric, rewards="what its metric rewards")
        yield replace(metric, unit="none") if family == "tweedie_deviance" else metric
    yield from OF_QUANTILES
    for family, (make, parameter) in INTERVAL_FAMILIES.items():
        yield replace(make(), name=f"{family}:{parameter}")
    yield from OF_CLASSES


def _direction(metric: Metric) -> str:
    return "closest to N%" if metric.name == "coverage:N" else metric.direction


def _describe_undefined(metric: Metric) -> str:
    consequence = " It then counts as 0." if metric.is_zero_if_undefined else ""
    return f"{metric.name}: {metric.undefined}.{consequence}"


def to_dict() -> dict[str, Any]:
    fields = ("takes", "formula", "unit", "direction", "rewards", "undefined", "versus_sklearn")
    entries = []
    for metric in _entries():
        name, _, parameter = metric.name.partition(":")
        facts = {field: getattr(metric, field) or None for field in fields}
        facts["direction"] = _direction(metric)
        entries.append({"name": name, "parameter": parameter or None, **facts})
    return {"schema": 1, "metrics": entries}


def document() -> Document:
    metrics = list(_entries())
    titles = ("Metric", "Formula", "Unit", "Best", "Rewards")
    rows = [[m.name, m.formula, _UNITS[m.unit], _direction(m), m.rewards] for m in metrics]
    return [
        Paragraph(_NOTATION),
        TextTable([TextColumn(title, "left") for title in titles], rows),
        Heading("When a metric is undefined"),
        Bullets([_describe_undefined(metric) for metric in metrics if metric.undefined]),
        Heading("Where offby differs from scikit-learn"),
        Bullets([f"{m.name}: {m.versus_sklearn}" for m in metrics if m.versus_sklearn]),
    ]
