"""A row is skipped only when its label and its arithmetic agree, through every way in."""

import io

import numpy as np
import polars as pl
import pytest
from faults.ways_in import WAYS, rows_and_mae

import offby
from offby import InputError

SHOPS = "shop,actual,A / a,10,11 / b,20,21 / c,30,39"


def table(text):
    return pl.read_csv(io.StringIO(text.replace(" / ", "\n")), infer_schema_length=None)


@pytest.fixture(params=WAYS)
def way(request, tmp_path):
    return lambda rows: WAYS[request.param](
        table(rows) if isinstance(rows, str) else rows, tmp_path
    )


def shops(rows):
    """A is off by 1 on every row, which adds up. B is off by 2, which cancels."""
    y = np.random.default_rng(0).integers(10, 100, rows)
    b = y + np.where(np.arange(rows) % 2, 2, -2)
    return pl.DataFrame({"shop": [f"s{at}" for at in range(rows)], "y": y, "A": y + 1, "B": b})


def with_total(frame, at, label="Total", rows=slice(None)):
    total = frame[rows].sum().with_columns(shop=pl.lit(label))
    return pl.concat([frame[:at], total, frame[at:]])


@pytest.mark.parametrize("label", ["R2", "Average", "Sum", "Count", "Subtotal", "Total", "MAE"])
def test_a_label_alone_removes_no_row(way, label):
    assert rows_and_mae(way(f"region,actual,A,B / R1,30,31,32 / {label},15,25,15")) == (2, 5.5)


def test_a_gate_sees_the_region_r2(way):
    data = way("region,actual,A,B / R1,30,31,32 / R2,15,25,15")
    gate = offby.gate(data, champion="B", challenger="A", margin=0, metrics="mae")
    assert not gate.passed and gate.comparison.value("A", "mae") == 5.5


@pytest.mark.parametrize("label", ["subtotal", "Total"])
def test_no_class_is_a_total(way, label):
    rows = f"actual,predicted,weight / item,item,1 / tax,tax,2 / {label},item,3"
    assert offby.confusion(way(rows)).accuracy == pytest.approx(2 / 3)


@pytest.mark.parametrize(("rows", "at"), [(2000, 2000), (2600, 0), (2600, 2300)])
def test_a_total_anywhere(way, rows, at):
    result = offby.compare(way(with_total(shops(rows), at)), metrics="mae")
    assert (result.value("A", "mae"), result.value("B", "mae")) == (1, 2)
    assert result.to_dict()["rows"]["skipped"] == {"a totals row": 1}


def test_a_subtotal_far_down(way):
    assert rows_and_mae(way(with_total(shops(3000), 2500, "Subtotal", slice(2500)))) == (3000, 1)


def test_a_total_in_a_column_that_starts_with_numbers(way):
    frame = shops(2100).with_columns(pl.col("shop").str.strip_prefix("s"))
    data = way(with_total(frame, 2100).select("y", "A", "B", "shop"))
    assert rows_and_mae(data, models=["A", "B"]) == (2100, 1)


@pytest.mark.parametrize(
    "end",
    [
        "Total,60,71 / Average,20,23.67 / Count,3,3 / Median,20,21 / Max,30,39",
        "MAE,,3.67 / RMSE,,5.26 / MAPE,,15 / R2,,0.585",
        "**Total**,60,71",
        "(All),60,71",
        "__total,60,71",
        ",60,71",
    ],
)
def test_rows_that_are_what_they_claim(way, end):
    assert rows_and_mae(way(f"{SHOPS} / {end}")) == (3, 11 / 3)


def test_a_total_covers_the_rows_that_only_sound_like_totals(way):
    rows = "id,actual,A / R2,10,11 / Total,67,80 / Sum,20,21 / Average,7,9 / x,30,39"
    assert rows_and_mae(way(rows)) == (4, 13 / 4)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("id,y,A,B / a,16,15,15 / Count,2,2,-3 / b,43,40,47", (3, 4 / 3)),
        ("id,y,A,B / a,2,0,3 / Total,4,5,7 / b,4,5,1", (3, 4 / 3)),
        ("id,y,A,B / Total,89,92,89 / a,21,23,17 / b,7,9,6 / Grand Total,117,124,112", (3, 7 / 3)),
    ],
)
def test_a_chance_likeness_removes_no_row(rows, expected):
    assert rows_and_mae(table(rows), models=["A", "B"]) == expected


