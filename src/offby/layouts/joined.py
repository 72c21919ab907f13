"""Give each row of a long table its actual value, from a table of observed values."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from offby.errors import InputError, create_question, option
from offby.files.headers import key_text
from offby.files.table import Table
from offby.inputs import ids as identity
from offby.inputs.request import Request, names_in
from offby.keys import names
from offby.keys.cleaning import clean_keys
from offby.keys.codes import encode_keys
from offby.keys.times import holds_dates, time_points
from offby.layouts.in_memory import read_frame
from offby.layouts.views import DerivedColumnTable
from offby.layouts.whole_table import gather_values
from offby.schema.sample import to_floats
from offby.schema.times import guess_time
from offby.wording import listed, quoted

_VALUE_NAMES = ("oracle_value", "observation", *names.ACTUAL_NAMES, "value")
_OUTPUT_NAMES = ("output_type", "output_type_id", "quantile_level", "quantile")
_VALUE_OUTPUT_TYPES = ("quantile", "mean", "median", "sample")  # whose oracle is the value itself
_VERSION_COLUMN = "as_of"
_TARGET_NAME = r"target(_(type|variable|name))?|age_group|pathogen|disease"
_HORIZON_PREFIX = r"^-?\d+ (wk|day)s? ahead "


class ObservedValues:
    """The observed values, by the columns that their table shares with the forecasts."""

    def __init__(
        self,
        forecasts: Table,
        observed: Table,
        value_column: str | None,
        excluded: Collection[str],
        output_type: str | None = None,
    ) -> None:
        """`excluded` columns are not matched on. `output_type` is that of a hub's forecasts."""
        self._table = observed
        self._value_column = _find_value_column(observed, forecasts, value_column)
        self._observed_by_key = _pair_key_columns(
            forecasts, observed, {*excluded, self._value_column}
        )
        key_columns = list(self._observed_by_key.values())
        extra_columns = [
            name
            for name in ("output_type", _VERSION_COLUMN)
            if name in observed.columns and name not in key_columns
        ]
        rows = read_frame(observed, [self._value_column], key_columns + extra_columns)[0]
        if "output_type" in extra_columns:
            rows = _select_output_type(rows, output_type or "quantile")
        if output_type is not None:
            rows = replace_na(rows)
        self._has_versions = (
            _VERSION_COLUMN in extra_columns and rows[_VERSION_COLUMN].n_unique() > 1
        )
        if self._has_versions:
            rows = _select_latest_version(rows, key_columns)
        rows = rows[[*key_columns, self._value_column]].drop_nulls(self._value_column)
        rows = rows.unique(maintain_order=True)
        self._values = rows[self._value_column]
        self._keys = identity.compact_ids(rows[key_columns])
        self._is_ambiguous = self._keys.is_duplicated()
        self.column = "observed" if "observed" not in forecasts.columns else "observed (joined)"

    @property
    def key_columns(self) -> list[str]:
        """The columns of the forecasts that are matched on."""
        return list(self._observed_by_key)

    @property
    def note(self) -> str:
        version = f", in their latest {_VERSION_COLUMN!r} version" if self._has_versions else ""
        return (
            f"The actual values are column {self._value_column!r} of {self._table.name}{version}, "
            f"matched on {quoted(self.key_columns)}."
        )

    def look_up(self, keys: pl.DataFrame) -> pl.Series:
        """Return the observed value for each row of `keys`, or null."""
        codes = encode_keys(keys)
        distinct_keys = identity.compact_ids(clean_keys(keys[codes.example]))
        indices = identity.locate(distinct_keys, self._keys)
        if indices is None:
            indices = np.arange(len(codes))
        is_ambiguous = gather_values(self._is_ambiguous, indices).fill_null(False)
        if is_ambiguous.any():
            examples = identity.list_examples(distinct_keys.filter(is_ambiguous))
            raise InputError(
                f"In {self._table.name} there are several values for one "
                f"{listed(list(self._observed_by_key.values()))}, such as {examples}. Keep one for "
                "each with --where, or give the forecasts the column that tells them apart."
            )
        return gather_values(self._values, indices).gather(codes.of_row).alias(self.column)

    def join_to(self, forecasts: Table) -> Table:
        """Return `forecasts` with the observed values as one more column."""
        return DerivedColumnTable(forecasts, self.column, self.key_columns, self.look_up, self.note)


def _find_value_column(observed: Table, forecasts: Table, name: str | None) -> str:
    if name:
        return names.resolve_name(name, observed.columns, "--actual", observed.name)
    sample = observed.sample()
    numeric_columns = [column for column in observed.columns if sample[column].dtype.is_numeric()]
    if customary_columns := names.named_like(_VALUE_NAMES, numeric_columns):
        return customary_columns[0]
    candidates = [column for column in numeric_columns if column not in forecasts.columns]
    if len(candidates) != 1:
        raise InputError(
            f"Which column of {observed.name} holds the actual values? Name it with --actual."
        )
    return candidates[0]


