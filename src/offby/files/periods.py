"""pandas' Period columns, which Parquet and Arrow store as counts from 1970."""

import json

import polars as pl

_MICROSECONDS = {"h": 3600 * 10**6, "min": 60 * 10**6, "s": 10**6, "ms": 1000, "us": 1}
_OLD_NAMES = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


def unwrap_extensions(scan: pl.LazyFrame) -> pl.LazyFrame:
    """Periods as times, and any other extension type as what it stores."""
    schema = scan.collect_schema()
    if not any(dtype.is_extension() for dtype in schema.values()):
        return scan
    return scan.select(_unwrap(pl.nth(c), t).alias(n) for c, (n, t) in enumerate(schema.items()))


def _unwrap(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if not isinstance(dtype, pl.Extension):
        return column
    stored = column.ext.storage()
    if dtype.ext_name() != "pandas.period":
        return stored
    frequency = json.loads(dtype.ext_metadata() or "{}").get("freq", "")
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    unit = _OLD_NAMES.get(unit, unit)
    if unit == "ns":
        return stored.cast(pl.Datetime("ns"))
    if unit in _MICROSECONDS:
        return (stored * _MICROSECONDS[unit]).cast(pl.Datetime("us"))
    # Months and quarters are written as pandas writes them to CSV.
    if unit == "M":
        month = (stored % 12 + 1).cast(pl.String).str.zfill(2)
        return pl.format("{}-{}", stored // 12 + 1970, month)
    if unit == "Q":
        return pl.format("{}Q{}", stored // 4 + 1970, stored % 4 + 1)
    if unit == "Y":
        return (stored + 1970).cast(pl.String)
    if unit == "W":  # its first day
        return (stored * 7 - 10 + _WEEKDAYS.index(end or "SUN")).cast(pl.Date)
    if unit == "B":  # working days, of which the first is a Thursday
        return ((stored + 3) // 5 * 7 + (stored + 3) % 5 - 3).cast(pl.Date)
    return stored.cast(pl.Date) if unit == "D" else stored
