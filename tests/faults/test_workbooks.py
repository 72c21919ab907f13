"""A sheet is scored as its owner sees it, or refused."""

import zipfile

import pandas as pd
import pytest
import xlsxwriter

import offby

ROWS = [["shop", "actual", "A"], ["a", 10, 11], [None, 20, 22], ["b", 35, 38]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.xlsx"


def save(path, change=lambda book, sheet: None, rows=ROWS, left=0):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        change(book, sheet)
        for at, row in enumerate(rows):
            sheet.write_row(at, left, row)
    return path


def mae(path, **options):
    return offby.compare(path, **options).value("A", "mae")


@pytest.mark.parametrize("engine", ["xlsxwriter", "openpyxl"])
@pytest.mark.parametrize("cells", [["=A2+1", "=A3+1", "=A4+1"], [11, 21, "=A4+1"]])
@pytest.mark.parametrize("left", [0, 2])
def test_formulas_that_nothing_has_calculated(path, engine, cells, left):
    frame = pd.DataFrame({"actual": [10, 20, 35], "A": [11, 22, 38], "B": cells})
    frame.to_excel(path, engine=engine, index=False, startcol=left)
    with pytest.raises(offby.InputError, match=r"column 'B' holds a formula.*Recalculate"):
        offby.compare(path)
    assert mae(path, models="A") == 2


@pytest.mark.parametrize("engine", ["xlsxwriter", "openpyxl"])
def test_uncalculated_actual_values(path, engine):
    pd.DataFrame({"actual": ["=1", "=2"], "A": [1, 2]}).to_excel(path, engine=engine, index=False)
    with pytest.raises(offby.InputError, match="row 2, column 'actual' holds a formula"):
        offby.compare(path)


def test_an_uncalculated_total_is_no_observation(path):
    assert mae(save(path, rows=[*ROWS, ["Total", "=SUM(B2:B4)", "=SUM(C2:C4)"]])) == 2


def test_formulas_with_saved_results_are_read(path):
    def formulas(book, sheet):
        for row, value in ((1, 0), (2, 22)):
            sheet.write_formula(row, 1, f"={value}", None, value)

    assert mae(save(path, formulas, [["actual", "A"], [2], [20]])) == 2


@pytest.mark.parametrize(("old", "new"), [(b"<v>38<", b"<v>39<"), (b"<t>b<", b"<t>a<")])
def test_a_bad_checksum(path, old, new):
    with zipfile.ZipFile(save(path)) as packed:
        entries = {name: packed.read(name) for name in packed.namelist()}
    with zipfile.ZipFile(path, "w") as unpacked:
        for name, content in entries.items():
            unpacked.writestr(name, content)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(offby.InputError, match=r"Bad CRC.*save it again"):
        mae(path)


def test_hidden_and_filtered_rows_are_scored_with_a_note(path):
    def hide(book, sheet):
        sheet.autofilter("A1:C4")
        for row in (1, 3, 9):
            sheet.set_row(row, options={"hidden": True})

    result = offby.compare(save(path, hide))
    assert result.value("A", "mae") == 2
    assert "Read 2 hidden or filtered rows" in result.to_dict()["notes"][0]
    assert offby.compare(save(path)).to_dict()["notes"] == []


@pytest.mark.parametrize(
    "merge",
    [
        lambda book, sheet: book.add_worksheet().merge_range("A2:A3", "notes"),
        lambda book, sheet: sheet.merge_range("F2:F3", ""),
    ],
)
def test_merged_cells_elsewhere(path, merge):
    assert mae(save(path, merge), by="shop") == 2


def test_merged_labels_in_a_table_that_starts_further_right(path):
    save(path, lambda book, sheet: sheet.merge_range("C2:C3", ""), left=2)
    with pytest.raises(offby.InputError, match="merged cells in rows 2 to 3"):
        mae(path, by="shop")


def test_a_far_cell_on_another_sheet(path):
    assert mae(save(path, lambda book, sheet: book.add_worksheet().write("XFD1048576", 1))) == 2
