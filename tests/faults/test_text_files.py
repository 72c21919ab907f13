"""Text files as they are found, and files that change while they are read."""

import gzip
import itertools
import json

import numpy as np
import polars as pl
import pytest

import offby


@pytest.fixture
def write(tmp_path):
    def write(text, name="a.txt"):
        path = tmp_path / name
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return path

    return write


def mae(path, model="A", **options):
    return offby.compare(path, **options).value(model, "mae")


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
@pytest.mark.parametrize(
    "extra", [{}, {"meta": {"B": 1, "list": [{"B": "}"}]}}, {"note": 'said "B": 1', "é": None}]
)
def test_a_json_key_first_seen_late_is_a_model(write, name, extra):
    early = json.dumps({"actual": 10, "A": 11} | extra) + "\n"
    late = "".join(json.dumps({"actual": y, "A": y, "B": y + 3}) + "\n" for y in (9, 10, 12))
    result = offby.compare(write(early * 60_000 + late, name))
    assert (result.value("A", "mae"), result.value("B", "mae")) == (0, 3)


@pytest.mark.parametrize(
    "text",
    [
        "| id | actual | A |\n|---|---|---|\n| a | 10 | 11 |\n| b | 20 | 23 |\n",
        "# Backtest\n\n| actual | A |\n|:-:|-:|\n| 10 | 11 |\n| 20 | 23 |\n\nMade on Monday.\n",
        "actual | A\n--- | ---\n10 | 11\n20 | 23\n",
        "|    |   actual |   A |\n|---:|---------:|----:|\n|  0 | 10 | 11 |\n|  1 | 20 | 23 |",
        " actual | A\n--------+----\n     10 | 11\n     20 | 23\n(2 rows)\n",
        "```\n| actual | A |\n| --- | --- |\n| 1,010.5 | 1,011.5 |\n| 20 | 23 |\n```\n",
    ],
)
def test_a_markdown_table(write, text):
    result = offby.compare(write(text))
    assert (result.value("A", "mae"), result.to_dict()["rows"]["read"]) == (2, 2)


def test_a_markdown_table_of_labels(write):
    result = offby.confusion(write("| actual | A |\n|---|---|\n| cat | cat |\n| dog | cat |\n"))
    assert (result.labels, result.accuracy) == (["cat", "dog"], 0.5)


@pytest.mark.parametrize(
    "text",
    [
        'actual,A\n"$1,200","$1,100"\n$900,$950\n',
        "actual\tA\n$1,200\t$1,100\n$900\t$950\n",
        "actual\tA\n£1,200\t£1,100\n£2,000\t£2,050\n",
        "actual;A\n1.200 €;1.100 €\n900 €;950 €\n",
        'actual,A\n"-$1,200","($1,100)"\n$900,$950\n',
    ],
)
def test_thousands_in_amounts_of_money(write, text):
    result = offby.compare(write(text))
    assert result.value("A", "mae") == 75
    assert "1200. If that is wrong, pass --decimal" in result.to_dict()["notes"][0]


def test_prices_with_three_decimals(write):
    assert mae(write("actual,A\n$3.500,$3.250\n$3,$3\n")) == 0.125
    with pytest.raises(offby.InputError, match="decimal="):
        mae(write("actual;A\n1,759 €;1,659 €\n2 €;2 €\n"))


@pytest.mark.parametrize(
    "text",
    [
        "actual A\n10 11\n20 23\n",
        "  id  actual    A\n   a      10   11\r\n   b     200  203 \n",
        "actual A\n10,5 11,5\n20,5 23,5\n",
        '"id" "actual" "A"\n"a" 10 11\n"b" 20 23\n',
        'id actual A\n"New York" 10 11\nRome 20 23\nOslo 30 32\n',
    ],
)
def test_spaces_between_columns(write, text):
    with pytest.raises(offby.InputError, match="separator='space'"):
        mae(write(text))
    assert mae(write(text), separator="space") == 2


def test_two_spaces_around_an_empty_field(write):
    assert mae(write("actual B A\n10  11\n20 1 23\n"), separator="space", models="A") == 2


def test_a_row_of_dashes_further_down_is_no_header(write):
    with pytest.raises(offby.InputError, match=r"line 4.*'--' is not a number"):
        mae(write("actual|A\n10|11\n20|23\n--|--\n30|35\n40|41\n"))


def test_one_column_with_a_space_in_its_name(write):
    history = write("Units sold\n1 200\n900\n1 200\n")
    assert offby.compare([5], [305], train=history, metrics="mase").scores["value"][0] == 1


def empty(path):
    path.write_bytes(b"")


def append(path):
    with path.open("ab") as file:
        file.write(b"1,1,1\n")


def replace(path):
    path.with_name("new").write_bytes(path.read_bytes())
    path.with_name("new").replace(path)


WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "jsonl": pl.DataFrame.write_ndjson,
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("change", [empty, append, replace])
def test_a_file_that_changes_while_it_is_read(tmp_path, kind, change):
    y = np.random.default_rng(0).integers(10, 99, 300_000)
    # Long enough not to be read ahead to its end.
    frame = pl.DataFrame({"actual": y, "A": y + 2, "B": y + 1}).with_columns(note=pl.lit("x" * 200))
    WRITERS[kind](frame, path := tmp_path / "a")
    calls = itertools.count()

    def loss(actual, predicted):
        if len(actual) > 100 and not next(calls):
            change(path)
        return abs(actual - predicted)

    with pytest.raises(offby.InputError, match=r"changed.*while it was being read"):
        offby.gate(path, champion="A", challenger="B", margin="1%", metrics=[loss])
    path.unlink()
