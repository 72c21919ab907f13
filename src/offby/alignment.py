"""Refuse arrays whose own labels say that their positions do not correspond."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from offby.errors import InputError

TIME_INDEXES = ("DatetimeIndex", "PeriodIndex", "TimedeltaIndex")


def collect_series(values: Any) -> Any:
    """Convert a Dask or pandas-on-Spark Series, or each one in a dict, to a pandas Series.

    Values and index come from one computation, since row order can differ between two.
    """
    if type(values) is dict:
        return {name: collect_series(column) for name, column in values.items()}
    if type(values).__name__ != "Series":
        return values
    if type(values).__module__.startswith("dask."):
        return values.compute()
    if type(values).__module__.startswith("pyspark.pandas."):
        return values.to_pandas()
    return values


def collect_arrays(*arrays: Any) -> Sequence[Any]:
    """As `collect_series`, for the arguments of a metric function. Dask frames count too."""
    if "dask.dataframe" not in sys.modules and "pyspark.pandas" not in sys.modules:
        return arrays
    return [
        values.compute() if _is_dask_frame(values) else collect_series(values) for values in arrays
    ]


def _is_dask_frame(values: object) -> bool:
    return type(values).__name__ == "DataFrame" and type(values).__module__.startswith("dask.")


def check_labels(named: Mapping[str, Any]) -> None:
    """For inputs of one length: pandas indexes, xarray coordinates and the names of columns."""
    shaped = [item for item in named.items() if len(getattr(item[1], "shape", ())) == 2]
    for (first, mine), (second, theirs) in pairwise(shaped):
        if _are_reordered(getattr(mine, "dims", ()), getattr(theirs, "dims", ())):
            raise InputError(
                f"{first} and {second} have their dimensions in another order: {mine.dims} and "
                f"{theirs.dims}. Match them with .transpose()."
            )
        check_columns(first, column_labels(mine), second, column_labels(theirs))
    indexes = [(name, at) for name, values in named.items() if (at := index_of(values)) is not None]
    if len(indexes) < 2:
        return
    default = sys.modules["pandas"].RangeIndex(len(indexes[0][1]))
    labelled = [(name, index) for name, index in indexes if not index.equals(default)]
    if labelled and _is_shuffled(labelled[0][1], default):
        labelled = indexes  # a default index goes by position only beside labels not its own
    for (first, mine), (second, theirs) in pairwise(labelled):
        if not _are_equal(mine, theirs):
            of_xarray = is_xarray(named[first]) or is_xarray(named[second])
            raise InputError(
                f"{first} and {second} have different "
                f"{'coordinates' if of_xarray else 'pandas indexes'}, so their rows may not be "
                "the same observations. Match them by label with .reindex(), or by position with "
                ".to_numpy()."
            )


def check_columns(first: str, mine: list[Any], second: str, theirs: list[Any]) -> None:
    if _are_reordered(mine, theirs):
        raise InputError(
            f"{first} and {second} have columns of one name in another order. Select them in the "
            "same order, as in y_pred[y_true.columns], or match them by position with .to_numpy()."
        )


def in_time_order(values: Any) -> Any:
    """Sorted, if its rows are labelled with times."""
    (values,) = collect_arrays(values)
    index = index_of(values) if getattr(values, "ndim", 0) else None
    if index is None or type(index).__name__ not in TIME_INDEXES or index.is_monotonic_increasing:
        return values
    return (values.iloc if is_pandas(values) else values)[index.argsort()]


def is_pandas(values: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(values, pandas.Series | pandas.DataFrame)


def is_xarray(values: object) -> bool:
    return isinstance(values, getattr(sys.modules.get("xarray"), "DataArray", ()))


def index_of(values: Any) -> Any:
    """The labels of the rows as a pandas index, or None."""
    if is_xarray(values):
        return values.indexes.get(values.dims[0])
    return values.index if is_pandas(values) else None


def telling_index(arrays: Iterable[Any]) -> Any:
    """The first index that may hold more than row numbers, such as dates or stores, or None."""
    indexes = (index for index in map(index_of, arrays) if index is not None)
    return next((own for own in indexes if own.name or own.dtype.kind not in "iuf"), None)


def column_labels(values: Any) -> list[Any]:
    if is_xarray(values):
        return list(values.indexes.get(values.dims[1], ())) if values.ndim > 1 else []
    return list(getattr(values, "column_names", getattr(values, "columns", ())))


def _are_reordered(first: Any, second: Any) -> bool:
    """Whether two lists of one length have a name in common at different positions."""
    if len(first) != len(second):
        return False
    known = set(first)
    if list(range(len(first))) in (first, second) and known != set(second):
        return False  # as with a default index
    return any(b in known and a != b for a, b in zip(first, second, strict=True))


def _is_shuffled(index: Any, default: Any) -> bool:
    if index.inferred_type not in ("integer", "floating", "categorical"):
        return False
    if index.dtype.kind in "iuf" and (index.min() != 0 or index.max() != len(index) - 1):
        return False  # the usual case, and far quicker than looking labels up
    return bool(index.is_unique and index.isin(default).all())


def _are_equal(first: Any, second: Any) -> bool:
    if getattr(first, "tz", None) and getattr(second, "tz", None):
        second = second.tz_convert(first.tz)
    return bool(first.equals(second))
