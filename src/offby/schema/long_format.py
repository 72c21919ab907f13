"""Decide whether a table that was not declared long has a block of rows for each model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from offby.batch import VALUE, Roles
from offby.files.table import Table
from offby.inputs.request import MAX_MODELS, Request
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES
from offby.keys.names import ColumnKind
from offby.schema.compatibility import compute_skill
from offby.schema.keywords import find_probability_columns, resolve_columns
from offby.schema.model_columns import ModelSelection
from offby.schema.name_hints import NameHint, classify_name
from offby.schema.probability_columns import Outputs, get_output_columns
from offby.schema.question import Ambiguities
from offby.schema.sample import is_sample_complete, to_floats
from offby.schema.stacking import Stacking, find_stackings, select_key_columns
from offby.wording import quoted

_MAX_UNPAIRED_MODELS = 10  # more values in a column `model` are likelier cars or phones


@dataclass
class LongFormat:
    """The keywords with which to read a table whose rows are stacked blocks."""

    models: list[str]  # those of the wide reading that hold the predictions
    long: tuple[str, str] | None = None
    id: tuple[str, ...] = ()  # empty if the ids follow from their names, or from the rows' order
    by: list[str] = field(default_factory=list)
    problem: str | None = None  # why the user must confirm this
    descriptions: dict[str, str] = field(default_factory=dict)  # of the columns

    def add_ambiguities(self, ambiguities: Ambiguities, table: Table) -> None:
        keywords = {"long": self.long, "id": list(self.id), "by": self.by}
        ambiguities.keywords.update({name: value for name, value in keywords.items() if value})
        ambiguities.columns.update(self.descriptions)
        if self.problem:
            ambiguities.problems.append(f"In {table.name}, {self.problem}")


def find_stacked_columns(
    table: Table, request: Request, roles: Roles, selection: ModelSelection, can_read_rows: bool
) -> list[Stacking]:
    """Return the columns without a role whose values each repeat the same observations."""
    models = selection.models
    if request.models is not None and len(models) > 1:
        return []  # the user named each model's column
    columns = _list_block_columns(table, request, roles, selection)
    if not columns:
        return []
    values = [roles.actual, roles.weight, *get_output_columns(models)]
    named_ids = resolve_columns(request.id, "--id", table)
    key_columns = list(named_ids) or select_key_columns(table, [n for n in values if n])
    read_ahead_columns = []
    if can_read_rows and table.replayable:
        # Reading ahead costs a pass, and a table with several models is seldom also stacked.
        read_ahead_columns = [
            n for n in columns if len(models) == 1 or names.is_model_label_name(n)
        ]
    stackings: list[Stacking] = []
    for stacking in find_stackings(table, columns, roles.actual, key_columns, read_ahead_columns):
        if not any(_is_equivalent(table, stacking, other) for other in stackings):
            stackings.append(stacking)
    return stackings


def infer_long_format(
    table: Table,
    request: Request,
    roles: Roles,
    selection: ModelSelection,
    stackings: Sequence[Stacking],
    can_read_rows: bool,
) -> LongFormat | None:
    """Return None if no column divides the rows into blocks that must not be pooled."""
    used = {roles.actual, *roles.by, *roles.cluster, *get_output_columns(selection.models)}
    used.update(resolve_columns(request.id, "--id", table))
    label_columns = [n for n in table.columns if names.is_model_label_name(n) and n not in used]
    long_format = None
    if stackings:
        long_format = _describe_stacked(table, request, roles, selection, stackings)
    elif label_columns and len(selection.models) == 1:
        has_read_ahead = can_read_rows and table.replayable
        long_format = _describe_unpaired(
            table, request, selection, label_columns[0], has_read_ahead
        )
    if long_format and long_format.long is None and request.models is not None:
        return None  # the blocks cannot be paired, and the user chose to score this column
    return long_format


def _list_block_columns(
    table: Table, request: Request, roles: Roles, selection: ModelSelection
) -> list[str]:
    """Return the columns without a role that have few values, those named like `model` first."""
    sample = table.sample()
    used = {roles.actual, roles.weight, roles.time, roles.cutoff, *roles.by, *roles.cluster}
    used.update(resolve_columns(request.id, "--id", table))
    for name, outputs in selection.models.items():
        # An unnamed model may turn out to be a hyperparameter that takes a few values.
        if (
            request.models is not None
            or len(selection.models) == 1
            or len(outputs) > 1
            or names.is_model_name(name)
        ):
            used.update(outputs.values())
    for grouping in roles.groupings or ():
        if grouping.kind in ("fold", "repeat"):
            used.update(grouping.columns)
    # A block needs a few rows, and a table whose first rows are one block may have more.
    min_count = 2 if is_sample_complete(table) else 1
    max_count = min(MAX_MODELS, sample.height // 3)
    columns = []
    for column in sample:
        if column.name in used or column.dtype in (pl.Null, pl.Object) or column.dtype.is_nested():
            continue
        if names.is_model_label_name(column.name) or (
            _may_name_blocks(column, roles.actual, len(selection.models))
            and min_count <= column.n_unique() <= max_count
        ):
            columns.append(column.name)
    return sorted(
        columns, key=lambda n: (not names.is_model_label_name(n), sample[n].dtype not in TEXT_TYPES)
    )


def _may_name_blocks(column: pl.Series, actual: str, model_count: int) -> bool:
    if names.is_sample_number_name(column.name) or names.is_draw_name(column.name):
        return False
    kind = names.kind_of(column.name)
    if kind is ColumnKind.ID:  # such as `config_id`
        return model_count == 1
    if kind is not None:  # a `run` may be called `baseline`
        return kind is ColumnKind.FOLD and column.dtype in TEXT_TYPES
    hint = classify_name(column.name, actual)
    if hint in (NameHint.METHOD, NameHint.CODE):  # such as `base_model` or `k`
        return model_count == 1
    return hint in (NameHint.NONE, NameHint.FEATURE, NameHint.STATISTIC)


def _is_equivalent(table: Table, first: Stacking, second: Stacking) -> bool:
    """Return whether the blocks of `second` determine those of `first`, as a model its family."""
    rows = table.sample()[[first.column, second.column]]
    return rows.n_unique() == rows[second.column].n_unique()


def _describe_stacked(
    table: Table,
    request: Request,
    roles: Roles,
    selection: ModelSelection,
    stackings: Sequence[Stacking],
) -> LongFormat:
    first, *others = stackings
    is_named = names.is_model_label_name(first.column)
    models = list(selection.models)
    result = LongFormat(models)
    if len(stackings) > 1 or len(models) > 1 or not is_named or not first.is_pairable:
        result.problem = (
            f"each value of {quoted(s.column for s in stackings)} repeats the same observations, "
            "so one score over all rows would pool them."
        )
    elif request.models is not None:
        result.problem = f"column {models[0]!r} holds the predictions of several models."
    is_long = first.is_pairable and (len(models) == 1 or is_named)
    if is_long:
        result.models = [_choose_value_column(table, roles.actual, models)]
        outputs = selection.models[result.models[0]]
        result.long = (first.column, _get_value_name(table, request, outputs))
        result.descriptions[first.column] = f"the names of the models: {quoted(first.values)}"
        result.descriptions[result.models[0]] = "their predictions"
        if request.id is None:
            result.id = first.id_keyword
    for stacking in others if is_long else stackings:
        result.by = [*(result.by or roles.by), stacking.column]
        result.descriptions[stacking.column] = f"segments: {quoted(stacking.values)}"
    return result


def _choose_value_column(table: Table, actual: str, models: Sequence[str]) -> str:
    """Return the plainest name of a prediction, or else the column nearest to the actual values."""
    if predictions := list(filter(names.is_prediction_name, models)):
        return min(predictions, key=len)
    sample = table.sample()
    skills = {
        name: compute_skill(to_floats(sample[actual]), to_floats(sample[name]))
        for name in models
        if name in sample.columns
    }
    return min(models, key=lambda name: (-skills.get(name, 0), len(name)))


def _describe_unpaired(
    table: Table, request: Request, selection: ModelSelection, column: str, has_read_ahead: bool
) -> LongFormat | None:
    """A column such as `model` may name several models whose rows could not be paired."""
    values = table.sample()[column].drop_nulls().unique(maintain_order=True)
    is_unread = len(values) == 1 and not is_sample_complete(table)
    if is_unread:
        drawn = table.spread([column])
        if drawn is not None:
            values = drawn[column].drop_nulls().unique().sort()
            if len(values) == 1:
                return None
    elif len(values) < 2:
        return None
    model_names = values.cast(pl.String).to_list()
    if len(values) > _MAX_UNPAIRED_MODELS and not any(map(names.is_method_name, model_names)):
        return None
    result = LongFormat(list(selection.models))
    if is_unread and not has_read_ahead:
        result.problem = f"column {column!r} may name the model of each row."
        outputs = next(iter(selection.models.values()))
        result.long = (column, _get_value_name(table, request, outputs))
        result.descriptions[column] = "the names of the models?"
    else:
        result.problem = (
            f"column {column!r} seems to name several models, but their rows cannot be paired. If "
            "they share observations, pass --long and --id."
        )
        result.by = [*resolve_columns(request.by, "--by", table), column]
        result.descriptions[column] = f"segments? {quoted(model_names)}"
    return result


def _get_value_name(table: Table, request: Request, outputs: Outputs) -> str:
    """Return the second value of `long` for a model with these `outputs`."""
    probability_columns = find_probability_columns(table, request)
    for alias in probability_columns.get_aliases(outputs) if probability_columns else ():
        if not names.matching_names(alias, table.columns):
            return alias
    return outputs.get(VALUE) or outputs.get(0.5) or next(iter(outputs.values()))
