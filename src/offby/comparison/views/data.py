"""A comparison as plain data: long tables, as dicts for JSON or as Polars frames."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from offby.comparison.record import (
    WORST_ROWS_LISTED,
    ComparisonRecord,
    ScanRecord,
    ScoreTable,
    WorstRow,
)
from offby.comparison.views.method import describe_method, format_test_name
from offby.comparison.views.page import summary
from offby.comparison.views.verdicts import adjustment
from offby.errors import InputError
from offby.inference.methods import format_dimension_kinds
from offby.metrics.catalogue import MAE, RMSE
from offby.render.data import to_plain
from offby.render.roles import roles_as_data

if TYPE_CHECKING:
    import polars as pl

# Columns of equal length, with the segments of one level one after another.
Columns = dict[str, np.ndarray]

_PAIR_FIELDS = ("difference", "standard_error", "low", "high", "p_value", "p_adjusted")
_INTEGER_FIELDS = ("df", "sample_size")  # held as floats, with NaN for no value


def _by_segment(arrays: Sequence[np.ndarray], lines: int, segments: int) -> np.ndarray:
    """Each metric's table of lines by segments, as one column: segment, then metric, then line."""
    column = np.empty((segments, len(arrays), lines), arrays[0].dtype if arrays else float)
    for metric, table in enumerate(arrays):
        column[:, metric] = table.T
    return column.ravel()


def score_columns(record: ComparisonRecord, level: ScoreTable) -> Columns:
    models, segments = len(record.models), len(level.counts)

    def field(name: str) -> np.ndarray:
        return _by_segment([getattr(own, name) for own in level.scores.values()], models, segments)

    columns = {
        "model": np.tile(np.arange(models, dtype=np.uint32), len(level.scores) * segments),
        "metric": np.tile(
            np.repeat(np.arange(len(level.scores), dtype=np.uint32), models), segments
        ),
        "value": field("values"),
        "rank": field("ranks"),
        "n": np.repeat(level.counts, models * len(level.scores)),
        "low": field("low"),
        "high": field("high"),
    }
    if pairwise := [own.pairwise for own in level.scores.values() if own.pairwise]:
        for column, name in ("n", "counts"), ("relative_skill",) * 2, ("win_rate",) * 2:
            columns[column] = _by_segment(
                [getattr(own, name) for own in pairwise], models, segments
            )
    if record.choices.baseline is not None:
        columns["relative"] = field("relative")
    if record.choices.interval == "bootstrap":
        columns["chance_first"] = field("chance_first")
    return columns


def difference_columns(record: ComparisonRecord, level: ScoreTable) -> Columns:
    tables, segments = level.differences, len(level.counts)
    pairs = np.array(record.pairs, dtype=np.uint32).reshape(-1, 2)
    metrics = np.array([list(level.scores).index(name) for name in tables], dtype=np.uint32)
    columns = {
        "metric": np.tile(np.repeat(metrics, len(pairs)), segments),
        "model": np.tile(pairs[:, 0], len(tables) * segments),
        "other": np.tile(pairs[:, 1], len(tables) * segments),
    }
    for name in _PAIR_FIELDS:
        columns[name] = _by_segment(
            [getattr(t, name) for t in tables.values()], len(pairs), segments
        )
    test_names = _list_test_names(record)
    test_indices = []
    for metric in record.metrics:
        if metric.name in tables:
            codes = tables[metric.name].method
            lookup = np.zeros(int(codes.max(initial=0)) + 1, np.uint32)
            for code in _list_codes(codes):
                lookup[code] = test_names.index(format_test_name(metric, code))
            test_indices.append(lookup[codes])
    columns["test"] = _by_segment(test_indices, len(pairs), segments).astype(np.uint32, copy=False)
    columns["df"] = _by_segment([t.df for t in tables.values()], len(pairs), segments)
    sizes = [t.sample_size for t in tables.values()]
    columns["sample_size"] = _by_segment(sizes, len(pairs), segments)
    return columns


def _list_codes(codes: np.ndarray) -> list[int]:
    return [int(code) for code in np.flatnonzero(np.bincount(codes.ravel()))]


def _list_test_names(record: ComparisonRecord) -> list[str | None]:
    names: dict[str | None, None] = {None: None}
    for level in record.levels:
        for metric in record.metrics:
            if metric.name in level.differences:
                codes = _list_codes(level.differences[metric.name].method)
                names |= dict.fromkeys(format_test_name(metric, code) for code in codes)
    return list(names)


