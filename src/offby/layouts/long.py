"""Pivot a table with one row per model and observation to one row per observation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from offby.batch import VALUE, Integers, Roles, Source
from offby.errors import InputError, option
from offby.files.headers import key_text
from offby.inputs import ids as identity
from offby.inputs.groupings import drop_guess
from offby.inputs.request import check_model_count, names_in
from offby.keys.codes import encode_keys
from offby.keys.labels import as_label
from offby.keys.names import is_obvious_id, resolve_name
from offby.keys.spelling import by_value
from offby.layouts.level_rows import describe_uneven_levels, encode_levels, select_usual_levels
from offby.layouts.long_columns import LongColumns, format_id_advice, infer_long_roles
from offby.layouts.reshaped import ReshapedTable
from offby.layouts.whole_table import (
    WholeTable,
    build_source,
    create_disagreement_error,
    find_disagreements,
    gather_values,
    is_missing,
    read_rows,
    select_label_columns,
)
from offby.layouts.wide import to_numbers, validate_currency
from offby.schema.scan_columns import skip_in_scan
from offby.wording import listed, quoted

_MAX_CELL_COUNT = 10**8
_HEAD_ROW_COUNT = 2000


@dataclass(frozen=True)
class _PivotIndex:
    """Which row holds each model's output for each observation."""

    cells: Integers  # row indices by [model, output key, observation], with -1 for no row
    first_rows: Integers  # the index of each observation's first row
    observations: Integers  # each row's observation


def open_long(reshaped: ReshapedTable) -> Source:
    """Return the observations of a long table, in the order of their first rows."""
    table, request = reshaped.table, reshaped.request
    columns, roles = infer_long_roles(reshaped)
    prediction_column = columns.predictions[0]
    data = read_rows(
        table,
        [roles.actual, *columns.predictions],
        [*roles.carried, *columns.keys],
        roles.weight,
        select_label_columns(roles, [roles.actual], columns.predictions),
    )
    validate_currency(table, roles.actual, table, prediction_column)
    notes = table.reading_notes()
    data = _drop_blank_rows(data, columns, notes.skipped)
    data, models, model_indices = _select_models(data, columns.model, request.models, notes.skipped)
    if not names_in(request.id):
        roles = _drop_model_attributes(data, roles, model_indices)
    if not reshaped.allows_null_ids:
        identity.refuse_missing(table, data.keys[list(roles.id)], data.rows)
    output_keys, output_indices = _encode_output_keys(data, reshaped)
    shape = (len(models), len(output_keys))
    index = _build_index(data, columns, roles, model_indices, output_indices, shape)
    observations, roles = _collect_observations(data, roles, index)

    def format_location(row: int, name: str) -> str:
        if name not in models:
            return table.where(row, name)
        observation = np.searchsorted(observations.rows, row)
        row_index = index.cells[models.index(name), :, observation].max()
        location = data.locate_cell(row_index, prediction_column) if row_index >= 0 else table.name
        return f"{location} (model {name!r})"

    values = {output: data.values[name].rechunk() for output, name in columns.outputs.items()}
    predictions = {
        model: _gather_outputs(values, output_keys, cells, roles, columns)
        for model, cells in zip(models, index.cells, strict=True)
    }
    if reshaped.level_column:
        if not all(predictions.values()):
            raise InputError(
                f"Column {reshaped.level_column!r} of {table.name} was read as the levels of "
                "quantiles, but the forecasts do not share them. If these are points, "
                f"pass {option('kind', 'number')}."
            )
        notes.sentences.extend(describe_uneven_levels(output_keys, index.cells))
    notes.sentences.append(
        f"Models are named in column {columns.model!r}, with predictions in "
        f"{quoted(columns.predictions)}."
    )
    return build_source(observations, roles, predictions, columns.all, format_location, notes)


def _drop_blank_rows(data: WholeTable, columns: LongColumns, skipped: dict[str, int]) -> WholeTable:
    """Drop the rows that have neither a model nor a prediction, and count them in `skipped`."""
    is_unnamed = is_missing(data.keys[columns.model])
    if not is_unnamed.any():
        return data
    has_prediction = is_unnamed & ~is_missing(data.values[columns.predictions[0]])
    if has_prediction.any():
        location = data.locate_cell(has_prediction.arg_true()[0], columns.model)
        raise InputError(
            f"There is a prediction but no model in {location}. Name its model, or remove the row."
        )
    if is_unnamed.all():
        raise InputError(
            f"No row of {data.table.name} names a model in {columns.model!r}. Check --long."
        )
    skipped["no model and no prediction"] = int(is_unnamed.sum())
    return data.filter(~is_unnamed)


