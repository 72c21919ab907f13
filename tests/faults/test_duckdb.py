"""DuckDB serves one unfinished result to a connection at a time."""

import pytest

import offby

ROWS = 1_200_000  # more than DuckDB hands over at once
DATA = f"select i % 5 + 0.5::double y, y + 2 A from range({ROWS}) r(i)"


@pytest.fixture
def con():
    with pytest.importorskip("duckdb").connect() as connection:
        yield connection


@pytest.mark.parametrize("run", ["sql", "execute"])
def test_data_and_history_from_one_connection(con, run):
    train = con.sql("select 4 * i y from range(10) r(i)")
    result = offby.compare(getattr(con, run)(DATA), train=train, metrics="mase")
    assert (result.to_dict()["rows"]["used"], result.value("A", "mase")) == (ROWS, 0.5)


def test_one_relation_for_each_model(con):
    truth, a = (
        con.sql(f"select i id, i + {d} from range(9) r(i)") for d in ("0 y", "3 prediction")
    )
    assert offby.compare(truth, {"A": a}, metrics="mae").value("A", "mae") == 3


@pytest.mark.parametrize("keywords", [{"actual": "z"}, {"baseline": "z"}])
def test_a_refusal_leaves_the_connection_usable(con, keywords):
    with pytest.raises(offby.InputError, match="'z'") as refusal:
        offby.compare(con.sql(DATA), **keywords)
    assert refusal.value and con.sql("select 1").fetchall() == [(1,)]


@pytest.mark.parametrize("run", ["sql", "execute", "reader"])
def test_an_unused_interval(con, run):
    query = "select i y, i + 1.5::double A, interval 1 month as ahead from range(5) r(i)"
    data = con.sql(query).to_arrow_reader() if run == "reader" else getattr(con, run)(query)
    assert offby.compare(data, metrics="mae").value("A", "mae") == 1.5


def test_classes_from_a_result(con):
    assert offby.confusion(con.execute("select i % 2 y, 1 pred from range(4) r(i)")).accuracy == 0.5


def test_two_results_of_one_connection(con):
    result = con.execute("select i y, i + 1 pred from range(5) r(i)")
    with pytest.raises(offby.InputError, match=r"pass con\.sql"):
        offby.compare(result, train=result, metrics="mase")