def _names(record: ComparisonRecord, columns: Columns) -> dict[str, Sequence[str | None]]:
    """The columns that hold indices into a list of names."""
    names: dict[str, Sequence[str | None]] = {"model": record.models, "other": record.models}
    names["metric"] = list(record.overall.scores)
    if "test" in columns:
        names["test"] = _list_test_names(record)
    return names


def _entries(record: ComparisonRecord, level: ScoreTable, columns: Columns) -> list[dict[str, Any]]:
    names, values = _names(record, columns), {}
    for name, column in columns.items():
        if name in names:
            cells = np.array(names[name], dtype=object)[column]
        elif name in _INTEGER_FIELDS:
            cells = np.nan_to_num(column).astype(np.int64).astype(object)
        else:
            cells = column.astype(object)
        cells[column == 0 if name == "rank" else ~np.isfinite(column)] = None
        values[name] = cells.tolist()
    lines = len(values["model"]) // len(level.counts)
    groups = [dict(group) for group in to_plain(level.groups) for _ in range(lines)]
    fields = ["group", *values]
    return [
        dict(zip(fields, row, strict=True)) for row in zip(groups, *values.values(), strict=True)
    ]


def frame(record: ComparisonRecord, tables: Sequence[Columns]) -> pl.DataFrame:
    """The levels' tables as one frame. With segments, `overall` marks the rows for all of them."""
    import polars as pl

    names = _names(record, tables[0])

    # Series alone, with no query, so that this also works in a forked child.
    def series(name: str, column: np.ndarray) -> pl.Series:
        if name in names:
            return pl.Series(name, names[name], pl.String)[column]
        if name == "rank" and not column.all():
            return pl.Series(name, column).scatter(np.flatnonzero(column == 0), None)
        values = pl.Series(name, column, nan_to_null=column.dtype.kind == "f")
        return values.cast(pl.Int64) if name in _INTEGER_FIELDS else values

    frames = [pl.DataFrame([series(*column) for column in table.items()]) for table in tables]
    if record.segments is None or record.segments.labels is None:
        return frames[0]
    labels, (overall, by_segment) = record.segments.labels, frames
    segment = np.arange(len(labels), dtype=np.uint32).repeat(len(by_segment) // len(labels))
    return pl.concat(
        [
            _beside(labels.clear(len(overall)), overall.with_columns(overall=True)),
            _beside(labels[segment], by_segment.with_columns(overall=False)),
        ]
    )


def _beside(keys: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """A user's columns before ours. One whose name we use gets an underscore."""
    taken, renamed = {*table.columns, *keys.columns}, {}
    for name in set(keys.columns) & set(table.columns):
        renamed[name] = next(n for k in range(1, len(taken)) if (n := name + "_" * k) not in taken)
    return keys.rename(renamed).hstack(table)


def _listed_worst(record: ComparisonRecord) -> Iterator[tuple[str, WorstRow]]:
    for model, rows in zip(record.models, record.worst_rows, strict=True):
        yield from ((model, row) for row in rows[:WORST_ROWS_LISTED])


def _measures(record: ComparisonRecord) -> list[str]:
    weight = ["weight"] if record.roles.weight else []
    if record.classes:
        return ["actual", "chance", *weight]
    shares = ["share_of_absolute_error", "share_of_squared_error"]
    shares += ["share_of_loss"] * (record.worst_metric.loss not in (MAE.loss, RMSE.loss))
    return ["actual", "predicted", "error", *weight, *shares]


def _scan_entries(record: ComparisonRecord, scan: ScanRecord) -> list[dict[str, Any]]:
    return [
        {
            "column": own.column,
            "value": own.value,
            "n": own.rows,
            "metric": scan.metric.name,
            "model": record.models[scan.model],
            "other": None if own.other is None else record.models[own.other],
            "difference": own.difference,
            "p_adjusted": own.p_adjusted,
        }
        for own in scan.shortfalls
    ]


def scan_frame(record: ComparisonRecord) -> pl.DataFrame:
    import polars as pl

    if record.scan is None:
        raise InputError("No columns were scanned. Compare with scan=True, or name some.")
    schema: dict[str, Any] = {"column": pl.String, "value": pl.String, "n": pl.Int64}
    schema |= dict.fromkeys(["metric", "model", "other"], pl.String)
    schema |= dict.fromkeys(["difference", "p_adjusted"], pl.Float64)
    return pl.DataFrame(_scan_entries(record, record.scan), schema)


def _scan(record: ComparisonRecord) -> dict[str, Any]:
    if (scan := record.scan) is None:
        return {}
    looked_at = {"columns": scan.columns, "skipped": scan.skipped, "segments": scan.segments}
    return {"scan": _scan_entries(record, scan), "scanned": looked_at}


def worst_rows_frame(record: ComparisonRecord) -> pl.DataFrame:
    import polars as pl

    listed = list(_listed_worst(record))
    schema: dict[str, Any] = {
        "model": pl.String,
        "row": pl.Int64,
        **dict.fromkeys(_measures(record), pl.Float64),
    }
    cells = [[model, *(getattr(row, name) for name in list(schema)[1:])] for model, row in listed]
    if record.classes:
        schema["actual"] = pl.Series(record.classes.labels, strict=False).dtype
    table = pl.DataFrame(cells, schema=schema, orient="row")
    used = [name for name in record.roles.keys if name not in record.roles.ignored]
    if not used:
        return table
    keys = {name: [row.keys[name] for _, row in listed] for name in used}
    return _beside(pl.DataFrame(keys), table).select("model", "row", pl.exclude("model", "row"))


def _row_entry(record: ComparisonRecord, row: WorstRow) -> dict[str, Any]:
    roles = record.roles
    return {
        "row": row.row,
        "id": record.identify(row),
        "group": {name: row.keys[name] for name in roles.by},
        **{name: getattr(row, name) for name in _measures(record)},
    }


def _verdicts(record: ComparisonRecord, level: ScoreTable) -> Iterator[dict[str, Any]]:
    def names(chosen: np.ndarray) -> list[list[str]]:
        return [
            [m for m, yes in zip(record.models, own, strict=True) if yes]
            for own in chosen.T.tolist()
        ]

    by_metric: dict[str, tuple[list[list[str]], list[list[str]], Any]] = {}
    for name, scores in level.scores.items():
        table = level.differences.get(name)
        standing = scores.ranks > 0 if table is None else table.not_beaten
        kinds = np.zeros(len(level.counts), int)
        if table is not None:
            kinds = np.bitwise_or.reduce(table.dimension_kinds * (table.p_value >= 0), axis=0)
        by_metric[name] = names(scores.leading == 1), names(standing), kinds.tolist()
    for segment, group in enumerate(to_plain(level.groups)):
        for name, (leaders, standing_names, flags) in by_metric.items():
            yield {
                "group": dict(group),
                "metric": name,
                "leaders": leaders[segment],
                "not_beaten": standing_names[segment],
                "test": format_dimension_kinds(flags[segment]) or None,
            }


def _classes(record: ComparisonRecord) -> dict[str, Any]:
    if (classes := record.classes) is None:
        return {}
    positive = None if classes.positive is None else classes.labels[classes.positive]
    return {"labels": list(classes.labels), "positive": positive, "threshold": classes.threshold}


def to_dict(record: ComparisonRecord) -> dict[str, Any]:
    findings = [finding.to_dict() for finding in record.findings]
    for finding in findings:
        if finding["kind"] == "few_rows_decide":
            finding["deciding_rows"] = [
                _row_entry(record, row) | {"other_predicted": row.other_predicted}
                for row in record.deciding_rows
            ]
    head = {
        "schema": 1,
        "summary": summary(record),
        "source": record.source,
        "kind": record.roles.kind,
        **_classes(record),
        **({"quantiles": list(record.quantiles)} if record.quantiles else {}),
        "missing": "pairwise" if record.is_pairwise else "shared",
        "season": record.season,
        "rows": asdict(record.rows),
        "columns": roles_as_data(record.roles, record.tested),
        "unit": record.unit,
        **asdict(record.choices),
        "method": f"{describe_method(record)} {adjustment(record)}".rstrip(),
        "notes": record.notes,
    }
    tail = {
        "rmse_to_mae": {}
        if record.classes
        else dict(zip(record.models, record.rmse_to_mae, strict=True)),
        "worst_rows": [{"model": m, **_row_entry(record, row)} for m, row in _listed_worst(record)],
        "findings": findings,
        **_scan(record),
    }
    tables: dict[str, list[Any]] = {"scores": [], "differences": [], "verdicts": []}
    for level in record.levels:
        tables["scores"] += _entries(record, level, score_columns(record, level))
        tables["differences"] += _entries(record, level, difference_columns(record, level))
        tables["verdicts"] += _verdicts(record, level)
    return {**to_plain(head), **tables, **to_plain(tail)}
