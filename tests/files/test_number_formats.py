import csv
import io
from decimal import Decimal

import polars as pl
import pytest
from files.reading import read
from hypothesis import assume, given
from hypothesis import strategies as st

from offby.errors import InputError
from offby.files.opening import open_table


def column(*cells, **options):
    return read({"y": list(cells)}, ["y"], **options)["y"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,5", 1.5),
        ("0,125", 0.125),
        ("1,5E-3", 0.0015),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1,234,567", 1234567),
        ("1.234.567", 1234567),
        ("1 234,5", 1234.5),
        ("1\u202f234\u00a0567", 1234567),
        ("1'234.5", 1234.5),
        ("12,34,567.5", 1234567.5),
        ("$1,234.50", 1234.5),
        ("-$5", -5),
        ("$-5", -5),
        ("- 5", -5),
        ("12,5 €", 12.5),
        ("R$ 12,5", 12.5),
        ("CHF 1’200.50", 1200.5),
        ("12.5 %", 12.5),
        ("(12.5)", -12.5),
        ("($1,200.50)", -1200.5),
        ("$ (3.5)", -3.5),
        ("−12.5", -12.5),
        ("1e−3", 0.001),
        ("12,5-", -12.5),
        (" +7 ", 7),
        (" -Inf", float("-inf")),
    ],
)
def test_ways_to_write_a_number(text, value):
    assert column(text) == [value]
    assert open_table({"y": [text]}).sample()["y"].to_list() == [value]


@pytest.mark.parametrize(
    "text", ["", " ", "NA", "n/a", "NaN", "null", "None", "#N/A", "#DIV/0!", "#NAME?", "#WERT!"]
)
@pytest.mark.parametrize("other", ["1.5", "1,5"])
def test_missing_numbers(write, text, other):
    assert read(write(f"y;p\n1;{other}\n2;{text}\n"))["p"] == [1.5, None]


@pytest.mark.parametrize(
    "text",
    [
        "approx 12",
        "12 kg",
        "1 2",
        "1,2,3",
        "1.2.3",
        "12,34.5",
        "1$234",
        "(-5)",
        "-5-",
        "--5",
        "(5",
        "$",
        "%",
        "1e",
        "TRUE",
        "0x1F",
        "1_000",
        "1/2",
        "2024-01-01",
        "####",
        "<5",
        "5k",
        "$5%",
        "1 234,567.5",
        "1-2",
    ],
)
@pytest.mark.parametrize("row", [0, 2])
def test_anything_else_is_refused_with_its_place(write, text, row):
    cells = ["1.5", "2", "3"]
    cells[row] = text
    table = open_table(write("y;p\n" + "".join(f"1;{cell}\n" for cell in cells)))
    assert table.sample()["p"].dtype.is_numeric()
    with pytest.raises(InputError, match=f"line {row + 2}, column 'p'"):
        read(table)


def test_decimal_commas(write):
    assert read(write("y;p\n1,5;2,5\n3,5;4,5\n")) == {"y": [1.5, 3.5], "p": [2.5, 4.5]}


def test_ambiguous_marks_need_the_option(write):
    path = write("y;p\n1.200;950\n2.000;1.900\n")
    with pytest.raises(InputError, match=r"line 2, column 'y': '1.200' is ambiguous.*decimal="):
        read(path)
    assert read(path, decimal=",") == {"y": [1200, 2000], "p": [950, 1900]}
    assert read(path, decimal=".") == {"y": [1.2, 2], "p": [950, 1.9]}


@pytest.mark.parametrize("text", ['y,p\n"1,200",950\n', "y\tp\n1.200\t1.100\n950\t1.000\n"])
def test_ambiguous_with_other_separators(write, text):
    with pytest.raises(InputError, match="decimal="):
        read(write(text))


def test_three_decimals_are_usual_outside_semicolon_files(write):
    assert read(write("y,p\n1.200,950\n"))["y"] == [1.2]
    table = open_table(write("y\tp\n1.200\t1.125\n"))
    assert read(table)["y"] == [1.2]
    assert "--decimal" in table.notes[0]


def test_another_column_settles_the_mark(write):
    assert read(write("y;p;z\n1.200;950;0,5\n"))["y"] == [1200]


