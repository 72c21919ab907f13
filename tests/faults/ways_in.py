"""One table in every form in which offby takes it."""

import pytest

import offby


def as_csv(frame, folder):
    frame.write_csv(path := folder / "table.csv")
    return path


def as_workbook(frame, folder):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    with xlsxwriter.Workbook(path := folder / "table.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([frame.columns, *frame.rows()]):
            sheet.write_row(at, 0, row)
    return path


def as_parquet(frame, folder):
    frame.write_parquet(path := folder / "table.parquet")
    return path


def as_json_lines(frame, folder):
    frame.write_ndjson(path := folder / "table.jsonl")
    return path


def as_pandas(frame, folder):
    """With the index that a shuffle leaves behind."""
    return frame.to_pandas().set_axis([(7 * at + 3) % 1009 for at in range(frame.height)])


def as_duckdb(frame, folder):
    return pytest.importorskip("duckdb").connect().from_arrow(frame.to_arrow())


def as_dask(frame, folder):
    return pytest.importorskip("dask.dataframe").from_pandas(frame.to_pandas(), npartitions=3)


WAYS = {
    "Polars": lambda frame, folder: frame,
    "CSV": as_csv,
    "workbook": as_workbook,
    "pandas": as_pandas,
    "lazy": lambda frame, folder: frame.lazy(),
    "Parquet": as_parquet,
    "JSON Lines": as_json_lines,
    "stream": lambda frame, folder: frame.to_arrow().to_reader(700),
    "DuckDB": as_duckdb,
    "Dask": as_dask,
}


def rows_and_mae(data, model="A", **keywords):
    result = offby.compare(data, metrics="mae", **keywords)
    return result.to_dict()["rows"]["used"], pytest.approx(result.value(model, "mae"))
