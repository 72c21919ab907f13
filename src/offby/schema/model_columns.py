"""Select the models among a table's columns, and report whether another selection is plausible."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from offby.errors import InputError
from offby.files.table import Table
from offby.inputs.request import Reading
from offby.inputs.value_types import ValueType, infer_value_type, may_be_classes
from offby.keys import names
from offby.schema.candidates import Candidate, CandidateSet, find_number_candidates
from offby.schema.class_candidates import find_class_candidates
from offby.schema.compatibility import compute_correlation, has_probabilities
from offby.schema.exclusions import VECTORS, exclude_columns
from offby.schema.name_hints import NameHint, find_other_targets, get_stem
from offby.schema.probability_columns import (
    Outputs,
    ProbabilityColumns,
    get_output_columns,
    sums_to_one,
)
from offby.schema.sample import is_label, to_finite_floats, to_floats, to_labels

_MIN_ACTUAL_CORRELATION = 0.2
_MIN_MODEL_CORRELATION = 0.8
_MIN_TWO_CLASS_ROWS = 50  # on fewer rows, two distinct integers may be quantities
_MAX_ACRONYM_LENGTH = 8


@dataclass
class ModelSelection:
    models: dict[str, Outputs] = field(default_factory=dict)  # the likeliest, if it is ambiguous
    ignored: dict[str, str] = field(default_factory=dict)  # column -> reason
    # Candidate -> its role or ambiguity. Empty if the table has one reading.
    ambiguities: dict[str, str] = field(default_factory=dict)
    are_compatible: bool = True  # False if the values of every model mismatch
    classes: list[object] = field(default_factory=list)  # empty for quantities


def select_models(
    table: Table, columns: Sequence[str], actual: str, reading: Reading
) -> ModelSelection:
    """Return the models of `actual` among `columns`, which have no other role."""
    excluded = exclude_columns(table, columns, actual)
    candidate_set, has_classes = _find_candidates(table, columns, excluded, actual, reading)
    candidates = candidate_set.candidates
    _assign_hints(candidates, table, actual)
    is_unambiguous, models = _apply_rule(candidate_set, actual, has_classes)

    selection = ModelSelection({model.name: model.outputs for model in models})
    selection.are_compatible = not models or not all(model.mismatch for model in models)
    if has_classes:
        selection.classes = [*to_labels(candidate_set.rows[actual].drop_nulls().unique())]
    if not is_unambiguous:
        # The models come first, since a question lists only so many columns.
        selection.ambiguities = {
            c.name: _describe_candidate(c, c in models) for c in [*models, *candidates]
        }
    if not models and len(selection.classes) > 2 and reading != "label":
        _suggest_class_columns(selection, candidate_set, actual)
    if reading in ("probability", "score") and all(model.form == "label" for model in models):
        _reject_vectors(table, excluded)
    reasons = excluded | candidate_set.excluded
    for candidate in candidates:
        reasons |= dict.fromkeys(candidate.outputs.values(), candidate.mismatch or "not selected")
    used = set(get_output_columns(selection.models))
    selection.ignored = {name: reasons[name] for name in columns if name not in used}
    return selection


def _find_candidates(
    table: Table, columns: Sequence[str], excluded: dict[str, str], actual: str, reading: Reading
) -> tuple[CandidateSet, bool]:
    """Return the candidates, and whether the actual values are classes."""
    sample = table.sample()
    remaining = [name for name in columns if name not in excluded]
    actual_type = infer_value_type(sample[actual], reading)
    if may_be_classes(reading, actual_type):
        # A class may be called `high` or `error`, so no column is excluded before grouping.
        probability_columns = ProbabilityColumns(table, columns, table, actual)
        remaining += [
            name
            for name in probability_columns.single_classes
            if name in excluded
            and names.is_prediction_name(name)
            and not names.is_measure_name(name)
        ]
        is_count = reading == "any" and actual_type is ValueType.INTEGER
        if not is_count or probability_columns.groups or _is_two_class(sample, actual, remaining):
            result = find_class_candidates(table, remaining, actual, reading, probability_columns)
            if reading != "any" or actual_type is not ValueType.BINARY:
                return result, True
            # Zeros and ones may be quantities, or the first rows of sorted ones.
            is_binary = infer_value_type(result.rows[actual]) is ValueType.BINARY
            if is_binary and not all(candidate.mismatch for candidate in result.candidates):
                return result, True
    return find_number_candidates(table, remaining, actual), False


def _is_two_class(sample: pl.DataFrame, actual: str, columns: Sequence[str]) -> bool:
    """Return whether two integers, such as -1 and 1, stand beside probabilities."""
    outcomes = to_finite_floats(sample[actual])
    if len(outcomes) < _MIN_TWO_CLASS_ROWS or len(np.unique(outcomes)) != 2 or not outcomes.all():
        return False
    return any(has_probabilities(sample[name]) for name in columns)


def _assign_hints(candidates: Sequence[Candidate], table: Table, actual: str) -> None:
    """Adjust the hints that depend on the other columns."""
    other_targets = find_other_targets(table.columns, actual)
    predictions = [c for c in candidates if c.hint is NameHint.PREDICTION]
    predicts_actual = any(c.is_named and c.name not in other_targets for c in candidates)
    for candidate in candidates:
        if candidate.hint is NameHint.CODE and not predictions:
            candidate.is_named_by_code = not candidate.mismatch or _is_scorable(
                table.sample(), candidate, actual
            )
        if (
            candidate.hint is NameHint.METHOD
            and candidate.mismatch
            and not _is_scorable(table.sample(), candidate, actual)
        ):
            candidate.hint = NameHint.NONE  # text, as in a column `model`
        if predicts_actual and candidate.name in other_targets:
            candidate.mismatch = f"may predict {other_targets[candidate.name]!r}"
        if predicts_actual and candidate.name in other_targets.values():
            candidate.mismatch = "has predictions of its own"


def _is_scorable(rows: pl.DataFrame, candidate: Candidate, actual: str) -> bool:
    """Return whether `candidate` could be scored as numbers or as probabilities."""
    if candidate.form != "label":
        return True
    return rows[actual].dtype.is_numeric() and rows[candidate.name].dtype.is_numeric()


def _apply_rule(
    candidate_set: CandidateSet, actual: str, has_classes: bool
) -> tuple[bool, list[Candidate]]:
    """Return whether the table has one reading, and the models in its likeliest reading."""
    candidates = candidate_set.candidates
    compatible = [candidate for candidate in candidates if not candidate.mismatch]
    named = [candidate for candidate in candidates if candidate.is_named]
    has_one_form = len({candidate.form for candidate in compatible}) == 1
    if has_one_form and compatible == named and candidate_set.is_verified:
        return True, compatible
    hints = {candidate.hint for candidate in candidates}
    if has_one_form and compatible == candidates and not _suggests_features(candidate_set):
        return True, compatible
    # Where nothing else could be a model, scoring says what is wrong with the values.
    if len(candidates) == 1:
        return True, candidates
    # A pair of methods, such as `A` and `B`, is compared however far off either is.
    are_two_methods = (
        len(candidates) == 2 and named == candidates and NameHint.PREDICTION not in hints
    )
    if are_two_methods and all(_is_scorable(candidate_set.rows, c, actual) for c in candidates):
        return True, candidates
    models = _suggest_models(candidate_set, actual, has_classes)
    return not models, models


def _suggests_features(candidate_set: CandidateSet) -> bool:
    """Return whether the unnamed candidates may be features, although their values fit."""
    candidates = candidate_set.candidates
    if any(c.hint in (NameHint.PREDICTION, NameHint.FEATURE) for c in candidates):
        return True
    integers = [c for c in candidates if is_label(candidate_set.rows[c.name])]
    return len(integers) < len(candidates) and not all(c.is_named for c in integers)


def _suggest_models(candidate_set: CandidateSet, actual: str, has_classes: bool) -> list[Candidate]:
    if any(c.is_named and not c.mismatch for c in candidate_set.candidates):
        models = _suggest_beside_named(candidate_set, actual, has_classes)
    else:
        models = _suggest_by_values(candidate_set, actual, has_classes)
    if len({model.form for model in models}) < 2:
        return models
    # One comparison has one form. Probabilities say more than labels, so they win a tie.
    by_form = [[m for m in models if m.form == form] for form in ("probability", "label")]
    return max(by_form, key=lambda group: (sum(model.is_named for model in group), len(group)))


def _suggest_beside_named(
    candidate_set: CandidateSet, actual: str, has_classes: bool
) -> list[Candidate]:
    rows = candidate_set.rows
    named = [c for c in candidate_set.candidates if c.is_named and not c.mismatch]
    has_prediction = any(candidate.hint is NameHint.PREDICTION for candidate in named)

    def is_likely(candidate: Candidate) -> bool:
        if not candidate.mismatch and (candidate.is_named or candidate.hint is NameHint.CODE):
            return True
        if has_prediction or candidate.hint in (NameHint.FEATURE, NameHint.PREDICTION):
            return False
        if candidate.mismatch:  # a method's predictions may be far off, or all zero
            is_constant = rows[candidate.name].n_unique() == 1
            is_correlated = (
                _compute_candidate_correlation(rows, actual, candidate) >= _MIN_MODEL_CORRELATION
            )
            return candidate.is_named and not has_classes and (is_constant or is_correlated)
        is_acronym = candidate.name.isupper() and len(candidate.name) <= _MAX_ACRONYM_LENGTH
        has_shared_word = any(get_stem(candidate.name) & get_stem(model.name) for model in named)
        is_correlated = (
            _compute_candidate_correlation(rows, named[0].name, candidate) >= _MIN_MODEL_CORRELATION
        )
        return is_acronym or has_shared_word or is_correlated

    return list(filter(is_likely, candidate_set.candidates))


def _suggest_by_values(
    candidate_set: CandidateSet, actual: str, has_classes: bool
) -> list[Candidate]:
    """Return the first group of candidates that is not empty, from the likeliest down."""
    rows = candidate_set.rows
    compatible = [c for c in candidate_set.candidates if not c.mismatch]
    plausible = [c for c in compatible if c.hint is not NameHint.FEATURE]
    numeric = [
        c
        for c in candidate_set.candidates
        if c.mismatch and len(c.outputs) == 1 and rows[c.name].dtype.is_numeric()
    ]
    named = [candidate for candidate in numeric if candidate.is_named]
    return (
        ([] if has_classes else named)
        or [
            c
            for c in plausible
            if _compute_candidate_correlation(rows, actual, c) >= _MIN_ACTUAL_CORRELATION
        ]
        or plausible
        or named
        or compatible
        or [
            c
            for c in numeric
            if abs(_compute_candidate_correlation(rows, actual, c)) >= _MIN_ACTUAL_CORRELATION
        ]
        or ([] if has_classes else numeric)
    )


def _compute_candidate_correlation(rows: pl.DataFrame, column: str, candidate: Candidate) -> float:
    return compute_correlation(to_floats(rows[column]), to_floats(rows[candidate.name]))


def _describe_candidate(candidate: Candidate, is_selected: bool) -> str:
    if is_selected:
        if candidate.mismatch:
            return f"a model? {candidate.mismatch}"
        return "a model" if candidate.is_named else "a model? its values fit"
    if candidate.mismatch:
        return f"not a model: {candidate.mismatch}"
    if candidate.is_named:
        return f"a model of another kind ({candidate.form})"
    return "not a model? its values fit, but it is not named like one"


def _suggest_class_columns(
    selection: ModelSelection, candidate_set: CandidateSet, actual: str
) -> None:
    """Assign columns that sum to 1 to the classes, as `home_win`, `draw`, `away_win` to H, D, A."""
    rows = candidate_set.rows
    columns = [name for name in candidate_set.excluded if has_probabilities(rows[name])]
    if len(columns) != len(selection.classes) or not sums_to_one(rows, columns):
        return
    from scipy.optimize import linear_sum_assignment

    labels = to_labels(rows[actual])
    # A shared initial outweighs a weak correlation.
    affinities = [
        [
            compute_correlation(
                np.array([cell == label for cell in labels], float), to_floats(rows[name])
            )
            + 0.5
            * any(
                word.startswith(str(label).casefold())
                for word in names.simplify_name(name).split("_")
            )
            for label in selection.classes
        ]
        for name in columns
    ]
    _, class_indices = linear_sum_assignment(affinities, maximize=True)
    outputs = {selection.classes[i]: name for i, name in zip(class_indices, columns, strict=True)}
    selection.models = {"model": outputs}
    selection.ambiguities = {
        name: f"the probability of the class {label!r}?" for label, name in outputs.items()
    }


def _reject_vectors(table: Table, excluded: dict[str, str]) -> None:
    """Beside vectors of probabilities, the labels would pass for probabilities of 0 and 1."""
    for name, reason in excluded.items():
        if reason == VECTORS and names.is_prediction_name(name):
            raise InputError(
                f"Column {name!r} of {table.name} has a vector in each cell. Give each class a "
                "column of its own; on Spark, pyspark.ml.functions.vector_to_array helps."
            )