def _pair_key_columns(
    forecasts: Table, observed: Table, excluded: Collection[str]
) -> dict[str, str]:
    """Map each key column of `forecasts` to its counterpart in `observed`."""
    excluded = {*excluded, *names.named_like(_OUTPUT_NAMES, observed.columns)}
    pairs = {}
    for name in observed.columns:
        matches = names.matching_names(name, forecasts.columns)
        if matches and name not in excluded:
            pairs[matches[0]] = name
    date_columns = [
        name
        for name in observed.columns
        if name not in (*pairs.values(), _VERSION_COLUMN) and holds_dates(observed.sample()[name])
    ]
    date_columns = names.named_like(names.TIME_NAMES, date_columns) or date_columns
    time_column: str | None = "target_end_date"
    if time_column not in forecasts.columns:
        time_column = guess_time(forecasts.sample(), forecasts.columns, False)[0]
    if time_column is not None and time_column not in pairs and len(date_columns) == 1:
        pairs[time_column] = date_columns[0]
    if not pairs:
        raise InputError(
            f"{forecasts.name} and {observed.name} have no column in common to match their rows on."
        )
    return pairs


def _select_output_type(rows: pl.DataFrame, output_type: str) -> pl.DataFrame:
    """Return the rows of a hub's oracle output that hold the values for `output_type`."""
    output_types = rows["output_type"].cast(pl.String)
    if (output_types == output_type).any():
        return rows.filter(output_types == output_type)
    return rows.filter(output_types.is_in(_VALUE_OUTPUT_TYPES).fill_null(True))


def _select_latest_version(rows: pl.DataFrame, key_columns: Sequence[str]) -> pl.DataFrame:
    versions = time_points(rows[_VERSION_COLUMN], _VERSION_COLUMN)
    version = pl.col(_VERSION_COLUMN)
    return rows.with_columns(versions.alias(_VERSION_COLUMN)).filter(
        version.eq_missing(version.max().over(key_columns))
    )


def replace_na(rows: pl.DataFrame) -> pl.DataFrame:
    """Return `rows` with null for R's `NA`, except in `location`, where it is Namibia."""
    columns = [column for column in rows if column.dtype == pl.String and column.name != "location"]
    return rows.with_columns(
        column.set(is_na, None) for column in columns if (is_na := column == "NA").any()
    )


def list_target_columns(columns: Sequence[str]) -> list[str]:
    """Return the columns that say which quantity is forecast."""
    return [name for name in columns if names.fits(_TARGET_NAME, name)]


def validate_single_target(
    rows: pl.DataFrame, table_name: str, request: Request, shares_actual_values: bool
) -> None:
    """Ask which target to score if `rows` has several.

    The columns of `rows` are the target, the predictions and the actual values. With
    `shares_actual_values`, the targets were joined to the same values, so only one can be right.
    """
    target_column, prediction_column, actual_column = rows.columns
    where = request.where if isinstance(request.where, Mapping) else {}
    is_chosen = names.matching_names(target_column, [*(names_in(request.by) or ()), *where])
    if rows[target_column].n_unique() < 2 or (is_chosen and not shares_actual_values):
        return
    targets = pl.DataFrame(
        {
            "value": key_text(rows[target_column]),
            "prediction": np.abs(to_floats(rows[prediction_column])),
            "actual": np.abs(to_floats(rows[actual_column])),
        },
        nan_to_null=True,
    ).drop_nulls()
    size_ratio = pl.col("prediction").mean() / pl.col("actual").mean()
    summary = targets.group_by(
        target=pl.col("value").str.replace(_HORIZON_PREFIX, ""), maintain_order=True
    ).agg(pl.col("value").unique().sort(), row_count=pl.len(), mismatch=size_ratio.log().abs())
    if summary.height < 2:
        return
    if shares_actual_values:
        summary = summary.sort("mismatch", maintain_order=True)
        problem = (
            f"the observed values have no column {target_column!r}, so they fit only one of them"
        )
    else:
        summary = summary.sort("row_count", descending=True, maintain_order=True)
        problem = (
            f"one score would mix their units. Choose one, or pass {option('by', target_column)}"
        )
    values = summary["value"][0].to_list()
    conditions = {
        name: where[name] for name in where if not names.matching_names(name, rows.columns)
    }
    raise create_question(
        f"{table_name} has forecasts of {summary.height} targets, and {problem}.",
        {"where": conditions | {target_column: values[0] if len(values) == 1 else values}},
        {target_column: listed([repr(target) for target in summary["target"]], 8)},
    )
