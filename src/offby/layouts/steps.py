"""Melt the layout of competitions, which has a row for each series and a column for each step."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from offby.batch import Floats, Integers
from offby.errors import InputError
from offby.files.frames import ArrayTable
from offby.files.table import Table
from offby.inputs.request import Request, names_in
from offby.keys import names
from offby.keys.dates import is_date_with_year
from offby.layouts.in_memory import read_frame

SERIES = "unique_id"
_HORIZON = "horizon"
_DAY = "day"
_STEP_NAME = r"(?i)(?P<prefix>|[vfdhty]|step|day|week|month)[ _+]?(?P<number>\d+)"


def find_step_columns(table: Table, actual: object = None) -> list[str]:
    """Return the step columns, such as V2 to V15 or dates, or none if there is an actual column."""
    sample = table.sample()
    numeric_columns = [
        column.name for column in sample if column.dtype.is_numeric() or column.dtype == pl.Null
    ]
    is_actual_named = isinstance(actual, str) and names.matching_names(actual, numeric_columns)
    if is_actual_named or any(map(names.suggests_actual, numeric_columns)):
        return []
    columns_by_prefix: dict[str, dict[int, str]] = defaultdict(dict)
    for name in numeric_columns:
        if match := re.fullmatch(_STEP_NAME, name):
            columns_by_prefix[match["prefix"]][int(match["number"])] = name
    consecutive_runs = [
        [columns[number] for number in sorted(columns)]
        for columns in columns_by_prefix.values()
        if max(columns) - min(columns) + 1 == len(columns)
    ]
    date_columns = list(filter(is_date_with_year, numeric_columns))
    step_columns = max([date_columns, *consecutive_runs], key=len)
    return step_columns if len(step_columns) > 1 else []


def read_steps(table: Table, step_columns: list[str], ids: Any) -> tuple[pl.DataFrame, Floats]:
    """Return the other columns, with the series' names in SERIES, and the values [series, step]."""
    other_columns = [name for name in table.columns if name not in step_columns]
    id_columns = (
        [c for name in names_in(ids) or () for c in names.matching_names(name, other_columns)]
        or names.named_like(["id", *names.SERIES_NAMES], other_columns)[:1]
        or other_columns[:1]
    )
    if not id_columns:
        raise InputError(
            f"{table.name} has a column for each step, and none that names the series."
        )
    frame = read_frame(table, step_columns)[0]
    id_texts = [frame[name].cast(pl.String) for name in id_columns]
    series = frame.select(pl.concat_str(id_texts, separator="/")).to_series()
    if series.has_nulls() or series.is_duplicated().any():
        raise InputError(
            f"{table.name} has a column for each step, but {id_columns[0]!r} does not give each "
            "row a series of its own. Name the columns that do with --id."
        )
    labels = [frame[name] for name in other_columns if name != SERIES and [name] != id_columns]
    return pl.DataFrame([*labels, series.alias(SERIES)]), frame[step_columns].to_numpy()


def compute_row_lengths(values: Floats) -> Integers:
    """Return the length of each row of `values` without its trailing NaNs."""
    is_present = ~np.isnan(values)
    trailing_counts = is_present[:, ::-1].argmax(axis=1)
    return np.where(is_present.any(axis=1), values.shape[1] - trailing_counts, 0)


def melt_steps(
    truth: Table, step_columns: list[str], tables: Mapping[str, Table], request: Request
) -> tuple[Table, Request]:
    """Return a wide table with a row for each series and step, and the request that reads it."""
    labels, actual = read_steps(truth, step_columns, request.id)
    is_observed = np.arange(len(step_columns)) < compute_row_lengths(actual)[:, None]
    series_indices, step_indices = np.nonzero(is_observed)
    columns = {_HORIZON: step_indices + 1, "actual": actual[is_observed]}
    are_days = step_columns[0][0] in "dD" or is_date_with_year(step_columns[0])
    if are_days:  # which the series share
        columns[_DAY] = step_indices + 1
    index_by_series = {name: index for index, name in enumerate(labels[SERIES])}
    for model, table in tables.items():
        model_steps = find_step_columns(table)
        if model in (*columns, *labels.columns) or not model_steps:
            raise InputError(
                f"Like {truth.name}, model {model!r} needs a column for each step, "
                "and a name that no column has."
            )
        model_labels, values = read_steps(table, model_steps, request.id)
        rows = np.array([index_by_series.get(name, -1) for name in model_labels[SERIES]])
        if (rows < 0).all():
            raise InputError(
                f"No series of {table.name}, such as {model_labels[SERIES][0]!r}, is in "
                f"{truth.name}."
            )
        if are_days and not set(model_steps).isdisjoint(step_columns):
            values = _align_by_name(values, model_steps, step_columns)
        elif are_days and len(model_steps) != len(step_columns):
            raise InputError(
                f"{table.name} has {len(model_steps)} steps, and nothing tells which of the "
                f"{len(step_columns)} days in {truth.name} they are. Name its columns after the "
                "days, or keep just those days."
            )
        aligned = np.full(actual.shape, np.nan)
        aligned[rows[rows >= 0], : values.shape[1]] = values[rows >= 0, : len(step_columns)]
        columns[model] = aligned[is_observed]
    key_columns = {SERIES}
    for keyword in (request.by, request.weight, request.cluster):
        for name in names_in(keyword) or ():
            key_columns.update(names.matching_names(name, labels.columns))
    keys = labels[[name for name in labels.columns if name in key_columns]][series_indices]
    frame = pl.DataFrame([*keys, *(pl.Series(name, values) for name, values in columns.items())])
    request = replace(
        request, actual="actual", models=list(tables), id=None, kind="number", levels="none"
    )
    return ArrayTable(truth.name, frame), request


def _align_by_name(values: Floats, columns: list[str], target_columns: list[str]) -> Floats:
    """Return `values`, which has `columns`, with `target_columns` instead and NaN for new ones."""
    aligned = np.full((len(values), len(target_columns)), np.nan)
    for index, name in enumerate(target_columns):
        if name in columns:
            aligned[:, index] = values[:, columns.index(name)]
    return aligned
