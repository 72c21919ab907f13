"""Choose the columns in which a scan searches for segments."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from offby.batch import Roles
from offby.files.table import Table
from offby.inputs.request import Request, names_in
from offby.keys import names
from offby.keys.names import ColumnKind
from offby.schema.exclusions import MEASURE
from offby.schema.quantile_columns import find_bound_columns

_UNSCANNED_KINDS = (
    ColumnKind.ROW_NUMBER,
    ColumnKind.SERIES,
    ColumnKind.FOLD,
    ColumnKind.BOUND,
    ColumnKind.QUANTILE,
)


def should_scan_all(table: Table, request: Request) -> bool:
    is_keyword = names_in(request.scan) == ("all",) and "all" not in table.columns
    return request.scans_all or is_keyword


def choose_scanned(
    table: Table, roles: Roles, request: Request, model_columns: Collection[str]
) -> Roles:
    """Return `roles` with `scan` set by names and dtypes. The scan itself tests the values."""
    scans_all = should_scan_all(table, request)
    if scans_all:
        used = {roles.actual, roles.weight, *model_columns, *roles.by}
        roles = replace(roles, scan=tuple(name for name in table.columns if name not in used))
    bound_columns = find_bound_columns(table) if scans_all else set()
    for name in roles.scan:
        column = table.sample()[name]
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            roles = skip_in_scan(roles, name, "neither labels, numbers nor dates")
        elif scans_all and (reason := _find_skip_reason(column, bound_columns)):
            roles = skip_in_scan(roles, name, reason)
    return roles


def skip_in_scan(roles: Roles, column: str, reason: str) -> Roles:
    if column not in roles.scan:
        return roles
    others = tuple(name for name in roles.scan if name != column)
    return replace(roles, scan=others, not_scanned=roles.not_scanned | {column: reason})


def _find_skip_reason(column: pl.Series, bound_columns: Collection[str]) -> str | None:
    name = column.name
    if (kind := names.kind_of(name)) in _UNSCANNED_KINDS:
        return str(kind)
    if name in bound_columns:
        return str(ColumnKind.BOUND)
    if names.suggests_actual(name):
        return "named like the actual values"
    if names.is_measure_name(name) and not names.is_feature_name(name):
        return MEASURE
    if column.dtype.is_float() and names.is_model_name(name):
        return "named like predictions"
    return None
