import gzip
import json
from datetime import date

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from files.reading import read

from offby.errors import InputError
from offby.files.opening import is_table, open_table

DATA = {"y": [0.1 + 0.2, None, 1e-300], "p": [1, 2, 3], "id": ["007", "NA", "c"]}
LINES = "".join(json.dumps(row) + "\n" for row in pa.table(DATA).to_pylist())


def arrow_writer(new):
    def write(table, path):
        with new(str(path), table.schema) as file:
            file.write(table)

    return write


WRITERS = {
    "a[1].parquet": pq.write_table,
    "no_extension": pq.write_table,
    "a.arrow": arrow_writer(pa.ipc.new_file),
    "a.arrows": arrow_writer(pa.ipc.new_stream),
    "a.jsonl": lambda _, path: path.write_text(LINES),
    "a.jsonl.gz": lambda _, path: path.write_bytes(gzip.compress(LINES.encode())),
}


@pytest.mark.parametrize("name", WRITERS)
def test_whole_and_cut_short(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](pa.table(DATA), path)
    before = path.read_bytes()
    assert read(path, keys=["id"]) == DATA
    assert path.read_bytes() == before
    path.write_bytes(before[:-20])
    with pytest.raises(InputError):
        read(path, keys=["id"])


def test_parts_and_their_partitions(tmp_path):
    root = tmp_path / "run=1"
    parts = {
        "land=N%20A/k=2/part-2.parquet": {"y": [1], "p": [2]},
        "land=N%20A/k=2/part-10.parquet": {"p": [4.5], "y": [3]},
        "land=X/k=__HIVE_DEFAULT_PARTITION__/0": {"y": [5], "p": [6]},
        "_temporary/0.parquet": {"other": [1]},
    }
    for name, columns in parts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), root / name)
    (root / "_SUCCESS").touch()
    table = open_table(root)
    assert table.columns == ["y", "p", "land", "k"]
    assert read(table, ["p"], ["land", "k"]) == {
        "p": [2, 4.5, 6],
        "land": ["N A", "N A", "X"],
        "k": [2, 2, None],
    }
    assert table.where(2, "p").endswith("part-10.parquet, row 1, column 'p'")

    paths = [str(root / name) for name in parts]
    assert is_table(paths[:2])
    assert read(paths[:2]) == {"y": [1, 3], "p": [2, 4.5]}
    with pytest.raises(InputError, match=r"different columns.*'other'"):
        open_table(paths)


def test_json_values_keep_their_worth_however_late(write, small_blocks):
    text = '{"y": 1}\n' * 9_000 + '\n{"y": 0.125}\n{"y": NaN, "id": "NaN"}\n{"y": -Infinity}\n{}\n'
    assert read(write(text), ["y"])["y"][-4:] == [0.125, None, float("-inf"), None]


@pytest.mark.parametrize("line", ['{"y": "about 3"}', '{"y": true}', '{"y": [1]}', '{"y": 1', "7"])
def test_json_trouble_has_its_line(write, small_blocks, line):
    with pytest.raises(InputError, match="line 9002"):
        read(write('{"y": 1}\n' * 9_000 + f"\n{line}\n"), ["y"])


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.active = len(sheets) - 1
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


def test_a_sheet_as_people_keep_it(workbook):
    rows = [
        [],
        ["Backtest"],
        ["id", "day", "y ", "p"],
        [None, None, "kg", "kg"],
        [7, date(2024, 1, 2), 1.23456789012345e-7, "1.200,5"],
        [],
        ["007", date(2024, 1, 3), "#N/A", 1.234],
        ["Total", None, 1.23456789012345e-7, 1201.734],
    ]
    table = open_table(workbook(S=[[None, *row] for row in rows]), name="a")
    assert read(table, keys=["id", "day"]) == {
        "y": [1.23456789012345e-7, None],
        "p": [1200.5, 1.234],
        "id": ["7", "007"],
        "day": ["2024-01-02", "2024-01-03"],
    }
    assert table.skipped == {"a units row": 1, "a totals row": 1}
    assert table.where(2, "y") == "a, sheet 'S', row 7, column 'y'"


@pytest.mark.parametrize("cell", ["approx 12", True, date(2024, 1, 2), "1.200", "12%"])
def test_a_late_odd_cell_in_a_sheet(workbook, cell):
    with pytest.raises(InputError, match="row 2102, column 'y'"):
        read(workbook(S=[["y"], *[[1.5]] * 2_100, [cell]]), ["y"])


@pytest.mark.parametrize("options", [{}, {"constant_memory": True}], ids=["shared", "inline"])
@pytest.mark.parametrize("form", ["plain", "rich", "formula"])
def test_a_number_typed_as_text_is_told_from_a_stored_one(tmp_path, options, form):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", options) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["y", 950, 1.5])
        if form == "rich":
            sheet.write_rich_string(3, 0, "1.", book.add_format({"bold": True}), "234")
        elif form == "formula":
            sheet.write_formula(3, 0, '="1.234"', None, "1.234 ")
        else:
            sheet.write_string(3, 0, "1.234")
    with pytest.raises(InputError, match=r"row 4, column 'y': '1\.234' is ambiguous"):
        read(tmp_path / "a.xlsx", ["y"])


def test_a_cover_sheet_is_passed_over(workbook):
    assert read(workbook(Cover=[["Backtest"]], Data=[["y"], [2]]), ["y"]) == {"y": [2]}


def test_choosing_a_sheet(workbook):
    path = workbook(hidden=[["y"], [1]], First=[["y"], [2]], Second=[["y"], [3]], Empty=[])
    for sheet, value in ((None, 2), ("hidden", 1), ("second", 3), (3, 3), ("3", 3)):
        assert read(path, ["y"], sheet=sheet) == {"y": [value]}
    with pytest.raises(InputError, match=r"no sheet 0.*'Second'"):
        read(path, sheet=0)
    with pytest.raises(InputError, match="is empty"):
        read(path, sheet="Empty")


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"PK\x03\x04 and no more", "a.xlsx", "cannot be read as an Excel workbook"),
        (b"y,p\n1,2\n", "a.parquet", "not the .parquet file"),
        (b"\xfd7zXZ\x00", "a.csv.xz", "packed with xz"),
        (b'[{"y": 1}]', "a.json", "JSON Lines has one on each line"),
    ],
)
def test_files_that_are_something_else(write, content, name, message):
    with pytest.raises(InputError, match=message):
        open_table(write(content, name))
