"""Open any supported input as a `Source`."""

from __future__ import annotations

from os import PathLike
from typing import Any

import numpy as np

from offby.batch import Source
from offby.inputs.request import Request, check_season, names_in
from offby.layouts.arrays import open_arrays
from offby.layouts.indexed import convert_indexed
from offby.layouts.multioutput import flatten_outputs, is_multioutput

# The other modules are imported where they are used, so that arrays do not load Polars.


def open_source(data: Any, request: Request) -> Source:
    """Open arrays, a wide or long table, or a table of actual values and one for each model."""
    check_season(request)
    if _is_records(data):
        import polars as pl

        data = pl.DataFrame(data, infer_schema_length=None, strict=False)
    data, request = convert_indexed(data, request)
    if is_multioutput(data, request):
        data, request = flatten_outputs(data, request)
    if _is_array(data, request):
        source = open_arrays(data, request)
    else:
        from offby.layouts.tables import open_tables

        source = open_tables(data, request)
    if request.train is None:
        return source
    from offby.layouts.history.scales import add_history

    return add_history(source, request)


def _is_records(data: object) -> bool:
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return isinstance(data, list) and bool(data) and isinstance(data[0], dict)


def _is_array(data: object, request: Request) -> bool:
    if isinstance(data, np.ndarray):
        return True
    if isinstance(data, list | tuple | range):
        are_paths = bool(data) and isinstance(data[0], str | PathLike)
        if not are_paths:
            return True
    if hasattr(type(data), "dtype") and hasattr(type(data), "__len__"):  # a series
        return True
    from offby.files.opening import is_table

    if not is_table(data):
        return True
    # y_test[["price"]] beside arrays of predictions is a column of values, not a table.
    shape = tuple(getattr(data, "shape", ()))
    if shape[1:] != (1,) or request.actual is not None:
        return False
    # Beside such a column, a list of text holds predicted labels, and not column names.
    are_text_labels = isinstance(request.models, list) and (
        request.kind == "label" or len(request.models) == shape[0] > 1
    )
    return are_text_labels or names_in(request.models) is None
