"""What happens far below the rows that were sampled."""

import csv
import gzip
import os
import subprocess
import sys
import threading

import pytest
from files.reading import read

import offby
from offby.errors import InputError
from offby.files.opening import open_table
from offby.files.text import lines

pytestmark = pytest.mark.usefixtures("small_blocks")


def test_decimals_after_many_whole_numbers(write):
    found = read(write("y,p\n" + "0,0\n" * 30_000 + "0,0.4\n" * 10_000))
    assert found["p"] == [0] * 30_000 + [0.4] * 10_000


@pytest.mark.parametrize(
    ("usual", "late", "message"),
    [
        ("1.5", b"a;1;approx 12", ", column 'p': 'approx 12' is not a number"),
        ("1.5", b"a;1;2,5", ", column 'p'.*decimal="),
        ("1,5", b"a;1;2.5", ", column 'p'.*decimal="),
        ("15", b"a;1;1.200", ", column 'p'.*ambiguous.*decimal="),
        ("1.5", b"a;1;12%", ", column 'p'.*percent sign"),
        ("5%", b"a;1;12", ", column 'p'.*percent sign"),
        ("1.5", b"a;1;2;3\na;1", " has 4 fields"),
        ("1.5", b"a;1", " has 2 fields"),
        ("1.5", b'"a;1;2', " opens a quote"),
        ("1.5", b"\xe9;1;2", ", byte 0xe9.*encoding="),
    ],
)
def test_late_trouble_is_refused_with_its_line(write, usual, late, message):
    rows = f"a;1;{usual}\n".encode() * 10_000
    with pytest.raises(InputError, match="line 10003" + message):
        read(write(b"id;y;p\n\n" + rows + late + b"\n" + rows))


@pytest.mark.parametrize(
    "form",
    ["-1.234,5", "-1,234.5", "-1 234,5 €", "-$1,234.50", "$-1234.5", "-1234,5%", "kr. -1234.5"],
)
def test_long_columns_written_alike(form):
    cells = [None, *[form] * 2_000, "NA", "#N/A", ""]
    assert read({"y": cells}, ["y"])["y"] == [None, *[-1234.5] * 2_000, None, None, None]
    for odd in ("1\n2", "1.2.3", "1,2,3", "--1", "$", "N", "1 2", "1$2"):
        with pytest.raises(InputError, match="row 2005"):
            read({"y": [*cells, odd]}, ["y"])


def test_a_late_value_settles_early_ones(write):
    found = read(write("y;p\n" + "1;1.200\n" * 20_000 + "1;2,5\n"))
    assert found["p"] == [1200] * 20_000 + [2.5]


def test_late_marks_and_missing_values(write):
    found = read(write("y,p\n" + "1,1.5\n" * 20_000 + '1,"$1,200.50"\n1,NA\n1,\nTotal,31200.5\n'))
    assert found["p"] == [1.5] * 20_000 + [1200.5, None, None]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_records_that_cross_blocks(write, newline, pack):
    text = "id,y,p\n" + "".join(f'"é\n{i},\n""",{i},1\n\n' for i in range(5_000))
    table = open_table(write(pack(text.replace("\n", newline).encode())), name="a")
    assert table.where(4_000, "y") == "a, line 15998, column 'y'"
    ids = [f'é\n{i},\n"' for i in range(5_000)]
    assert read(table, ["y"], ["id"]) == {"y": list(range(5_000)), "id": ids}
    assert table.where(5_000, "y") == "a, line 19998, column 'y'"


def test_a_slow_reader_holds_the_file_back_and_can_leave(write, monkeypatch):
    table = open_table(write("y,p\n" + "1.5,2\n" * 200_000))
    blocks, taken = lines.TextFile.blocks, []
    monkeypatch.setattr(
        lines.TextFile, "blocks", lambda *args: (taken.append(1) or b for b in blocks(*args))
    )
    threads = threading.active_count()
    chunks = table.read(["y"], [])
    next(chunks)
    del chunks
    assert len(taken) <= 4
    assert threading.active_count() == threads


@pytest.mark.parametrize(
    ("name", "column"),
    [("electricity_fr.csv", "DNN Ensemble"), ("covid_hub_point.csv", "predicted")],
)
def test_real_files_agree_with_the_standard_library(real_data, name, column):
    with (real_data / name).open() as file:
        values = [float(row[column]) if row[column] else None for row in csv.DictReader(file)]
    assert read(real_data / name, [column])[column] == values


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))
from offby.errors import InputError
from offby.files.opening import open_table
for path in sys.argv[1:]:
    try:
        table = open_table(path)
        list(table.read(table.columns[:1], []))
    except InputError as error:
        print(error)
print(sorted({"pandas", "pyarrow"} & set(sys.modules)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_limits_hold_under_a_cap_on_memory_and_time(write, tmp_path):
    import zipfile

    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(tmp_path / "corner.xlsx")
    with zipfile.ZipFile(tmp_path / "huge.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.filelist[0].file_size = 3 << 29
    endless = gzip.compress(b"1" * (16 << 20)) * 200
    paths = [
        write("a," * 3_000_000 + "\n", "wide.csv"),
        write(endless, "line.csv.gz"),
        write(gzip.compress(b"y,p\n" + b"1,2\n" * 500_000) + endless, "late.csv.gz"),
        tmp_path / "corner.xlsx",
        tmp_path / "huge.xlsx",
    ]
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, *paths],
        capture_output=True,
        text=True,
        timeout=30,
        env={**os.environ, "POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"},
    )
    *messages, imported = run.stdout.splitlines() or [run.stderr]
    assert ["limit" in message for message in messages] == [True] * len(paths), run.stderr
    assert imported == "[]"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_thousands_marks_beside_keys_with_the_same_characters(write, newline):
    rows = ["id;y;p", *["1.2,3;1.234,5;-7"] * 5_000, ";;", "x;;1.000.000"]
    found = read(write(newline.join(rows)), keys=["id"])
    assert found["id"] == ["1.2,3"] * 5_000 + ["x"]
    assert (found["y"], found["p"]) == ([1234.5] * 5_000 + [None], [-7] * 5_000 + [1e6])


@pytest.mark.parametrize("cell", ["12.34", "1234.567", "0.123", "1,2.345", "1.234,5;6"])
def test_a_late_misplaced_thousands_mark(write, cell):
    with pytest.raises(InputError, match="line 5002"):
        read(write("y;p\n" + "1,5;1.234,5\n" * 5_000 + f"1;{cell}\n"))


def test_a_column_of_infinity_in_capitals_is_no_text(write):
    with pytest.raises(InputError, match="column 'b' is inf"):
        offby.compare(write("y,a,b\n1,1.1,INF\n2,2.3,INF\n3,2.9,INF\n"))
