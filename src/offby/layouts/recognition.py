"""Recognise a table of a known layout, and find its actual values and its predictions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from offby.batch import VALUE
from offby.errors import InputError, option
from offby.files.table import Table
from offby.inputs.request import KEY_ROLES, Request, names_in
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES
from offby.keys.labels import Label, as_label
from offby.layouts.registry import LayoutMatch, Role, match_layout
from offby.layouts.weka import decode_weka
from offby.schema.probability_columns import Outputs, sums_to_one
from offby.schema.quantile_columns import find_bound_columns
from offby.schema.sample import is_label, to_floats

_MAX_CLASS_COUNT = 100


@dataclass(frozen=True)
class KnownTable:
    """A table of a known layout, with the roles that its values confirm."""

    table: Table
    match: LayoutMatch
    is_classifier: bool

    def select_outputs(self, request: Request) -> Outputs:
        """Return the prediction columns that suit `request`, or none if the layout has none."""
        prediction_column = self.match.get_column(Role.PREDICTION, Role.LABEL)
        probabilities = {
            as_label(label, parse=True): column for column, label in self.match.classes.items()
        }
        prefers_labels = request.kind in ("label", "labels first", "number")
        if probabilities and not (prefers_labels and prediction_column):
            return dict(probabilities)
        confidence_column = self.match.get_column(Role.CONFIDENCE)
        if confidence_column and request.kind in ("probability", "score"):
            raise InputError(
                f"The metrics need class probabilities, but column {confidence_column!r} of "
                f"{self.table.name} is the confidence in the predicted label, whichever class that "
                "is. Save a probability for each class (raw_score=True in PyCaret, "
                f"outputDistribution in Weka), or pass {option('metric', 'accuracy')}."
            )
        return {VALUE: prediction_column} if prediction_column else {}

    def find_actual_column(self) -> str | None:
        """Return the column that the layout names, or the only one that fits its predictions."""
        if actual_column := self.match.get_column(Role.ACTUAL):
            return actual_column
        if self.match.layout.actual_precedes_predictions:
            return None
        sample = self.table.sample()
        prediction_column = self.match.get_column(Role.PREDICTION, Role.LABEL)
        residual_column = self.match.get_column(Role.RESIDUAL)
        candidates = []
        if self.is_classifier:
            classes = {as_label(label, parse=True) for label in self.match.classes.values()}
            if not classes and prediction_column:
                classes = _get_classes(sample[prediction_column])
            for column in self.match.other_columns:
                values = _get_classes(sample[column])
                if values and (values <= classes or classes <= values):
                    candidates.append(column)
        elif prediction_column and residual_column:
            expected = to_floats(sample[prediction_column]) + to_floats(sample[residual_column])
            candidates = [
                column
                for column in self.match.other_columns
                if np.allclose(to_floats(sample[column]), expected, equal_nan=True)
            ]
        return candidates[0] if len(candidates) == 1 else None


def recognize_table(table: Table, request: Request) -> KnownTable | None:
    """Return `table` with its known layout, or None. The user's keywords override its roles."""
    match = match_layout(table.columns)
    if match is None:
        return None
    has_indexed_labels = False
    if match.layout.has_indexed_labels:
        table, has_indexed_labels = decode_weka(table)
        match = match_layout(table.columns) or match
    actual_columns = _match_columns(request.actual, table)
    if actual_columns.intersection(match.get_columns(Role.PREDICTION, Role.LABEL)):
        return None
    if match.layout.has_common_names and not _are_roles_confirmed(table, match):
        return None
    match = _confirm_probabilities(table, match)
    class_roles = (Role.LABEL, Role.PROBABILITY, Role.CONFIDENCE)
    return KnownTable(table, match, has_indexed_labels or bool(match.get_columns(*class_roles)))


def list_named_columns(table: Table, request: Request) -> set[str]:
    """Return the columns of `table` that any keyword of `request` names."""
    keywords = ("actual", "models", "long", "weight", "quantiles", *KEY_ROLES)
    return _match_columns([getattr(request, keyword) for keyword in keywords], table)


def _match_columns(value: object, table: Table) -> set[str]:
    """Return the columns that `value` names, at any depth of lists and mappings."""
    if isinstance(value, str):
        return set(names.matching_names(value, table.columns))
    if isinstance(value, Mapping):
        value = list(value.values())
    if not isinstance(value, list | tuple):
        return set()
    return set().union(*(_match_columns(item, table) for item in value))


def _get_classes(column: pl.Series) -> set[Label | None]:
    """Return the distinct values of `column`, or none if it does not hold class labels."""
    if not (is_label(column) or column.dtype == pl.Boolean):
        return set()
    values = column.drop_nulls().unique()
    if len(values) > _MAX_CLASS_COUNT:
        return set()
    return {as_label(value, parse=True) for value in values}


def _are_roles_confirmed(table: Table, match: LayoutMatch) -> bool:
    if quantile_columns := match.get_columns(Role.QUANTILE):
        return not find_bound_columns(table).isdisjoint(quantile_columns)
    sample = table.sample()
    label_column = match.get_column(Role.LABEL)
    confidence_column = match.get_column(Role.CONFIDENCE)
    if not (label_column and confidence_column and match.other_columns):
        return False
    classes = _get_classes(sample[label_column])
    confidences = to_floats(sample[confidence_column])
    # The largest of k probabilities is at least 1/k.
    is_confidence = (confidences >= 1 / max(2, len(classes))) & (confidences <= 1)
    has_actual = any(classes <= _get_classes(sample[name]) for name in match.other_columns)
    return bool(classes and has_actual and is_confidence.all())


def _confirm_probabilities(table: Table, match: LayoutMatch) -> LayoutMatch:
    """Return `match` with the probability columns that the values support.

    caret names them after the classes alone, and a user's `.pred_rf` is no class.
    """
    label_columns = match.get_columns(Role.ACTUAL, Role.LABEL, Role.PREDICTION)
    if not match.classes and match.layout.other_role is not Role.HYPERPARAMETER:
        return match
    sample = table.sample()
    labels = set().union(*(_get_classes(sample[column]) for column in label_columns))
    classes = dict(match.classes)
    if not classes and any(sample[column].dtype in TEXT_TYPES for column in label_columns):
        drawn = table.spread(label_columns)  # the first rows may lack a class
        labels = labels.union(*map(_get_classes, () if drawn is None else drawn))
        classes = {name: name for name in match.other_columns if name in labels}
    are_numeric = all(sample[column].dtype.is_numeric() for column in classes)
    are_labels = any(as_label(label, parse=True) in labels for label in classes.values())
    if not (are_numeric and (are_labels or (len(classes) > 1 and sums_to_one(sample, [*classes])))):
        classes = {}
    roles = {name: role for name, role in match.roles.items() if name not in match.classes}
    roles |= dict.fromkeys(classes, Role.PROBABILITY)
    other_columns = tuple(name for name in table.columns if name not in roles)
    return replace(match, roles=roles, classes=classes, other_columns=other_columns)


def has_named_model_columns(table: Table, request: Request) -> bool:
    """Return whether `request.models` names columns, and not the models of a long table."""
    if isinstance(request.models, Mapping):
        return bool(_match_columns(request.models, table))
    model_names = names_in(request.models) or ()
    return bool(model_names) and all(_match_columns(name, table) for name in model_names)