def _select_models(
    data: WholeTable, model_column: str, requested: Any, skipped: dict[str, int]
) -> tuple[WholeTable, list[str], Integers]:
    """Return the rows of the `requested` models, the models' names, and each row's model index."""
    labels = key_text(data.keys[model_column])
    selected_labels = labels.unique(maintain_order=True).to_list()
    if requested is None:
        advice = f"Check that {model_column!r} names the models, or use --model."
        check_model_count(len(selected_labels), advice)
        name_by_label = {label: label for label in selected_labels}
    else:
        location = f"column {model_column!r} of {data.table.name}"
        is_renamed = isinstance(requested, Mapping)
        requested_labels = names_in(list(requested.values()) if is_renamed else requested)
        if not requested_labels:
            raise InputError(f"With --long, --model takes names from {location}, not other tables.")
        selected_labels = [
            resolve_name(label, selected_labels, "--model", location, "model")
            for label in requested_labels
        ]
        model_names = map(str, requested) if is_renamed else selected_labels
        name_by_label = dict(zip(selected_labels, model_names, strict=True))
        check_model_count(len(name_by_label))
    indices = labels.cast(pl.Enum(list(name_by_label)), strict=False).to_physical()
    if indices.has_nulls():
        skipped["a model that was not chosen"] = indices.null_count()
        data = data.filter(indices.is_not_null())
    return data, list(name_by_label.values()), indices.drop_nulls().to_numpy()


def _drop_model_attributes(data: WholeTable, roles: Roles, model_indices: Integers) -> Roles:
    """Return `roles` without the inferred ids that describe a model, such as its family."""

    def is_attribute(column: pl.Series) -> bool:
        # The first rows rule out most columns, and a constant column does no harm.
        head = slice(_HEAD_ROW_COUNT)
        if not _is_constant_per_model(column[head], model_indices[head]):
            return False
        return bool((column != column[:1]).any()) and _is_constant_per_model(column, model_indices)

    attributes = [n for n in roles.id if not is_obvious_id(n) and is_attribute(data.keys[n])]
    id_columns = tuple(name for name in roles.id if name not in attributes)
    return replace(roles, id=id_columns or roles.id)


def _is_constant_per_model(column: pl.Series, model_indices: Integers) -> bool:
    pairs = pl.DataFrame({"model": model_indices, "value": column})
    return pairs.n_unique() == pairs["model"].n_unique()


def _encode_output_keys(
    data: WholeTable, reshaped: ReshapedTable
) -> tuple[Sequence[Any], Integers | None]:
    """Return the levels or classes that the rows are for, and each row's index among them."""
    if reshaped.level_column:
        return encode_levels(data, reshaped.level_column)
    if reshaped.class_column:
        classes = data.keys[[reshaped.class_column]]
        identity.refuse_missing(data.table, classes, data.rows)
        codes = encode_keys(classes)
        labels = [as_label(label, parse=True) for label in classes.to_series()[codes.example]]
        return labels, codes.of_row
    return [VALUE], None


def _build_index(
    data: WholeTable,
    columns: LongColumns,
    roles: Roles,
    model_indices: Integers,
    output_indices: Integers | None,
    shape: tuple[int, int],
) -> _PivotIndex:
    """`shape` holds the numbers of models and of output keys."""
    table = data.table
    row_count = len(model_indices)
    model_count, output_count = shape
    series_indices = model_indices
    if output_indices is not None:
        series_indices = model_indices.astype(np.intp) * output_count + output_indices
    ids = identity.compact_ids(data.keys[list(roles.id)])
    first_rows, observations = identity.number_by_first(_find_first_rows(ids, series_indices))
    if model_count > 1 and len(first_rows) == row_count:
        raise InputError(
            f"No two models in {table.name} share a value of {listed(roles.id)}. "
            "Pass the columns that identify an observation, whatever the model, with --id."
        )
    cell_count = model_count * output_count * len(first_rows)
    if cell_count > max(_MAX_CELL_COUNT, 10 * row_count):
        raise InputError(
            f"{table.name} has {row_count:,} predictions, but its {model_count:,} models and "
            f"{len(first_rows):,} observations make {cell_count:,} cells, and the limit for a "
            f"table this sparse is {_MAX_CELL_COUNT:,}. Choose models that share rows with --model."
        )
    index_type = np.int32 if row_count < 2**31 else np.int64
    cells = np.full((model_count * output_count, len(first_rows)), -1, index_type)
    cells[series_indices, observations] = np.arange(row_count)
    if np.count_nonzero(cells >= 0) < row_count:
        advice = format_id_advice(table, columns, roles)
        if roles.kind == "quantile" and columns.output_key:
            advice = f"A forecast has each level once. {advice}"
        keys = data.keys[[columns.model, *roles.id, *columns.keys[1:]]]
        raise identity.repeats_error(table, keys, data.rows, advice)
    return _PivotIndex(cells.reshape(*shape, -1), first_rows, observations)


