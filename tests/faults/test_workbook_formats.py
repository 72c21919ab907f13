""".xls, .xlsb and .ods get the checks of .xlsx."""

from functools import partial

import pytest
from faults.workbook_writers import write_ods, write_xls, write_xlsb

import offby

ROWS = [["shop", "actual", "A"], ["a", 12, 13], [None, 25, 27], ["b", 31, 34], ["c", 47, 49]]


@pytest.fixture(params=[write_xls, write_xlsb, write_ods])
def write(request, tmp_path):
    return partial(request.param, tmp_path / "table")


def create_cells(top=0, left=0):
    return {
        (top + row, left + column): value
        for row, values in enumerate(ROWS)
        for column, value in enumerate(values)
        if value is not None
    }


def test_plain_sheet_has_no_notes(write):
    result = offby.compare(write(create_cells()), by="shop")
    assert result.value("A", "mae") == 2
    assert not any("hidden" in note for note in result.notes)


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_merged_labels_are_rejected(write, top, left):
    path = write(create_cells(top, left), merged=[(left, top + 1, top + 2)])
    with pytest.raises(offby.InputError, match=f"merged cells in rows {top + 2} to {top + 3}"):
        offby.compare(path, by="shop")


@pytest.mark.parametrize("top", [0, 3])
def test_hidden_rows_are_scored_with_a_note(write, top):
    result = offby.compare(write(create_cells(top), hidden_rows=[top + 1, top + 4, top + 9]))
    assert result.value("A", "mae") == 2
    assert "Read 2 hidden or filtered rows" in " ".join(result.notes)


def test_far_cell_is_rejected_before_loading(write, monkeypatch):
    monkeypatch.delattr("fastexcel.ExcelReader.load_sheet")
    with pytest.raises(offby.InputError, match="span 60,000 rows and 200 columns"):
        offby.compare(write(create_cells() | {(59_999, 199): 1}))


def test_truncated_file_is_rejected(write):
    path = write(create_cells())
    content = path.read_bytes()
    for size in (9, 100, len(content) // 3):
        path.write_bytes(content[:size])
        with pytest.raises(offby.InputError, match="cannot be read as an Excel workbook"):
            offby.compare(path)
