"""The layout of `check`."""

import math

from offby.arithmetic.checking import CheckRecord
from offby.arithmetic.figures import with_unit, write_number
from offby.render.document import Block, Bullets, Document, Paragraph, Strong, TextColumn, TextTable
from offby.wording import DIGITS, count, listed, number


def lay_out(record: CheckRecord, unit: str | None) -> Document:
    blocks: list[Block] = [Paragraph(_write_verdict(record), "lead")]
    if record.dropped:
        blocks.append(Paragraph(record.dropped, "warning"))
    if record.right:
        blocks.append(_tabulate(record, unit))
    if record.findings:
        blocks.append(Bullets([finding.message for finding in record.findings], "warning"))
    else:
        blocks += [Bullets(record.passed), *map(Paragraph, _write_implications(record, unit))]
    if not record.right:
        advice = "Only the errors can show which values are right: add --errors or a file."
        blocks.append(Paragraph(advice, "muted"))
    return [*blocks, *(Paragraph(note, "muted") for note in record.notes)]


def _write_verdict(record: CheckRecord) -> str:
    if not record.right or record.n is None:
        if record.findings:
            return "Inconsistent: no set of errors gives these figures."
        return "Consistent: these figures do not contradict each other."
    errors = f"the {count(record.n, 'error')}"
    if not record.findings:
        return f"Consistent: every figure matches {errors}, to the digits given."
    wrong = [name.upper() for name in record.wrong] or ["n"]
    verb = "does" if len(wrong) == 1 else "do"
    return f"Inconsistent: {listed(wrong)} {verb} not match {errors}."


def _write_amount(name: str, value: float, unit: str | None, digits: int = DIGITS) -> str:
    return with_unit(write_number(value, digits), unit, squared=name in ("mse", "sse"))


def _tabulate(record: CheckRecord, unit: str | None) -> TextTable:
    rows = []
    for name, value in record.right.items():
        figure = record.reported.get(name)
        text = figure.text if figure else ""
        digits = figure.digits + (figure.digits > DIGITS) if figure else DIGITS
        verdict = Strong("wrong") if name in record.wrong else "ok" if figure else ""
        rows.append([name.upper(), text, _write_amount(name, value, unit, digits), verdict])
    columns = [TextColumn("Figure", "left"), TextColumn("Reported"), TextColumn("Right")]
    return TextTable([*columns, TextColumn("Check", "left")], rows)


def _write_implications(record: CheckRecord, unit: str | None) -> list[str]:
    sentences = []
    if record.implied:
        values = [f"{k.upper()} {_write_amount(k, v, unit)}" for k, v in record.implied.items()]
        sentences.append(f"Taken as exact, they give {listed(values)}.")
    if record.largest_error and not record.right:
        least, most = record.largest_error
        if most == math.inf:
            span = f"at least {with_unit(number(least), unit)}"
        elif least == 0:
            span = f"at most {with_unit(number(most), unit)}"
        else:
            span = f"between {number(least)} and {with_unit(number(most), unit)}"
        sentences.append(f"Allowing for their rounding, the largest miss is {span}.")
    return sentences
