"""Find the column of actual values by its name or, for a suggestion, by its values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from offby.errors import InputError, create_question
from offby.files.table import Table
from offby.inputs.request import Request
from offby.inputs.value_types import infer_value_type, may_be_classes
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES
from offby.schema.compatibility import (
    compute_correlation,
    compute_label_overlap,
    compute_skill,
    has_probabilities,
    has_same_scale,
)
from offby.schema.exclusions import find_role_columns
from offby.schema.name_hints import get_stem
from offby.schema.sample import is_label, to_floats, to_labels
from offby.wording import listed

# Customary for classes. They count only where no column has one of ACTUAL_NAMES.
_CLASS_NAMES = ("true_label", "true_class", "ground_truth", "true", "gold", "obs", "label", "class")
_ACTUAL_HINT = (
    r"(.+_)?(y|real|reale?s?|obs|observations?|measured|realized|rlz|outcome|gold|gt|expected"
    r"|reference|labels?|class|target|actual|true|truth|ytrue|ytest|aktual|ist)(_.+)?"
)
_LABEL_TYPES = (pl.Boolean, *TEXT_TYPES)
_MAX_TESTED_PREDICTIONS = 5
_MAX_TESTED_ROWS = 500


def assign_actual_labels(table: Table, request: Request) -> Request:
    """Return `request` with `actual`, if one column has a name that is customary for labels."""
    if request.actual is not None or names.named_like(names.ACTUAL_NAMES, table.columns):
        return request
    matches = names.named_like(_CLASS_NAMES, table.columns)
    if len(matches) != 1:
        return request
    if request.kind in ("any", "number"):
        if any(map(names.is_actual_name, table.columns)):
            return request
        column = table.sample()[matches[0]]
        are_classes = may_be_classes(request.kind, infer_value_type(column)) and (
            2 * column.n_unique() <= len(column)
        )
        if not are_classes and not _is_only_target(table, matches[0]):
            return request
    other_stems = {
        get_stem(name)
        for name in table.columns
        if name != matches[0] and not (names.is_prediction_name(name) or names.kind_of(name))
    }
    if other_stems & _get_predicted_stems(table.columns):
        return request  # as in `class,price,predicted_price`
    return replace(request, actual=matches[0])


def _is_only_target(table: Table, name: str) -> bool:
    """Return whether `name` is numeric, and every other column is a prediction or has a role."""
    others = [n for n in table.columns if n != name and not names.kind_of(n)]
    is_numeric = table.sample()[name].dtype.is_numeric()
    return is_numeric and bool(others) and all(map(names.is_prediction_name, others))


def find_named_actuals(table: Table, columns: Sequence[str]) -> list[str]:
    """Return the columns that are named like actual values, from `columns` if possible."""
    # With no other candidate, the actual values may have a second role, such as the weights.
    matches = names.named_like(names.ACTUAL_NAMES, columns) or names.named_like(
        names.ACTUAL_NAMES, table.columns
    )
    longer_matches = [name for name in columns if _is_longer_actual_name(name, table.columns)]
    if not matches:
        matches = longer_matches
    elif not names.named_like(["actual"], matches):  # beside `Actual sales`, a `target` is a goal
        matches += [name for name in longer_matches if names.fits("actual.*", name)]
    if len(matches) < 2:
        return matches
    return [name for name in matches if table.sample()[name].dtype.is_numeric()] or matches


def _is_longer_actual_name(name: str, columns: Sequence[str]) -> bool:
    if names.is_actual_name(name):
        return True
    # `actual_loss` is no error measure beside `predicted_loss`.
    is_prefixed = names.fits("(actual|true)_.+", name) and not names.kind_of(name)
    return is_prefixed and get_stem(name) in _get_predicted_stems(columns)


def infer_actual(table: Table, columns: Sequence[str]) -> tuple[str, str | None]:
    """Return the likeliest actual column, and why it is ambiguous, or None if it is not."""
    matches = find_named_actuals(table, columns)
    if len(matches) == 1:
        return matches[0], None
    if matches:
        quoted_names = listed([repr(name) for name in matches])
        problem = f"In {table.name}, {quoted_names} could each hold the actual values."
    else:
        problem = f"No column of {table.name} is named like actual values."
        predicted_stems = _get_predicted_stems(table.columns)
        role_columns = find_role_columns(table, columns)
        matches = [
            name
            for name in columns
            if name
            and not names.is_prediction_name(name)
            and (
                table.sample()[name].dtype.is_numeric()
                or table.sample()[name].dtype in _LABEL_TYPES
            )
            and (name not in role_columns or get_stem(name) in predicted_stems)
        ]
    if not matches:
        raise InputError(
            f"{problem} Name it with --actual. "
            f"The columns are {listed([repr(name) for name in table.columns], 20)}."
        )
    return _select_likeliest(table, matches), problem


def require_actual(table: Table, columns: Sequence[str]) -> str:
    """Return the actual column if its name leaves no ambiguity, or raise the question."""
    actual, problem = infer_actual(table, columns)
    if problem:
        roles = {actual: "the actual values? If not, name them with --actual"}
        raise create_question(problem, {"actual": actual}, roles)
    return actual


def _get_predicted_stems(columns: Sequence[str]) -> set[frozenset[str]]:
    """Return what the predictions among `columns` are named after, such as `price`."""
    return {get_stem(name) for name in columns if names.is_prediction_name(name)} - {frozenset()}


def _select_likeliest(table: Table, candidates: Sequence[str]) -> str:
    """Add the evidence of each candidate's name to that of its agreement with the models."""
    rows = table.sample().head(_MAX_TESTED_ROWS)
    predicted_stems = _get_predicted_stems(table.columns)
    models = [n for n in table.columns if names.is_model_name(n) and not names.is_measure_name(n)]
    others = models or [name for name in candidates if not names.is_measure_name(name)]
    others = others[:_MAX_TESTED_PREDICTIONS]

    def compute_score(name: str) -> float:
        stem = get_stem(name)
        score = 0.0
        if stem in predicted_stems:
            score += 1.5
        elif names.is_measure_name(name) or names.is_method_name(name):
            score -= 2
        elif stem and any(stem < get_stem(model) for model in models[:_MAX_TESTED_PREDICTIONS]):
            score += 0.5
        if names.fits(_ACTUAL_HINT, name):
            score += 1.1 if names.fits("actual.*", name) else 1
        elif names.is_feature_name(name):
            score -= 0.2
        agreements = (_compute_agreement(rows[name], rows[n]) for n in others if n != name)
        agreement = max(agreements, default=0)
        if models:
            return score + 2 * agreement
        # Models agree with each other more than with the actual values, which are often integers.
        is_integer = rows[name].dtype.is_numeric() and is_label(rows[name])
        return score + 0.5 * (agreement + is_integer)

    return max(candidates, key=compute_score)


def _compute_agreement(column: pl.Series, prediction: pl.Series) -> float:
    """Return how well `prediction` predicts `column`, from 0 to 1."""
    labels = to_labels(column)
    classes = set(labels) - {None}
    if len(classes) < 2:
        return 0.0
    if len(classes) == 2 and has_probabilities(prediction):
        indicator = np.array([label == labels[0] for label in labels], float)
        return 0.3 + 0.7 * abs(compute_correlation(indicator, to_floats(prediction)))
    if (is_label(prediction) and 2 * len(classes) <= len(labels)) or not column.dtype.is_numeric():
        accuracy = np.mean([a == b for a, b in zip(labels, to_labels(prediction), strict=True)])
        if compute_label_overlap(prediction, classes) > 0.9 or not column.dtype.is_numeric():
            return float(accuracy)
    if not prediction.dtype.is_numeric():
        return 0.0
    actual_values = to_floats(column)
    values = to_floats(prediction)
    correlation = max(0, compute_correlation(actual_values, values))
    skill = compute_skill(actual_values, values)
    return 0.3 * has_same_scale(actual_values, values) + 0.2 * correlation + 0.5 * skill
