"""The layout of `explain`."""

from collections.abc import Iterator, Sequence

from offby.arithmetic.explain_record import Change, ExplainRecord, Shift, Subtotal, Working
from offby.arithmetic.figures import with_unit, write_number
from offby.render.document import (
    Block,
    Bullets,
    Document,
    Heading,
    Paragraph,
    Strong,
    TextColumn,
    TextTable,
)
from offby.wording import DIGITS, count, digits_to_tell_apart, listed, percent, share

_INPUT_DIGITS = 7  # a small error must stay visible between two large values


def lay_out(record: ExplainRecord) -> Document:
    models, unit = record.models, record.unit
    several = len(models) > 1
    blocks: list[Block] = [Paragraph(finding.message, "warning") for finding in record.dropped]
    blocks += _lay_out_scores(record) if several else [_write_headline(models[0], unit)]
    for each in models:
        blocks += [Heading(each.model)] if several else []
        blocks += [*_lay_out_rows(each), _list_steps(each, unit)]
        if not each.in_range:
            words = "These squares are out of float64's range. MAE, RMSE and the shares are right."
            blocks.append(Paragraph(words, "warning"))
    blocks += _lay_out_inequality(models)
    for each in models:
        if each.change:
            blocks += _lay_out_change(each.change, f" of {each.model}" * several, unit)
    if several and record.leaders_after_change:
        verdict = _write_verdict(record.leaders_after_change)
        blocks.append(Paragraph(f"After the change, {verdict}", "lead"))
    signs = "Error is actual minus predicted: it is positive where the prediction is too low."
    return [*blocks, Paragraph(" ".join([signs, *record.notes]), "muted")]


def _write_headline(working: Working, unit: str | None) -> Paragraph:
    mae, rmse = _write_scores(working, unit)
    return Paragraph(f"MAE is {mae} and RMSE is {rmse}, over {count(working.n, 'row')}.", "lead")


def _write_scores(working: Working, unit: str | None) -> list[str]:
    """MAE and RMSE."""
    digits = _choose_digits(working)
    return [with_unit(write_number(value, digits), unit) for value in (working.mae, working.rmse)]


def _choose_digits(working: Working) -> int:
    equal = working.cauchy_schwarz.equal
    return digits_to_tell_apart([] if equal else [working.mae, working.rmse])


def _write_verdict(leaders: dict[str, list[str]]) -> str:
    def choice(names: list[str]) -> str:
        return f"favours {names[0]}" if len(names) == 1 else f"ties {listed(names)}"

    if leaders["mae"] == leaders["rmse"]:
        return f"MAE and RMSE both {choice(leaders['mae']).replace('s ', ' ', 1)}."
    return f"MAE {choice(leaders['mae'])}; RMSE {choice(leaders['rmse'])}."


def _lay_out_scores(record: ExplainRecord) -> Iterator[Block]:
    yield Paragraph(_write_verdict(record.leaders), "lead")
    columns, rows = [TextColumn("Model", "left")], [[each.model] for each in record.models]
    for name in ("mae", "mse", "rmse"):
        title = name.upper() + "," * bool(record.unit)
        columns.append(TextColumn(with_unit(title, record.unit, squared=name == "mse")))
        values = [getattr(each, name) for each in record.models]
        digits = digits_to_tell_apart(float(f"{value:.11g}") for value in values)
        leaders = record.leaders["mae" if name == "mae" else "rmse"]
        for row, value in zip(rows, values, strict=True):
            text = write_number(value, digits)
            row.append(Strong(text) if row[0] in leaders else text)
    yield TextTable(columns, rows)
    yield from (Paragraph(finding.message) for finding in record.disagreement)


def _lay_out_rows(working: Working) -> Iterator[Block]:
    titles = working.columns
    columns = [TextColumn(titles[name], "left" if name == "id" else "right") for name in titles]

    def write_cells(part: Subtotal) -> list[str]:
        return [_write_cell(name, getattr(part, name, "")) for name in titles]

    rows = list(map(write_cells, working.rows))
    if working.remainder:
        rows.append(["Rest", *write_cells(working.remainder)[1:]])
        largest = f"The {count(len(working.rows), 'largest error')}"
        yield Paragraph(f"{largest}, then the other {working.remainder.n:,} together:")
    total = [cell and Strong(cell) for cell in ("Sum", *write_cells(working.total)[1:])]
    yield TextTable(columns, rows, [total])


