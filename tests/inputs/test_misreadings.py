"""Tables that invite a wrong reading."""

import numpy as np
import polars as pl
import pytest

import offby
from offby.errors import InputError


@pytest.mark.parametrize("form", ["frame", "lazy", "csv", "stream"])
def test_row_order_does_not_choose_the_models(read, tmp_path, form):
    random = np.random.default_rng(0)
    y = np.repeat([9.0, 900], 10_000) + random.normal(size=20_000)
    data = pl.DataFrame({"y": y, "A": y + 1, "B": y.mean(), "size": random.random(20_000) * 1e6})
    if form == "csv":
        data.write_csv(data := tmp_path / "a.csv")
    elif form != "frame":
        data = data.lazy() if form == "lazy" else data.to_arrow().to_reader()
    got = read(data)
    assert got.roles.models == ("A", "B") and len(got.actual) == 20_000


def test_claims_sorted_with_zeros_first(read):
    random = np.random.default_rng(0)
    y = np.append(np.zeros(1_990), np.sort(random.lognormal(5, 2, 3_000)))
    assert read(pl.DataFrame({"y": y, "A": y.mean() + random.random(len(y))})).roles.models == (
        "A",
    )


def test_a_long_stream_is_not_judged_by_its_start(read):
    y = np.repeat([9.0, 900], 150_000)
    stream = pl.DataFrame({"y": y, "A": y, "flat": y.mean()}).to_arrow().to_reader(100_000)
    with pytest.raises(InputError, match=r"(?s)'flat'.*models="):
        read(stream)


def test_a_side_calculation_is_no_model(read, csv):
    got = read(csv("shop,actual,A,,", "a,10,11,MAE,5", "b,20,21,RMSE,7", "c,30,39,,"))
    assert got.roles.models == ("A",) and got.roles.ignored["column 5"] == "no header"


@pytest.mark.parametrize("stores", [list("aaabbb"), [1, 1, 1, 2, 2, 2]])
@pytest.mark.parametrize("keywords", [{}, {"by": "store"}])
def test_histories_of_several_stores_are_not_pooled(read, stores, keywords):
    train = pl.DataFrame({"store": stores, "y": [1, 2, 3, 100, 110, 120]})
    frame = pl.DataFrame({"store": stores[2:4], "y": [4, 130], "A": [5, 120]})
    with pytest.raises(InputError, match=r"'store'.*cluster="):
        read(frame, "A", train=train, **keywords)
    assert read(frame, train=train, cluster="store").naive_mae.tolist() == [1, 10]


@pytest.mark.parametrize("time", ["ds", "t"])
def test_history_must_end_before_the_forecasts_of_its_series(read, time):
    train = pl.DataFrame({"series": list("aabbb"), time: [1, 2, 1, 2, 3], "y": [1, 3, 1, 2, 3]})
    frame = pl.DataFrame({"series": ["a", " b"], time: [3, 4], "y": 1, "A": 2})
    assert read(frame, train=train).naive_mae.tolist() == [2, 1]
    with pytest.raises(InputError, match=r"does not end before 3.*row 2.*cutoff"):
        read(frame.with_columns(pl.lit(3).alias(time)), train=train)


def test_times_of_two_kinds_are_not_compared(read):
    train = pl.DataFrame({"date": ["2024-01-01", "2024-01-02"], "y": [1, 3]})
    assert read(pl.DataFrame({"time": [1], "y": 1, "A": 2}), train=train).naive_mae.tolist() == [2]


@pytest.mark.parametrize("row", ["NA,error,NA", "failed,failed,failed"])
def test_a_failed_first_row_is_no_units_row(read, csv, row):
    with pytest.raises(InputError, match=r"line 2.*is not a number"):
        read(csv("y,A,B", row, "1,2,2", "3,4,3", "5,5,6"))


def test_two_currencies(read, csv):
    truth, model = csv("id,y", "1,$10", name="t.csv"), csv("id,pred", "1,9 EUR", name="A.csv")
    for data, keywords in [
        (csv("y,A", "$10,9 EUR"), {}),
        (csv("id,m,y,p", "1,A,$10,9 EUR", name="long.csv"), {"long": ("m", "p")}),
        (truth, {"models": {"A": model}}),
    ]:
        with pytest.raises(InputError, match=r"are in \$, but .* are in EUR"):
            read(data, **keywords)
    assert read(csv("y,A", "€10,9 EUR")).predicted["A"].tolist() == [9]


@pytest.mark.parametrize("columns", [("pred", "pred"), ("A", "B")])
def test_a_forgotten_table_of_actual_values(read, csv, columns):
    a, b = (csv(f"id,{c}", "1,2", name=f"{m}.csv") for m, c in zip("AB", columns, strict=True))
    with pytest.raises(InputError, match="first table must hold the actual values"):
        read(a, {"B": b}, id="id")


def test_messages_start_with_a_capital(read):
    with pytest.raises(InputError, match=r"^The DataFrame"):
        read(pl.DataFrame({"y": [1, 2, 3], "A": ["1", "2", "about 3"]}))


def test_two_spellings_of_an_actual_class_agree(csv):
    truth = csv("id,actual", "a,1", "b,0", name="t.csv")
    model = csv("id,actual,pred", "a,1.0,1", "b,0.0,1", name="A.csv")
    assert offby.confusion(truth, {"A": model}, id="id").accuracy == 0.5


def test_steps_ahead_are_not_compared_with_the_times_of_the_history():
    history = pl.DataFrame({"t": [1, 2, 3], "y": [1, 3, 5]})
    test = pl.DataFrame({"step": [1, 2], "y": [7, 9], "A": [6, 6]})
    assert offby.compare(test, metrics="mase", train=history, time="step").value("A", "mase") == 1