def test_a_total_beside_a_ratio(way):
    rows = "shop,actual,A,ratio / a,10,11,1.1 / b,20,21,1.05 / c,30,39,1.3 / Total,60,71,1.18"
    assert rows_and_mae(way(rows), models="A") == (3, 11 / 3)


def test_subtotals_on_two_levels(way):
    rows = (
        "area,town,actual,A / N,a,10,11 / N,a,20,21 / N,a Total,30,32 / N,b,5,6 / N,b Total,5,6"
        " / N Total,,35,38 / S,c,40,41 / S,c,7,8 / S,c Total,47,49 / S Total,,47,49"
        " / Grand Total,,82,87"
    )
    assert rows_and_mae(way(rows)) == (5, 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "Row Labels,Actual,Forecast / East,300,330 / Jan,100,110 / Feb,200,220 / West,700,680"
            " / Jan,300,270 / Feb,400,410 / Grand Total,1000,1010",
            "some of them are subtotals",
        ),
        (  # GROUP BY ROLLUP
            "area,town,y,A / N,a,10,11 / N,b,20,25 / N,,30,36 / S,c,40,41 / S,,40,41 / ,,70,77",
            "some of them are subtotals",
        ),
        (f"{SHOPS} / Total,600,710", "do not bear out"),  # rows were deleted above it
        (f"{SHOPS} / Total,60,58", "do not bear out"),
        ("shop,actual,A / a,10,11 / ,60,71 / b,20,21 / c,30,39", "has no label"),
    ],
)
def test_doubtful_rows_are_refused(way, rows, message):
    with pytest.raises(InputError, match=message):
        offby.compare(way(rows))


def test_arithmetic_alone_removes_no_row(way):
    assert rows_and_mae(way("actual,A / 10,11 / 20,22 / 30,33")) == (3, 2)


@pytest.mark.parametrize("label", ["Total", "__total"])
def test_the_top_of_a_hierarchy(way, label):
    rows = f"region,ds,y,A / N,1,1,2 / N,2,2,2 / S,1,3,5 / S,2,6,7 / {label},1,4,7 / {label},2,8,9"
    with pytest.raises(InputError, match="by= or cluster="):
        offby.compare(way(rows))
    assert rows_and_mae(way(rows), by="region") == (6, 8 / 6)


def test_a_total_in_the_unnamed_index_of_a_dask_frame():
    frame = table(f"{SHOPS} / Total,60,71").to_pandas().set_index("shop").rename_axis(None)
    assert rows_and_mae(pytest.importorskip("dask.dataframe").from_pandas(frame, 2)) == (3, 11 / 3)


@pytest.mark.parametrize("label", ["Total", "Average"])
def test_a_total_in_an_unnamed_index(label):
    frame = table(SHOPS).drop("shop").to_pandas()
    frame.loc[label] = frame.sum() if label == "Total" else frame.mean()
    assert rows_and_mae(frame.iloc[[0, 3, 1, 2]]) == (3, 11 / 3)


def test_no_class_is_a_total_whatever_its_column_is_called(way):
    rows = "kind,guess,n / item,item,1 / tax,tax,2 / Total,item,3"
    result = offby.confusion(way(rows), "guess", actual="kind")
    assert result.accuracy == pytest.approx(2 / 3)


def test_a_lazy_query_whose_rows_come_in_any_order():
    frame = with_total(shops(30), 30)
    query = frame.lazy().group_by("shop").agg(pl.all().sum())
    assert [rows_and_mae(query) for _ in range(40)] == [(30, 1)] * 40