def _write_cell(column: str, value: float | str) -> str:
    if isinstance(value, str) or column == "row":
        return str(value)
    if not column.startswith("share"):
        return write_number(value, _INPUT_DIGITS if column in ("actual", "predicted") else DIGITS)
    return share(value, "–")


def _list_steps(working: Working, unit: str | None) -> Bullets:
    total = working.total
    absolute, squared = write_number(total.absolute_error), write_number(total.squared_error)
    (mae, rmse), mse = _write_scores(working, unit), write_number(working.mse)
    mse_in_units = with_unit(mse, unit, squared=True) if unit else f"{mse}, in squared units"
    steps = [
        f"MAE = sum of absolute errors / n = {absolute} / {working.n:,} = {mae}",
        f"MSE = sum of squared errors / n = {squared} / {working.n:,} = {mse_in_units}",
        f"RMSE = √MSE = √{mse} = {rmse}",
    ]
    return Bullets(steps)


def _lay_out_inequality(models: Sequence[Working]) -> Iterator[Block]:
    yield Heading("Why RMSE ≥ MAE")
    yield Paragraph(
        "By the Cauchy-Schwarz inequality, (sum of absolute errors)² is at most n\xa0×\xa0(sum of "
        "squared errors). Divide both by n² and take the root: MAE\xa0≤\xa0RMSE. They are equal "
        "only when all errors are the same size."
    )
    yield Bullets([f"{each.model}: " * (len(models) > 1) + _write_sides(each) for each in models])


def _write_sides(working: Working) -> str:
    sides, total, digits = working.cauchy_schwarz, working.total, _choose_digits(working)
    size_digits = digits_to_tell_apart([sides.smallest, sides.largest])
    least, most = (write_number(size, size_digits) for size in (sides.smallest, sides.largest))
    mae, rmse = _write_scores(working, None)
    if sides.equal:
        outcome = f"MAE = RMSE = {mae}. Every error has size {write_number(sides.largest)}."
    else:
        outcome = f"MAE {mae} < RMSE {rmse}. The sizes run from {least} to {most}."
    if not working.in_range:
        return outcome
    return (
        f"{write_number(total.absolute_error)}² = {write_number(sides.left, digits)} "
        f"{'equals' if sides.equal else 'is less than'} {working.n:,} × "
        f"{write_number(total.squared_error)} = {write_number(sides.right, digits)}, so {outcome}"
    )


def _lay_out_change(change: Change, whose: str, unit: str | None) -> Iterator[Block]:
    edits = [f"{write_number(row.error.after)} in row {row.row}" for row in change.rows]
    yield Heading(f"What if the error{whose} were {listed(edits)}?")
    shifts: dict[str, Shift] = {}
    sentences = []
    for row in change.rows:
        shifts[f"Row {row.row}, absolute error"] = row.absolute_error
        shifts[f"Row {row.row}, squared error"] = row.squared_error
        size, square = _describe_growth(row.absolute_error), _describe_growth(row.squared_error)
        sentences.append(f"Row {row.row}'s absolute error {size}, and its squared error {square}.")
    shifts |= {"MAE": change.mae, "MSE": change.mse, "RMSE": change.rmse}
    rows = []
    for name, shift in shifts.items():
        digits = digits_to_tell_apart([shift.before, shift.after] if shift.change else [])
        values = write_number(shift.before, digits), write_number(shift.after, digits)
        rows.append([name, *values, "+" * (shift.change > 0) + write_number(shift.change)])
    columns = [TextColumn("Quantity", "left"), *map(TextColumn, ["Before", "After", "Change"])]
    yield TextTable(columns, rows)
    sentences.append(
        f"MAE {_describe_move(change.mae, unit)} and RMSE {_describe_move(change.rmse, unit)}."
    )
    yield Paragraph(" ".join(sentences))


def _describe_growth(shift: Shift) -> str:
    if shift.factor > 1:
        return f"grows {write_number(shift.factor)} times"
    if 0 < shift.factor < 1:
        return f"shrinks to {percent(shift.factor)}"
    if shift.change:
        return f"goes from {write_number(shift.before)} to {write_number(shift.after)}"
    return "stays"


def _describe_move(shift: Shift, unit: str | None) -> str:
    if not shift.change:
        return "does not change"
    amount = with_unit(write_number(abs(shift.change)), unit)
    return f"{'rises' if shift.change > 0 else 'falls'} by {amount}"
