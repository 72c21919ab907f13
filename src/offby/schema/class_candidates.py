"""Describe each column that may be a classifier, and merge the labels and probabilities of one."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import combinations, product

import numpy as np
import polars as pl

from offby.batch import VALUE, Floats
from offby.errors import InputError
from offby.files.table import Table
from offby.inputs.request import Reading
from offby.inputs.value_types import ValueType, infer_value_type
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES
from offby.keys.labels import Label
from offby.schema.candidates import EMPTY, Candidate, CandidateSet
from offby.schema.compatibility import (
    compute_correlation,
    compute_label_overlap,
    has_probabilities,
)
from offby.schema.name_hints import NameHint, classify_name, get_stem, is_probability_name
from offby.schema.probability_columns import ProbabilityColumns, get_output_columns, sums_to_one
from offby.schema.sample import is_sample_complete, to_finite_floats, to_floats, to_labels

_OTHER_VALUES = "other values than the actual labels"
_MIN_LABEL_OVERLAP = 0.25
_MIN_INTEGER_OVERLAP = 0.95  # counts and codes are often small integers, as classes are
_MAX_RUNS_IF_SORTED = 10
_MIN_THRESHOLD_ROWS = 30  # on fewer rows, some threshold separates two labels by accident
_MAX_PAIRED_COLUMNS = 50  # the search for pairs is quadratic


def find_class_candidates(
    table: Table,
    columns: Sequence[str],
    actual: str,
    reading: Reading,
    probability_columns: ProbabilityColumns,
) -> CandidateSet:
    """Test `columns`, and the groups of `probability_columns`, as predictions of classes."""
    groups = probability_columns.get_models()
    grouped = set(get_output_columns(groups))
    columns = [name for name in columns if name not in grouped]
    rows = _select_rows(table, [actual, *columns, *grouped])
    classes = set(to_labels(rows[actual].drop_nulls().unique()))
    result = CandidateSet(rows)
    for name, outputs in groups.items():
        result.candidates.append(Candidate(name, outputs, NameHint.PREDICTION, "probability"))
    for name in columns:
        hint = classify_name(name, actual)
        if rows[name].dtype == pl.Null and hint is not NameHint.PREDICTION:
            result.excluded[name] = EMPTY
            continue
        candidate = _test_column(rows[name], hint, classes, reading)
        if candidate.form == "probability":
            candidate.outputs = probability_columns.get_column_outputs(name)
            if name in probability_columns.single_classes or names.fits(r"pr?(_.+)?", name):
                candidate.hint = NameHint.PREDICTION
        result.candidates.append(candidate)

    _exclude_other_text(result)
    if reading == "label" or len(classes) > 2:
        _exclude_unusable_probabilities(result, reading)
    if len(classes) <= 2:
        _exclude_complements(result, actual)
    _merge_forms(result, reading)
    _mark_scores(result, reading)
    return result


def _select_rows(table: Table, columns: Sequence[str]) -> pl.DataFrame:
    """Return rows that show every class. `columns[0]` holds the actual labels."""
    sample = table.sample()
    if is_sample_complete(table):
        return sample
    run_count = sample[columns[0]].rle_id().n_unique()
    is_sorted = run_count <= max(_MAX_RUNS_IF_SORTED, sample[columns[0]].n_unique())
    has_empty_column = any(sample[name].dtype == pl.Null for name in columns)
    drawn = table.spread(columns) if len(columns) > 2 and (is_sorted or has_empty_column) else None
    return sample if drawn is None else drawn


def _test_column(
    column: pl.Series, hint: NameHint, classes: Collection[Label | None], reading: Reading
) -> Candidate:
    candidate = Candidate(column.name, {VALUE: column.name}, hint, "label")
    has_fractions = column.dtype.is_float() and bool((to_finite_floats(column) % 1).any())
    if has_fractions and any(isinstance(label, float) for label in classes):
        return candidate  # scoring rejects fractions, unless they are listed as classes
    if has_fractions:
        candidate.form = "probability"
        if not has_probabilities(column):
            candidate.mismatch = "neither the actual labels nor within 0 to 1"
        return candidate
    has_text_classes = all(isinstance(label, str) for label in classes)
    may_be_probability = is_probability_name(column.name) and column.dtype.is_numeric()
    # A fully grown tree predicts only 0 and 1, which are none of these classes.
    if has_text_classes and may_be_probability and np.isin(to_finite_floats(column), (0, 1)).all():
        candidate.form = "probability"
        return candidate
    is_code = column.dtype.is_numeric() and not candidate.is_named and hint is not NameHint.CODE
    min_overlap = _MIN_INTEGER_OVERLAP if is_code else _MIN_LABEL_OVERLAP
    if compute_label_overlap(column, classes) < min_overlap:
        candidate.mismatch = _OTHER_VALUES
        if column.dtype.is_numeric() and reading == "score":
            candidate.form = "probability"  # integer scores
    return candidate


def _exclude_candidate(result: CandidateSet, candidate: Candidate, reason: str) -> None:
    if candidate in result.candidates:
        result.candidates.remove(candidate)
        result.excluded.update(dict.fromkeys(candidate.outputs.values(), reason))


def _get_compatible(result: CandidateSet, form: str) -> list[Candidate]:
    return [c for c in result.candidates if c.form == form and not c.mismatch]


def _exclude_other_text(result: CandidateSet) -> None:
    """Exclude free text, and the names of predicted codes or the codes of predicted names."""
    if len(result.candidates) == 1:
        return  # scoring says what is wrong with the only candidate
    rows = result.rows
    models = [c for c in _get_compatible(result, "label") if c.is_named][:_MAX_PAIRED_COLUMNS]
    for candidate in [c for c in result.candidates if c.mismatch and c.form == "label"]:
        column = rows[candidate.name]
        if column.dtype == pl.Object:
            continue
        distinct_count = column.n_unique()
        if candidate.hint is NameHint.PREDICTION:
            for model in models:
                pair_count = rows[[candidate.name, model.name]].n_unique()
                if pair_count == distinct_count == rows[model.name].n_unique() < rows.height:
                    _exclude_candidate(result, candidate, f"{model.name} in other labels")
        elif column.dtype in TEXT_TYPES and 2 * distinct_count > rows.height:
            _exclude_candidate(result, candidate, "a value of its own on most rows")


def _exclude_unusable_probabilities(result: CandidateSet, reading: Reading) -> None:
    """Probabilities are no labels, and one column cannot describe more than two classes."""
    reason = (
        "fractions, not classes" if reading == "label" else "not one probability for each class"
    )
    if len(result.candidates) == 1 and len(result.candidates[0].outputs) == 1:
        return  # scoring says what is wrong with the only candidate
    for candidate in [c for c in result.candidates if c.form == "probability"]:
        if reading == "label" or len(candidate.outputs) == 1:
            _exclude_candidate(result, candidate, reason)


def _exclude_complements(result: CandidateSet, actual: str) -> None:
    """Of two columns that sum to 1, keep the one that rises with the actual values."""
    singles = [c for c in _get_compatible(result, "probability") if list(c.outputs) == [VALUE]]
    outcomes = to_floats(result.rows[actual])
    for pair in combinations(singles[:_MAX_PAIRED_COLUMNS], 2):
        if sums_to_one(result.rows, [candidate.name for candidate in pair], tolerance=1e-3):
            correlation = compute_correlation(outcomes, to_floats(result.rows[pair[0].name]))
            kept, complement = pair if correlation >= 0 else pair[::-1]
            _exclude_candidate(result, complement, f"1 minus {kept.name}")


def _merge_forms(result: CandidateSet, reading: Reading) -> None:
    """Keep one form of each model that has both labels and probabilities."""
    label_candidates = _get_compatible(result, "label")
    label_candidates.sort(key=lambda candidate: not candidate.is_named)
    probability_candidates = _get_compatible(result, "probability")
    probability_candidates.sort(key=lambda candidate: not candidate.is_named)
    label_stems = {get_stem(candidate.name) for candidate in label_candidates if candidate.is_named}
    for labels, probabilities in product(
        label_candidates[:_MAX_PAIRED_COLUMNS], probability_candidates[:_MAX_PAIRED_COLUMNS]
    ):
        stem = get_stem(probabilities.name)
        has_same_stem = labels.is_named and get_stem(labels.name) == stem
        if stem and stem in label_stems and not has_same_stem and get_stem(labels.name):
            continue  # `prob_rf` goes with `pred_rf`, whatever `pred_svm` holds
        cells = to_labels(result.rows[labels.name])
        columns = [to_floats(result.rows[name]) for name in probabilities.outputs.values()]
        if len(columns) > 1:
            is_generic = labels.hint is NameHint.PREDICTION and not get_stem(labels.name)
            is_same_model = is_generic or has_same_stem or _is_argmax(cells, probabilities, columns)
        else:
            upper_label = _find_upper_label(cells, columns[0])
            if upper_label is None and _is_confidence(cells, columns[0]):
                if labels.is_named or not label_stems:
                    _exclude_confidence(result, probabilities, labels, reading)
                continue
            if upper_label == 0 and labels.is_named and reading not in ("probability", "score"):
                _exclude_candidate(result, probabilities, f"the probability of {upper_label}")
                continue
            if isinstance(upper_label, str) and list(probabilities.outputs) == [VALUE]:
                probabilities.outputs = {upper_label: probabilities.name}
            is_constant = len(set(cells) - {None}) < 2
            is_same_model = upper_label is not None or (has_same_stem and is_constant)
            if has_same_stem and not is_same_model:
                probabilities.mismatch = f"does not determine the labels in {labels.name!r}"
        if not is_same_model:
            continue
        if reading == "labels first":
            _exclude_candidate(result, probabilities, f"the probabilities behind {labels.name}")
        else:
            _exclude_candidate(result, labels, f"the labels of {probabilities.name}")
            if labels.is_named and not probabilities.is_named:
                probabilities.hint = labels.hint


def _is_argmax(
    cells: Sequence[Label | None], probabilities: Candidate, columns: Sequence[Floats]
) -> bool:
    if len(columns) == 2:
        return _find_upper_label(cells, columns[0]) is not None
    classes = list(probabilities.outputs)
    indices = np.argmax(columns, axis=0)
    return bool(
        np.mean([classes[i] == cell for i, cell in zip(indices, cells, strict=True)]) > 0.95
    )


def _find_upper_label(cells: Sequence[Label | None], values: Floats) -> Label | None:
    """If the two labels in `cells` are `values` cut at a threshold, return the one above it."""
    labels = list(set(cells) - {None})
    if len(labels) != 2:
        return None
    for lower_label, upper_label in (labels, labels[::-1]):
        is_finite = np.isfinite(values)
        lower = values[is_finite & [cell == lower_label for cell in cells]]
        upper = values[is_finite & [cell == upper_label for cell in cells]]
        if not len(lower) or not len(upper) or lower.max() > upper.min() or not np.ptp(values):
            continue
        if lower.max() <= 0.5 <= upper.min() or len(cells) >= _MIN_THRESHOLD_ROWS:
            return upper_label
    return None


def _is_confidence(cells: Sequence[Label | None], values: Floats) -> bool:
    """The probability of the predicted one of two labels is never below 0.5."""
    return len(set(cells) - {None}) == 2 and not (values < 0.5).any()


def _exclude_confidence(
    result: CandidateSet, confidence: Candidate, labels: Candidate, reading: Reading
) -> None:
    if reading in ("probability", "score") and _get_compatible(result, "probability") == [
        confidence
    ]:
        raise InputError(
            f"Column {confidence.name!r} is the confidence in the label in {labels.name!r}, and "
            "not the probability of one class. Add a column with that probability, or use a "
            "metric for labels, such as accuracy."
        )
    reason = f"the confidence in {labels.name}, and not one class's probability"
    _exclude_candidate(result, confidence, reason)


def _mark_scores(result: CandidateSet, reading: Reading) -> None:
    """Accept scores where no probabilities compete, and labels only where they can be scored."""
    has_named = any(c.is_named and not c.mismatch for c in result.candidates)
    has_probability_model = bool(_get_compatible(result, "probability"))
    has_strict_probabilities = any(
        candidate.is_named or infer_value_type(result.rows[candidate.name]) is ValueType.PROBABILITY
        for candidate in _get_compatible(result, "probability")
    )
    for candidate in list(result.candidates):
        if candidate.form == "probability":
            is_score_name = names.fits(r"(.+_)?(score|risk)(_?\d+|_.+)?", candidate.name)
            is_declared = candidate.is_named or candidate.hint is NameHint.CODE
            if reading == "score" and (is_declared or not has_strict_probabilities):
                candidate.mismatch = None
            if is_score_name and not has_named and not candidate.mismatch:
                candidate.hint = NameHint.METHOD
        elif reading in ("probability", "score") and has_probability_model:
            _exclude_candidate(result, candidate, "labels, beside probabilities")