def test_each_column_has_its_own_format(write):
    assert read(write("y;p\n1.5;2,5\n1.200;1.200\n")) == {"y": [1.5, 1.2], "p": [2.5, 1200]}


def test_marks_on_some_values_only():
    assert column("$1,200.50", "1300.5", "12") == [1200.5, 1300.5, 12]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1.5", "2,5"], {}, "row 2.*decimal="),
        (["1.5"], {"decimal": ","}, "row 1.*decimal="),
        (["12%", "0%", "0", "0.15"], {}, "row 4.*percent sign"),
        (["0.15", "12%"], {}, "row 2.*percent sign"),
        (["$5", "6", "€7"], {}, "row 3.*another currency"),
    ],
)
def test_contradictions(cells, options, message):
    with pytest.raises(InputError, match=message):
        column(*cells, **options)


def test_sample_types(write):
    text = "id,n,x,none,land,day\nN1,1,1.5,NA,NA,2024-01-01\nN2,2,oops,,US,2024-01-02\n"
    dtypes = open_table(write(text)).sample().dtypes
    assert dtypes == [pl.String, pl.Int64, pl.Float64, pl.Null, pl.String, pl.String]


@st.composite
def written_tables(draw):
    """Exact values, and a file that holds them in a random form."""
    mark = draw(st.sampled_from(".,"))
    group = draw(st.sampled_from(["", " ", "\u00a0", "'", {".": ",", ",": "."}[mark]]))
    dress = draw(st.sampled_from(["{}", "${}", "{} €", "{}%", " {} "]))
    minus = draw(st.sampled_from(["-{}", "−{}", "({})", "{}-"]))
    places = draw(st.sampled_from([1, 2, 4]))
    value = st.none() | st.integers(-(10**12), 10**12).map(lambda n: Decimal(n).scaleb(-places))
    label = st.text('ab7 ,;|"é\n', max_size=4).map("k{}k".format)
    rows = draw(st.lists(st.tuples(label, value, value), min_size=1, max_size=12))

    def written(value):
        if value is None:
            return draw(st.sampled_from(["", "NA", "#N/A"]))
        digits = f"{abs(value):,.{places}f}".translate({44: group, 46: mark})
        return (minus if value < 0 else "{}").format(dress.format(digits).strip())

    end = [""] * draw(st.integers(0, 1))
    lines = [["Backtest"], []] * draw(st.integers(0, 1)) + [["id", " y", "p ", *end]]
    for key, y, p in rows:
        lines += [[key, written(y), written(p), *end]] + [[]] * draw(st.integers(0, 1))
    file = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    csv.writer(file, delimiter=draw(st.sampled_from(",;\t|")), quoting=quoting).writerows(lines)
    newline = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    return rows, draw(st.sampled_from(["", "\ufeff"])) + file.getvalue().replace("\r\n", newline)


@given(written_tables())
def test_random_tables_in_random_forms(write, case):
    rows, text = case
    assume(rows[-1][1:] != (None, None))  # words alone on the last line may be a footnote
    ids, *numbers = zip(*rows, strict=True)
    y, p = ([None if v is None else float(v) for v in cells] for cells in numbers)
    assert read(write(text), keys=["id"]) == {"y": y, "p": p, "id": list(ids)}


@pytest.mark.parametrize("values", [["2.500", "40", "1.375"], ["2.513", "840", "1.375"]])
def test_thousands_point_in_comma_separated_text_is_ambiguous(write, values):
    path = write("y,p\n" + "".join(f"{value},1\n" for value in values))
    with pytest.raises(InputError, match=r"line 2, column 'y'.* is ambiguous"):
        read(path)
    assert read(path, decimal=",")["y"][2] == 1375
    assert read(path, decimal=".")["y"][2] == 1.375


@pytest.mark.parametrize(
    "text",
    [
        "y,p\n1.375,1\n4,1\n",
        "y,p\n1.375,1\n840,1\n2.5,1\n",
        "y,p\n1.375,0.25\n840,1\n",
        '{"y": 1.375, "p": 1}\n{"y": 840, "p": 1}\n',
    ],
)
def test_decimal_point_beside_whole_numbers(write, text):
    assert read(write(text))["y"][0] == 1.375
