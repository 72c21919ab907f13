"""Name the predictions that the user passed as arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from offby.alignment import column_labels
from offby.errors import InputError
from offby.inputs.model_files import ModelFiles
from offby.inputs.request import check_model_count
from offby.inputs.value_types import ValueType, infer_value_type


def name_models(models: Any) -> dict[str, Any]:
    """Return the predictions by model, from a dict, a frame, a list of arrays or one array."""
    predictions: dict[str, Any]
    if isinstance(models, ModelFiles):
        predictions = models
    elif isinstance(models, Mapping):
        predictions = {str(name): values for name, values in models.items()}
        if len(predictions) < len(models):
            raise InputError("Two models have the same name when written as text. Rename one.")
    elif models is None or isinstance(models, str):
        predictions = {}
    elif hasattr(type(models), "columns"):
        predictions = {str(name): models[name] for name in column_labels(models)}
    elif isinstance(models, list | tuple) and models and _is_sequence(models[0]):
        predictions = {f"model {n}": values for n, values in enumerate(models, 1)}
    else:
        predictions = {get_series_name(models) or "model": models}
    if not predictions:
        raise InputError(
            "There are no predictions to compare. Pass them beside the actual values, "
            "as in compare(y_true, {'A': a, 'B': b}) or confusion(y_true, y_pred)."
        )
    for name, values in predictions.items():
        if hasattr(type(values), "fit"):
            raise InputError(
                f"Model {name!r} is a {type(values).__name__}, not its predictions. Pass the "
                "result of its predict(X) or predict_proba(X)."
            )
    check_model_count(len(predictions), "Compare them in several calls.")
    return predictions


def is_probability_matrix(values: Any, row_count: int | None = None) -> bool:
    """Return whether a frame, or a list of `row_count` lists, has rows that sum to 1."""
    is_rows = isinstance(values, list) and 0 < len(values) == row_count and _is_sequence(values[0])
    if not (is_rows or hasattr(type(values), "columns")):
        return False
    if infer_value_type(values) is not ValueType.PER_CLASS:
        return False
    first_rows = np.array(values[:100], float)
    return bool(np.nanmedian(np.abs(first_rows.sum(axis=1) - 1)) < 0.02)


def get_series_name(values: object) -> str | None:
    """Return the name of a pandas or Polars series, or None."""
    name = getattr(values, "name", None)
    return name.strip() or None if isinstance(name, str) else None


def _is_sequence(value: Any) -> bool:
    # A list of one-item lists is a column vector, not many models.
    has_length = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return has_length and not isinstance(value, str) and len(value) > 1
