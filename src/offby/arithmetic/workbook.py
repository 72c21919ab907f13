"""The table of `explain` as a workbook whose formulas follow any change to the inputs."""

import io
import math
import re
from string import ascii_uppercase
from typing import Any

import xlsxwriter

from offby.arithmetic.explain_record import ExplainRecord, Subtotal, Working
from offby.errors import InputError
from offby.render.document import printable
from offby.wording import square_of

_FIRST = 10  # the first row of the table's body; the scores sit above it


def build_workbook(record: ExplainRecord) -> bytes:
    """Formulas carry their values too, for viewers that do not calculate."""
    if not all(each.in_range for each in record.models):
        raise InputError("These errors' squares are out of a spreadsheet's range. Change the unit.")
    if len(record.models[0].rows) > 1_000_000:
        raise InputError("A sheet holds about a million rows. Ask for fewer with --rows.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        styles = {
            "bold": book.add_format({"bold": True}),
            "title": book.add_format({"bold": True, "bottom": 1, "align": "right"}),
            "input": book.add_format({"font_color": "#0050a0"}),
            "share": book.add_format({"num_format": "0.0%"}),
        }
        for name, working in zip(_name_sheets(record), record.models, strict=True):
            _Sheet(book.add_worksheet(name), styles, working).fill(record)
    return content.getvalue()


def _name_sheets(record: ExplainRecord) -> list[str]:
    """Model names within Excel's rules: 31 UTF-16 units, few symbols, unique in any case."""
    names, taken = [], {"history"}
    for each in record.models:
        stem = re.sub(r"[\[\]:*?/\\'\U00010000-\U0010ffff]", "_", printable(each.model))
        name, copy = stem[:31].strip() or "Model", 1
        while name.casefold() in taken:
            copy += 1
            name = f"{stem[:25]} ({copy})"
        taken.add(name.casefold())
        names.append(name)
    return names


class _Sheet:
    def __init__(self, sheet: Any, styles: dict[str, Any], working: Working) -> None:
        self.sheet, self.styles, self.working = sheet, styles, working
        self.letter = dict(zip(working.columns, ascii_uppercase, strict=False))  # by field
        self.sum_row = _FIRST + len(working.rows) + bool(working.remainder)

    def write_text(self, cell: str, text: str, style: str = "") -> None:
        # write_string never makes a formula or a link. It takes <r>...</r> for its own XML.
        safe = re.sub("^(?=<r>)", " ", printable(text))
        self.sheet.write_string(cell, safe, self.styles.get(style))

    def write_formula(self, cell: str, formula: str, value: float, style: str) -> None:
        cached = 0 if math.isnan(value) else value
        self.sheet.write_formula(cell, f"={formula}", self.styles.get(style), cached)

    def fill(self, record: ExplainRecord) -> None:
        self.sheet.set_column(0, len(self.letter) - 1, 18)
        self.sheet.set_landscape()
        self.sheet.fit_to_pages(1, 0)
        self.write_scores(record.unit)
        for field, title in self.working.columns.items():
            self.write_text(f"{self.letter[field]}{_FIRST - 1}", title, "title")
        self.write_table()
        for row, finding in enumerate(record.dropped, self.sum_row + 2):
            self.write_text(f"A{row}", finding.message)

    def write_scores(self, unit: str | None) -> None:
        working, letter = self.working, self.letter
        listed = f"{letter['error']}{_FIRST}:{letter['error']}{_FIRST + len(working.rows) - 1}"
        rest = f"+{working.remainder.n}" if working.remainder else ""
        plain, squared = unit or "", square_of(unit).strip() if unit else "squared units"
        self.write_text("A1", f"Model: {working.model}", "bold")
        advice = "Error is actual minus predicted. Change a blue number and the rest follows."
        self.write_text("A2", advice)
        steps = [
            ("n", f"COUNT({listed}){rest}", working.n, "rows"),
            ("MAE", f"{letter['absolute_error']}{self.sum_row}/B4", working.mae, plain),
            ("MSE", f"{letter['squared_error']}{self.sum_row}/B4", working.mse, squared),
            ("RMSE", "SQRT(B6)", working.rmse, plain),
        ]
        for row, (name, formula, value, units) in enumerate(steps, 4):
            self.write_text(f"A{row}", name, "bold")
            self.write_formula(f"B{row}", formula, value, "bold")
            self.write_text(f"C{row}", units)

    def write_table(self) -> None:
        working, letter, last = self.working, self.letter, self.sum_row - 1
        error = letter["error"] + "{row}"
        steps = {"absolute_error": f"ABS({error})", "squared_error": f"{error}^2"}
        sums = {name: f"SUM({letter[name]}{_FIRST}:{letter[name]}{last})" for name in steps}
        if "actual" in letter:
            steps["error"] = f"{letter['actual']}{{row}}-{letter['predicted']}{{row}}"
        for row, line in enumerate(working.rows, _FIRST):
            self.write_row(row, line, steps)
        if working.remainder:
            self.write_text(f"A{last}", f"{working.remainder.n:,} other rows")
            self.write_row(last, working.remainder, {})
        self.write_text(f"A{self.sum_row}", "Sum", "bold")
        self.write_row(self.sum_row, working.total, sums)

    def write_row(self, row: int, part: Subtotal, formulas: dict[str, str]) -> None:
        """Formulas are by field, and may hold `{row}`. A number without one is an input."""
        for field, letter in self.letter.items():
            cell, value = f"{letter}{row}", getattr(part, field, None)
            if value is None:
                continue
            if field in formulas:
                style = "bold" if row == self.sum_row else ""
                self.write_formula(cell, formulas[field].format(row=row), value, style)
            elif field.startswith("share_of_"):
                of = self.letter[field.removeprefix("share_of_")]
                total = f"{of}${self.sum_row}"
                self.write_formula(cell, f"IF({total}=0,0,{of}{row}/{total})", value, "share")
            elif field == "id":
                self.write_text(cell, value)
            else:
                look = None if field == "row" else self.styles["input"]
                self.sheet.write_number(cell, value, look)
