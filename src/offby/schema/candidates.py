"""Describe each column that may be a model: its name's hint, and whether its values fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from offby.batch import VALUE
from offby.files.table import Table
from offby.keys.cleaning import TEXT_TYPES
from offby.schema.compatibility import has_converted_scale, has_same_scale
from offby.schema.exclusions import find_role_columns
from offby.schema.name_hints import NameHint, classify_name, get_stem, is_probability_name
from offby.schema.probability_columns import Outputs
from offby.schema.sample import has_any_number, is_sample_complete, to_finite_floats, to_floats

EMPTY = "empty"
TEXT = "text"
CONSTANT_TEXT = "one text in the first rows"
UNVERIFIED_REASONS = (EMPTY, CONSTANT_TEXT)  # a stream's later rows may contradict these
_OTHER_SCALE = "not on the scale of the actual values"
_MIN_NUMBER_FRACTION = 0.2  # of a text column, for it to be a model with bad cells


@dataclass(eq=False)
class Candidate:
    name: str
    outputs: Outputs
    hint: NameHint
    form: Literal["number", "label", "probability"] = "number"
    mismatch: str | None = None  # why the values cannot be predictions
    is_named_by_code: bool = False  # `A` or `m1`, where no column is named like a prediction

    @property
    def is_named(self) -> bool:
        return self.is_named_by_code or self.hint in (NameHint.PREDICTION, NameHint.METHOD)


@dataclass
class CandidateSet:
    rows: pl.DataFrame  # on which the values were tested
    candidates: list[Candidate] = field(default_factory=list)
    excluded: dict[str, str] = field(default_factory=dict)  # column -> reason
    is_verified: bool = True  # False if a mismatch rests on the first rows of a stream


def find_number_candidates(table: Table, columns: Sequence[str], actual: str) -> CandidateSet:
    """Test `columns` as predictions of the quantities in `actual`."""
    sample = table.sample()
    excluded = {name: reason for name in columns if (reason := _find_non_numeric(sample[name]))}
    late_columns = _find_late_numbers(table, excluded)
    numeric = [name for name in columns if name not in excluded or name in late_columns]
    rows = sample
    is_verified = True
    candidates = _test_numbers(rows, numeric, actual)
    # The first rows of a sorted table can hide a model, so a mismatch needs rows from all over.
    needs_more_rows = late_columns or any(candidate.mismatch for candidate in candidates)
    if needs_more_rows and len(numeric) > 1 and not is_sample_complete(table):
        drawn = table.spread([actual, *numeric])
        is_verified = drawn is not None
        rows = sample if drawn is None else drawn
        candidates = _test_numbers(rows, numeric, actual)
    for candidate in candidates:
        if excluded.pop(candidate.name, None) == CONSTANT_TEXT:
            candidate.hint = NameHint.PREDICTION  # so that it is never dropped without a question
            candidate.mismatch = "text in the first rows, and numbers further down"
    if table.replayable or is_sample_complete(table):
        excluded = {name: TEXT if why == CONSTANT_TEXT else why for name, why in excluded.items()}
    return CandidateSet(rows, candidates, excluded, is_verified)


def find_numeric_columns(table: Table, columns: Sequence[str]) -> list[str]:
    """Return those of `columns` that may be a model, in a table that has no actual values."""
    sample = table.sample()
    role_columns = find_role_columns(table, columns)
    columns = [name for name in columns if name not in role_columns]
    excluded = {name: reason for name in columns if (reason := _find_non_numeric(sample[name]))}
    late_columns = _find_late_numbers(table, excluded)
    return [name for name in columns if name not in excluded or name in late_columns]


def _find_non_numeric(column: pl.Series) -> str | None:
    if column.dtype.is_numeric():
        return None
    if column.dtype == pl.Null:
        return EMPTY
    if column.dtype == pl.Boolean:
        return "true or false"
    if column.dtype not in TEXT_TYPES:
        return TEXT
    if len(to_finite_floats(column)) >= _MIN_NUMBER_FRACTION * column.count():
        return None
    is_constant = column.dtype == pl.String and column.drop_nulls().n_unique() == 1
    return CONSTANT_TEXT if is_constant else TEXT


def _find_late_numbers(table: Table, excluded: dict[str, str]) -> set[str]:
    """Return the columns that start empty or with a placeholder, and hold numbers later.

    The reason in `excluded` is corrected for those that hold text later.
    """
    unverified = [name for name, reason in excluded.items() if reason in UNVERIFIED_REASONS]
    late_columns: set[str] = set()
    if unverified and table.replayable and not is_sample_complete(table):
        for chunk in table.read([], unverified):
            for values in chunk.raw_keys:
                if has_any_number(values):
                    late_columns.add(values.name)
                elif excluded[values.name] == EMPTY and _has_words(values):
                    excluded[values.name] = TEXT
    return late_columns


def _has_words(values: pl.Series) -> bool:
    """Return whether a cell holds more than a marker such as NA or #N/A."""
    return values.dtype == pl.String and bool(values.str.contains(r"^\p{L}.{4}").any())


def _test_numbers(rows: pl.DataFrame, columns: Sequence[str], actual: str) -> list[Candidate]:
    actual_values = to_floats(rows[actual])
    in_unit_interval = not ((actual_values < 0) | (actual_values > 1)).any()
    candidates = []
    converted = []
    for name in columns:
        candidate = Candidate(name, {VALUE: name}, classify_name(name, actual))
        candidates.append(candidate)
        values = to_floats(rows[name])
        if is_probability_name(name) and not in_unit_interval and not (values > 1).any():
            candidate.hint = NameHint.NONE
            candidate.mismatch = "probabilities, but the actual values are not two classes"
        elif in_unit_interval and not ((values < 0) | (values > 1)).any():
            continue
        elif not has_same_scale(actual_values, values):
            if has_converted_scale(actual_values, values):
                converted.append(candidate)
            else:
                candidate.mismatch = _OTHER_SCALE
    for candidate in converted:
        # `pred_log` beside `pred` is the same model, not one in the wrong unit.
        for other in candidates:
            are_predictions = other.hint is candidate.hint is NameHint.PREDICTION
            if are_predictions and get_stem(other.name) < get_stem(candidate.name):
                candidate.mismatch = _OTHER_SCALE
    return candidates
