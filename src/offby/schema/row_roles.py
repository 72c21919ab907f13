"""Assign every role except that of a model: the actual values, weights, ids, segments and times."""

from __future__ import annotations

from collections.abc import Collection

from offby.batch import Roles
from offby.files.table import Table
from offby.inputs.request import Request, names_in
from offby.keys.names import ColumnKind, kind_of
from offby.schema.actual_column import require_actual
from offby.schema.dependence import guess_dependence
from offby.schema.keywords import is_disabled, resolve_column, resolve_columns
from offby.schema.prediction_kind import validate_numeric
from offby.schema.scan_columns import should_scan_all


def choose_row_roles(table: Table, request: Request, model_columns: Collection[str] = ()) -> Roles:
    """Return the roles that `request` names, and infer the others outside `model_columns`."""
    by = resolve_columns(request.by, "--by", table)
    ids = resolve_columns(request.id, "--id", table)
    weight = resolve_column(request.weight, "--weight", table)
    no_time = is_disabled(request.time, table)
    time = None if no_time else resolve_column(request.time, "--time", table)
    no_cluster = is_disabled(request.cluster, table)
    cluster = () if no_cluster else resolve_columns(request.cluster, "--cluster", table)
    scans_all = should_scan_all(table, request)
    scan = () if scans_all else resolve_columns(request.scan, "--scan", table)

    actual = resolve_column(request.actual, "--actual", table)
    if actual is None:
        actual = require_actual(table, list_actual_candidates(table, request, model_columns))
    if request.kind == "number":
        validate_numeric(table, actual, "actual values")
    used = {actual, weight, *model_columns}
    unassigned = [name for name in table.columns if name not in used]
    ids = ids or tuple(name for name in unassigned if kind_of(name) is ColumnKind.ID)
    kind = "label" if request.kind == "label" else "number"
    roles = Roles(actual, (), weight, ids, by, cluster, time, kind=kind, scan=scan)  # type: ignore[arg-type]
    return guess_dependence(roles, table.sample(), request, unassigned, no_time, no_cluster)


def list_actual_candidates(
    table: Table, request: Request, model_columns: Collection[str]
) -> list[str]:
    """Return the columns that `request` names neither as a weight, a segment nor an id."""
    used = set(model_columns)
    for flag, value in (("--by", request.by), ("--id", request.id), ("--weight", request.weight)):
        if names_in(value):
            used.update(resolve_columns(value, flag, table))
    return [name for name in table.columns if name not in used]


def list_unused_columns(table: Table, roles: Roles, others: Collection[str] = ()) -> list[str]:
    """Return the columns that are neither in `roles` nor among `others`."""
    used = {roles.actual, roles.weight, *roles.carried, *roles.ignored, *others}
    return [name for name in table.columns if name not in used]


def explain_unused(columns: Collection[str], default_reason: str) -> dict[str, str]:
    return {name: str(kind_of(name) or default_reason) for name in columns}