def test_segments_named_on_their_first_row_only(way):
    rows = (
        "Division,Half,Item,actual,A / East,H1,a,1,2 / ,,b,2,2 / ,H2,a,4,4 / ,,b,3,1"
        " / West,H1,a,5,2 / ,,b,7,7"
    )
    for column in ("Division", "Half"):
        with pytest.raises(InputError, match=f"column '{column}'.*Fill the labels down"):
            offby.compare(way(rows), by=column)
    assert rows_and_mae(way(rows), by="Item") == (6, 1)


def test_segments_that_are_merely_missing(way):
    rows = "area,actual,A / N,1,2 / ,2,3 / S,4,5 / ,3,4 / N,5,6 / S,7,8"
    assert rows_and_mae(way(rows), by="area") == (6, 1)


@pytest.mark.parametrize(
    "rows",
    [
        "unique_id,ds,y,A / a,1,1,2 / a,2,2,3 / b,1,5,6 / a,1,1,2",
        "unique_id,ds,cutoff,y,A / a,2,1,1,2 / a,2,0,1,3 / b,2,1,5,6 / a,2,1,1,4",
        "index,series,date,y,A / 0,a,2024-01-01,7,2 / 1,b,2024-01-01,5,6 / 2,a,2024-01-01,7,2",
    ],
)
def test_a_repeated_series_and_time(way, rows):
    with pytest.raises(InputError, match=r"repeated observation.*Remove the repeats"):
        offby.compare(way(rows))


@pytest.mark.parametrize("key", ["cutoff", "fold", "seed", "horizon", "run_id", "scenario"])
def test_a_series_and_time_that_another_key_tells_apart(way, key):
    first, second = ("low", "high") if key == "scenario" else (1, 2)
    rows = " / ".join(
        f"{s},3,{k},{y},{y + 1}" for s, y in [("a", 5), ("b", 9)] for k in (first, second)
    )
    assert rows_and_mae(way(f"unique_id,ds,{key},y,A / {rows}")) == (4, 1)


def test_a_shop_may_have_several_rows_a_day(way):
    assert rows_and_mae(way("store,date,y,A / a,2024-01-01,7,8 / a,2024-01-01,5,6")) == (2, 1)


@pytest.fixture(scope="module")
def long():
    return shops(600_000)


@pytest.mark.parametrize("name", ["Polars", "CSV", "Parquet", "Dask"])
def test_a_total_in_a_later_piece(long, tmp_path, name):
    assert rows_and_mae(WAYS[name](with_total(long, 590_000), tmp_path)) == (600_000, 1)


def test_a_long_stream(long):
    def stream(frame):
        return frame.to_arrow().to_reader(50_000)

    assert rows_and_mae(stream(with_total(long, 600_000))) == (600_000, 1)
    named = long.with_columns(long["shop"].clone().scatter([5, 300_000], ["Total", "R2"]))
    assert rows_and_mae(stream(named)) == (600_000, 1)
    with pytest.raises(InputError, match=r"row 6 is a totals row.*Filter it out"):
        offby.compare(stream(with_total(long, 5)))


@pytest.mark.parametrize(
    "keys", [([1, 2], [1.0, 2.0]), ([1.0, 2.0], ["1", "2"]), (["1", "2"], [1.0, 2.0])]
)
def test_partitions_whose_key_types_differ(keys):
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    parts = [pd.DataFrame({"shop": k * 1000, "y": [1.0, 2] * 1000, "A": 3.0}) for k in keys]
    frame = dd.from_map(lambda at: parts[at], [0, 1], meta=parts[0], enforce_metadata=False)
    result = offby.compare(frame, by="shop", metrics="mae")
    assert result.scores.drop_nulls("shop")["value"].sort().to_list() == [1, 2]


@pytest.mark.parametrize("label", ["GrandTotal", "East_total", "Total_2024", "TOTAL_ALL"])
def test_totals_with_other_separators(label):
    table = {"k": [*"abc", label], "actual": [100, 200, 150, 450], "A": [110, 190, 170, 470]}
    assert offby.compare(table).value("A", "mae") == pytest.approx(40 / 3)
    table["actual"][3] = 440
    table["A"][3] = 400
    if label != "GrandTotal":  # as likely a name
        assert offby.compare(table).value("A", "mae") == 20
