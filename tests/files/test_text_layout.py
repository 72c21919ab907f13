import gc
import gzip
import io
import sys
from pathlib import Path

import polars as pl
import pytest
from files.reading import read

from offby.errors import InputError
from offby.files.opening import open_table
from offby.files.table import FileOptions

CLEAN = "id,y,p\na,1.5,2\nb,3,4.25\nc,-5,6\n"
ANSWER = {"y": [1.5, 3, -5], "p": [2, 4.25, 6], "id": ["a", "b", "c"]}
HEADER, BODY = CLEAN.split("\n", 1)

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "byte order mark": "\ufeff" + CLEAN,
    "mark, sep line and CRLF": "\ufeffsep=,\r\n" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": "id,y,p\r\na,1.5,2\nb,3,4.25\rc,-5,6",
    "title": "Backtest; final\n\n" + CLEAN,
    "padded title": "Backtest,,\n,,\n" + CLEAN,
    "title with a quote": 'The 5" run\n' + CLEAN,
    "export rows": "Exported,2024-01-01\nRows,3\n# by: me, myself, I\n" + CLEAN,
    "group names": ",Values,Values\n" + CLEAN,
    "units": f"{HEADER}\n,EUR/MWh,m2\n{BODY}",
    "units in brackets": f"{HEADER}\nname,[1000 t],(kg)\n{BODY}",
    "dashes for units": f"{HEADER}\n,-,-\n{BODY}",
    "empty rows": "\n\nid,y,p\n\na,1.5,2\n  \n,,\nb,3,4.25\n,\n\nc,-5,6\n,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in header": HEADER + ",\n" + BODY,
    "leading separators": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n"),
    "quotes": '"id","y","p"\n"a","1.5","2"\n"b","3","4.25"\n"","",""\n"c","-5","6"\n',
    "spaces around quotes": '"id", "y", "p"\n"a" , "1.5", "2"\n"b", 3, 4.25\n"c", -5, "6" \n',
    "totals": CLEAN + "Total,-0.5,12.25\n\n",
    "totals and mean": CLEAN + "\nGrand total:,-0.5,12.25\nAverage,-0.17,4.1\n",
    "footer": CLEAN + "\nSource: our backtest\n",
    "code fence": "```csv\n" + CLEAN + "```\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_same_answer_as_a_clean_file(write, form):
    table = open_table(write(FORMS[form]))
    assert table.columns == ["id", "y", "p"]
    assert table.sample().to_dict(as_series=False) == ANSWER
    assert read(table, keys=["id"]) == ANSWER


@pytest.mark.parametrize("text", ["Author:,Bo\ny,p\n1,2\n3,4", "Rows,2\n\ny,p\n1,2\n3,4"])
def test_export_rows_as_wide_as_the_table(write, text):
    assert read(write(text)) == {"y": [1, 3], "p": [2, 4]}


@pytest.mark.parametrize("header", ["y,0.1,0.9", "y,2023,2024", "0,1,2"])
def test_numbers_as_names(write, header):
    assert open_table(write(f"{header}\n1,2,3\n4,5,6\n")).columns == header.split(",")


def test_labels_only(write):
    path = write("Results\nobs,pred\nGood,Good\nGood,Poor\nAverage,Good\n")
    assert read(path, (), ["obs"]) == {"obs": ["Good", "Good", "Average"]}


def test_one_column_keeps_its_commas(write):
    assert read(write("y\n1,5\n2,25\n"), ["y"]) == {"y": [1.5, 2.25]}


def test_unnamed_index(write):
    assert read(write(",y\n0,1\n1,3\n"), ["y"], [""]) == {"y": [1, 3], "": ["0", "1"]}


def test_names_that_look_like_patterns(write):
    assert read(write("*,^a$\n1,2\n", "m[1].csv"), ["*", "^a$"]) == {"*": [1], "^a$": [2]}


def test_ids_are_text_and_labels_are_normalised(write):
    path = write("id,y\n007,1\n07,1\n7,1\nNA,1\n Cafe\u0301 ,1\nCafé,1\n ,1\n")
    assert read(path, (), ["id"])["id"] == ["007", "07", "7", "NA", "Café", "Café", None]


def test_quotes_inside_fields(write):
    path = write('id,y,p\n5" disk,1,2\n"a,\n""b""",3,4\n6" disk,5,6\n')
    assert read(path, ["p"], ["id"]) == {"p": [2, 4, 6], "id": ['5" disk', 'a,\n"b"', '6" disk']}


def test_totals_and_units_are_counted_once(write):
    table = open_table(write("y,p\nkg,kg\n1,2\n3,4\nTotal,6\n"))
    assert read(table) == read(table) == {"y": [1, 3], "p": [2, 4]}
    assert table.skipped == {"a units row": 1, "a totals row": 1}


@pytest.mark.parametrize(
    "text", ["g,y,p\nTotal,1,2\nN,3,4\nTotal,5,6\n", "g,m,y,p\nN,Jan,1,2\nS,Jan,3,4\nTotal,Jan,5,7"]
)
def test_a_segment_called_total_is_kept(write, text):
    assert read(write(text))["y"] == [1, 3, 5]


