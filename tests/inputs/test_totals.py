import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from offby.errors import InputError
from offby.files.text import lines

HEADER, ROWS = "shop,actual,A", ["a,10,11", "b,20,21", "c,30,39"]


@pytest.mark.parametrize(
    "end",
    [
        ["Total,60,71", "Source: x,,"],
        ["Total,60,71", "Count,3,3"],
        ["Count,3,3", "Total,60,71", "Max,30,39"],
        ["Total,60,71", "R2,,0.585"],
        ["Total,60,71", "", "figures are provisional"],
        *([f"{label},60,71"] for label in ("All", "Total sales", "TOTAL 2024", "")),
        ["Total (all shops),60,71"],
        ["Avg,20,23.67"],
        ["Average,20,24"],
    ],
)
def test_rows_below_the_table(read, csv, end):
    got = read(csv(HEADER, *ROWS, *end))
    assert got.actual.tolist() == [10, 20, 30] and got.skipped["a totals row"]


@pytest.mark.parametrize("beside", ["Total", "EUR"])
def test_a_total_with_another_label(read, csv, beside):
    got = read(csv("shop,unit,actual,A", "a,EUR,10,11", "b,EUR,50,52", f"Total,{beside},60,63"))
    assert got.actual.tolist() == [10, 50]


def test_a_total_on_top_keeps_the_row_numbers(read, csv):
    got = read(csv(HEADER, "Total,60,71", *ROWS))
    assert (got.actual.tolist(), got.rows.tolist()) == ([10, 20, 30], [2, 3, 4])
    with pytest.raises(InputError, match="line 6"):
        read(csv(HEADER, "Total,60,71", *ROWS, "d,0,approx 0"))


@pytest.mark.parametrize("labels", [("Subtotal",) * 2, ("North Total", "South Total")])
def test_subtotals(read, csv, labels):
    rows = [*ROWS[:2], f"{labels[0]},30,32", ROWS[2], f"{labels[1]},30,39", "Grand Total,60,71"]
    got = read(csv(HEADER, *rows))
    assert got.actual.tolist() == [10, 20, 30] and got.skipped == {"a totals row": 3}


@pytest.mark.parametrize("label", ["Subtotal", "sub_total"])
def test_many_subtotals_are_all_counted(read, csv, label):
    rows = []
    for n in range(1200):
        rows += [f"a{n},{100 + n},101", f"b{n},200,{203 + n}", f"{label},{300 + n},{304 + n}"]
    got = read(csv(HEADER, *rows))
    assert len(got.actual) == 2400 and got.skipped == {"a totals row": 1200}


@pytest.mark.parametrize("order", [range(6), (0, 3, 1, 4, 2, 5)])
def test_one_total_for_each_model(read, csv, order):
    rows = ["a,A,10,11", "b,A,20,22", "Total,A,30,33", "a,B,10,9", "b,B,20,17", "Total,B,30,26"]
    path = csv("shop,model,actual,p", *(rows[at] for at in order))
    got = read(path, long=("model", "p"), id="shop")
    assert got.actual.tolist() == [10, 20] and got.predicted["B"].tolist() == [9, 17]


def test_pandas_margins(read):
    frame = pd.DataFrame({"shop": list("abc"), "actual": [10, 20, 30], "A": [11, 21, 39]})
    for how in ("sum", "mean"):
        assert len(read(frame.pivot_table(index="shop", aggfunc=how, margins=True)).actual) == 3


def sheet(path, rows, merged=None):
    with xlsxwriter.Workbook(path) as book:
        page = book.add_worksheet()
        if merged:
            page.merge_range(merged, "")
        for at, row in enumerate(rows):
            page.write_row(at, 0, row)
    return path


def test_a_sheet_with_totals_and_a_source(read, tmp_path):
    rows = [HEADER.split(","), ["a", 10, 11], ["b", 20, 21], ["Subtotal", 30, 32], ["c", 30, 39]]
    rows += [["Total", 60, 71], [], ["Source: finance"]]
    assert read(sheet(tmp_path / "a.xlsx", rows)).predicted["A"].tolist() == [11, 21, 39]


def test_merged_segment_cells(read, tmp_path):
    rows = [HEADER.split(","), ["a", 10, 11], [None, 20, 21], ["b", 35, 39]]
    with pytest.raises(InputError, match=r"merged cells in rows 2 to 3.*'shop'"):
        read(sheet(tmp_path / "a.xlsx", rows, "A2:A3"), by="shop")
    assert len(read(sheet(tmp_path / "b.xlsx", rows), by="shop").actual) == 3


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, "a,1,1", "b,2,2", "c,3,3"],
        [HEADER, "a,1,1", "b,2,2", ",3,3"],
        [HEADER, "a,0,0", "b,0,0", "All,0,0"],
        [HEADER, *ROWS, "All,17,12"],
        [HEADER, *ROWS, "Total,20,12"],
        [HEADER, *ROWS, "Max,30,39"],
        [HEADER, "Total,17,12", *ROWS],
        [HEADER, *ROWS, "Total Wine,17,12"],
        ["actual,A", "1,2", "2,2", "3,1", "6,5"],
    ],
)
def test_observations_are_kept(read, csv, rows):
    assert len(read(csv(*rows)).actual) == len(rows) - 1


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, *ROWS, "Total,999,0"],
        [HEADER, *ROWS, "All,60,58"],
        [HEADER, "a,1,2", "b,2,3", ",3,5"],
        ["actual,A", "10,11", "20,21", "30,39", "60,71"],
    ],
)
def test_doubtful_rows_are_refused(read, csv, rows):
    with pytest.raises(InputError, match=f"line {len(rows)} .*If it is a totals row, remove it"):
        read(csv(*rows))


def test_the_top_of_a_hierarchy(read, csv):
    rows = ["N,1,1,2", "S,1,3,5", "Total,1,4,7", "N,2,2,2", "S,2,6,7", "Total,2,8,9"]
    assert len(read(csv("unique_id,ds,y,A", *rows)).actual) == 6
    assert len(read(csv("region,ds,y,A", *rows), by="region").actual) == 6
    with pytest.raises(InputError, match="by= or cluster="):
        read(csv("region,ds,y,A", *rows))


@pytest.mark.parametrize("form", ["csv", "gzip", "frame"])
@pytest.mark.parametrize("on_top", [False, True])
def test_a_long_table(read, tmp_path, monkeypatch, form, on_top):
    monkeypatch.setattr(lines, "HEAD_BYTES", 5_000)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 20_000)
    y = np.arange(9_000)
    parts = [
        pl.DataFrame({"shop": [f"s{v}" for v in y], "y": y, "A": y + 1}),
        pl.DataFrame({"shop": "All", "y": y.sum(), "A": y.sum() + len(y)}),
    ]
    data = pl.concat(parts[::-1] if on_top else parts)
    if form != "frame":
        text, data = data.write_csv().encode(), tmp_path / "a.csv"
        data.write_bytes(gzip.compress(text) if form == "gzip" else text)
    np.testing.assert_array_equal(read(data).actual, y)
