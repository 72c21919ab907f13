"""Open tabular input: reshape it to one table, infer its roles, and read it as a source."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from offby.alignment import column_labels
from offby.batch import DeclaredClasses, Roles, Source
from offby.errors import InputError
from offby.files.base import BaseTable
from offby.files.columnar import ColumnarTable
from offby.files.notation import MISSING
from offby.files.opening import is_path
from offby.files.table import Table
from offby.inputs.label_arrays import categories_in
from offby.inputs.observed import Observed
from offby.inputs.request import Request, names_in
from offby.layouts.attached import attach_arrays
from offby.layouts.block_positions import add_block_positions
from offby.layouts.long import open_long
from offby.layouts.outline import validate_filled_labels
from offby.layouts.percentages import convert_percentages
from offby.layouts.registry import match_layout
from offby.layouts.reshaped import ReshapedTable
from offby.layouts.reshaping import open_first_table, reshape_input
from offby.layouts.samples import validate_no_samples
from offby.layouts.separate import has_model_tables, open_separate
from offby.layouts.wide import open_wide
from offby.schema.actual_column import assign_actual_labels
from offby.schema.roles import infer_schema

# Among words, "None" and "-" are likelier to be classes than missing values.
_MISSING_AMONG_WORDS = r"(?i)^(?!(?:none|[-–—.])$)" + MISSING.removeprefix("(?i)^")


def open_tables(data: Any, request: Request) -> Source:
    """Open a wide table, a long table, or a table of actual values and one for each model."""
    first_table = open_first_table(data, request)
    observed = request.actual if isinstance(request.actual, Observed) else None
    if observed:
        request = replace(request, actual=None)
    table, column_request = attach_arrays(first_table, data, prepare_table(first_table, request))
    table = convert_percentages(table, first_table, table, column_request)
    reshaped = reshape_input(table, column_request, observed)
    source = reshaped.annotate_source(_open_reshaped(reshaped))
    validate_filled_labels(first_table, source.roles)
    if not source.roles.has_classes:
        return source

    if is_path(data):
        is_untyped = not isinstance(first_table, ColumnarTable)
    else:
        models = column_request.models
        is_untyped = has_model_tables(table, models) and any(map(is_path, models.values()))
    arrays = request.models.values() if isinstance(request.models, Mapping) else ()
    classes = infer_declared_classes(
        reshaped.table, data, source.roles, is_untyped, [request.actual, *arrays]
    )
    return replace(source, classes=replace(classes, outputs=source.classes.outputs))


def _open_reshaped(reshaped: ReshapedTable) -> Source:
    table, request = reshaped.table, reshaped.request
    if request.long is None and has_model_tables(table, request.models):
        return open_separate(reshaped)
    if reshaped.level_column is None:
        validate_no_samples(table, request)
    if request.long is None:
        schema = infer_schema(table, request)
        if isinstance(schema, Roles):
            return open_wide(table, schema, request)
        request = replace(request, long=schema.long, id=list(schema.id) or request.id)
    if not (reshaped.level_column or reshaped.id_columns):
        table, request = add_block_positions(table, request)
    return open_long(replace(reshaped, table=table, request=request))


def prepare_table(table: BaseTable, request: Request) -> Request:
    """Tell `table` the roles that its search for totals rows needs, and return the request."""
    for name in table.columns:
        if name.startswith("^") and name.endswith("$"):
            raise InputError(
                f"Polars takes the name {name!r} in {table.name} for a pattern. Rename that column."
            )
    if match_layout(table.columns) is None:
        request = assign_actual_labels(table, request)
    segments = (*(names_in(request.by) or ()), *(names_in(request.cluster) or ()))
    table.expect(request.actual if isinstance(request.actual, str) else None, segments)
    return request


def infer_declared_classes(
    table: Table, data: Any, roles: Roles, is_untyped: bool, arrays: list[Any]
) -> DeclaredClasses:
    """Return the categories that the columns declare, and the pattern of missing labels.

    `table` was opened from `data`. `arrays` holds the user's actual values and then predictions.
    """
    sample = table.sample()
    # The frame's own columns come first: a table keeps the order of text categories only.
    frame_columns = column_labels(data) if hasattr(data, "shape") else []
    names = [roles.actual, *(roles.model_columns if roles.has_labels else ())]
    columns = [data[name] if name in frame_columns else sample[name] for name in names]
    categories = categories_in([*arrays[:1], columns[0], *arrays[1:], *columns[1:]])
    missing_pattern = None
    if is_untyped:
        is_numeric = sample[roles.actual].dtype.is_numeric()
        missing_pattern = MISSING if is_numeric else _MISSING_AMONG_WORDS
    return DeclaredClasses(categories, missing_pattern, tuple(map(tuple, roles.columns)))