def test_a_totals_label_after_the_numbers(write):
    assert read(write("y,p,id\n1,2,a\n3,4,b\n4,6,Total\n"))["y"] == [1, 3]


def test_a_first_row_of_missing_values_is_no_units_row(write):
    assert read(write("id,y,p\na,NA,NA\nb,1,2\nc,3,4\n"))["y"] == [None, 1, 3]


def test_header_only(write):
    table = open_table(write("y,p\n"))
    assert table.sample().schema == {"y": pl.Null, "p": pl.Null}
    assert read(table) == {"y": [], "p": []}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y,p,z\n1,2,3\n1,866.30,2,3\n4,5,6\n", "line 3 has 4 fields, but the header has 3"),
        ("y,p\n1,866.30,2\n4,5\n", "line 2 has 3 fields"),
        ("y,p\n1,2\n1,866.30,\n", "line 3 has 3 fields"),
        ("y,p\n1,2,\n1,866.30,5\n3,4,\n", "line 3 has 3 fields"),
        ("y,p\n1,5,2,5\n3,5,4,5\n", "line 2 has 4 fields"),
        ("y,p,z\n1,2,3\n1,2\n1,2,3,4\n", "line 3 has 2 fields"),
        ("y,p,z\n1,2,\n1,\n1,2,3,\n", "line 3 has 2 fields"),
        ("id,y,p\na,1,2\nb,3,4\nc", "line 4 has 1 field.*cut short"),
        ('y,p\n1,2\n3,"4\n5,6\n', "line 3 opens a quote"),
        ("1,2\n3,4\n", "line 1 holds numbers where column names should be"),
        ("", "is empty"),
        ("\ufeff\n \n", "is empty"),
        (",,\n,,\n", "no header"),
        ("a,b\n1,2\n", "no column 'y'"),
    ],
)
def test_refused_whichever_columns_are_used(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text), ["y"])


def test_where_gives_the_line_of_the_file(write):
    path = write('Title\n\nid,y,p\n,kg,kg\n"a\nb",1,2\n\n,,\nc,3,inf\n')
    table = open_table(path, name="a.csv")
    assert read(table)["p"] == [2, float("inf")]
    assert table.where(2, "p") == "a.csv, line 9, column 'p'"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-32"])
def test_other_encodings_are_named_and_never_guessed(write, encoding):
    path = write("id,y,p\nCafé,1,2\n".encode(encoding))
    with pytest.raises(InputError, match="encoding="):
        read(path)
    assert read(path, (), ["id"], encoding=encoding) == {"id": ["Café"]}


def test_gzip(write):
    packed = gzip.compress(CLEAN.encode())
    assert read(write(packed, "a.csv.gz"), keys=["id"]) == ANSWER
    with pytest.raises(InputError, match="damaged or incomplete gzip"):
        read(write(packed[:-9], "a.csv.gz"))


def test_standard_input_can_be_read_twice_and_leaves_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    table = open_table("-")
    assert read(table, keys=["id"]) == read(table, keys=["id"]) == ANSWER
    assert table.where(1, "y") == "standard input, line 2, column 'y'"
    del table
    gc.collect()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("b.csv", "does not exist.*'a.csv'"),
        ("*.csv", "Patterns are not expanded"),
        ("file:///a.csv", "is a URL"),
        (".", "not named as parts"),
        ("", "does not exist"),
    ],
)
def test_wrong_paths(write, monkeypatch, path, message):
    monkeypatch.chdir(Path(write(CLEAN)).parent)
    with pytest.raises(InputError, match=message):
        open_table(path)


@pytest.mark.parametrize(
    ("option", "value"),
    [("decimal", ";"), ("separator", ",,"), ("separator", '"'), ("encoding", "hex")],
)
def test_wrong_options(write, option, value):
    with pytest.raises(InputError, match=f"{option} takes"):
        open_table(write(CLEAN), FileOptions(**{option: value}))


@pytest.mark.parametrize(("word", "separator"), [("tab", "\t"), ("space", " "), ("^", "^")])
def test_separator_option(write, word, separator):
    assert read(write(CLEAN.replace(",", separator)), keys=["id"], separator=word) == ANSWER


def test_repeated_header_is_rejected_only_if_used(write):
    path = write("y,error,p, error\n1,5,2,6\n3,7,4,8\n")
    assert read(path) == {"y": [1, 3], "p": [2, 4]}
    for name in ("error", "error (column 4)"):
        with pytest.raises(InputError, match="more than one column named 'error'"):
            read(path, ["y", name])


@pytest.mark.parametrize("comments", ["# source: station 4\n# mm\n", "#units: mm, daily; raw\n"])
def test_comments_above_space_separated_columns(write, comments):
    path = write(comments + "day y p\n1 2.5 3.5\n2 4.5 5.5\n")
    with pytest.raises(InputError, match="spaces between its columns"):
        read(path)
    assert read(path, separator="space") == {"y": [2.5, 4.5], "p": [3.5, 5.5]}