def _find_first_rows(ids: pl.DataFrame, series_indices: Integers) -> Integers:
    """Return the first row with each row's id. A series is one output of one model.

    Ids match by value (1.0 is 1), unless a series would then have an id twice.
    """
    first_rows = identity.first_positions(ids)
    if pl.String not in ids.dtypes:
        return first_rows
    observation_count = np.count_nonzero(first_rows == np.arange(len(first_rows)))
    if np.bincount(series_indices).max() >= observation_count:
        return first_rows  # one series has every id, so no other spells one differently
    canonical_ids = pl.DataFrame([by_value(column)[0] for column in ids])
    if canonical_ids.equals(ids):
        return first_rows
    merged_rows = identity.first_positions(canonical_ids)
    pairs = pl.DataFrame([merged_rows, series_indices.astype(np.int64)])
    return first_rows if identity.has_repeats(pairs) else merged_rows


def _collect_observations(
    data: WholeTable, roles: Roles, index: _PivotIndex
) -> tuple[WholeTable, Roles]:
    """Return one row per observation, and `roles` without the inferred keys that vary within it."""
    ids = data.keys[list(roles.id)]
    values = _take_shared(data, ids, index, data.values[roles.actual], "actual values").to_frame()
    if roles.weight is not None:
        weights = _take_shared(data, ids, index, data.values[roles.weight], "weights")
        values = values.with_columns(weights)
    keys = ids[index.first_rows]
    for name in [name for name in roles.carried if name not in roles.id]:
        try:
            shared = _take_shared(data, ids, index, data.keys[name], f"values of {name!r}")
        except InputError:
            # An inferred key that differs between the models, such as a seed, is dropped.
            roles = drop_guess(roles, name)
            if name in roles.keys:
                raise
            roles = skip_in_scan(roles, name, "differs between the models")
        else:
            keys = keys.with_columns(shared)
    return WholeTable(data.table, values, keys, data.rows[index.first_rows]), roles


def _take_shared(
    data: WholeTable, ids: pl.DataFrame, index: _PivotIndex, values: pl.Series, description: str
) -> pl.Series:
    """Return each observation's value, from its first row that has one. The others must agree."""
    source_rows = index.first_rows
    is_null = is_missing(values).to_numpy()
    if is_null[source_rows].any():
        filled_rows = np.flatnonzero(~is_null)
        first_filled = np.full(len(source_rows), len(values))
        np.minimum.at(first_filled, index.observations[filled_rows], filled_rows)
        source_rows = np.where(first_filled < len(values), first_filled, source_rows)
    shared = gather_values(values, source_rows)
    expected = gather_values(shared, index.observations)
    if len(wrong := find_disagreements(expected, values)):
        row_indices = (source_rows[index.observations[wrong[0]]], wrong[0])
        locations = [data.locate_cell(row_index, values.name) for row_index in row_indices]
        raise create_disagreement_error(
            description, ids[wrong], expected[wrong], values[wrong], locations
        )
    return shared


def _gather_outputs(
    values: Mapping[Any, pl.Series],
    output_keys: Sequence[Any],
    cells: Integers,
    roles: Roles,
    columns: LongColumns,
) -> dict[Any, pl.Series]:
    """Return one model's outputs. `cells` holds its row indices by [output key, observation]."""

    def gather(column: pl.Series, row_indices: Integers) -> pl.Series:
        # Nulls become NaN at once, or a sparse table would be held in both forms.
        gathered = gather_values(column, row_indices)
        return gathered if roles.has_labels else pl.Series(to_numbers(gathered))

    if columns.output_key is None:
        return {output: gather(column, cells[0]) for output, column in values.items()}
    if roles.kind == "quantile":
        rows_by_key = select_usual_levels(output_keys, cells)
    else:
        rows_by_key = dict(zip(output_keys, cells, strict=True))
    column = next(iter(values.values()))
    return {key: gather(column, row_indices) for key, row_indices in rows_by_key.items()}
