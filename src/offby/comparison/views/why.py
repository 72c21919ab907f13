"""The decomposition and the calibration bins, laid out for reading. They take further passes."""

from collections.abc import Iterator
from typing import Any

from offby.comparison.diagnosis.calibration import calibrate_models, calibration_frame
from offby.comparison.diagnosis.decomposition import decompose, decomposition_frame, explain_losses
from offby.comparison.diagnosis.subject import Subject
from offby.comparison.views import tables
from offby.errors import InputError
from offby.metrics.plain_names import full_name
from offby.render.data import to_plain
from offby.render.document import Block, Heading, Paragraph, TextColumn, TextTable
from offby.wording import number, percent

FEWEST_ROWS = 30  # with fewer, bins and the isotonic fit show little but noise


def is_worthwhile(subject: Subject) -> bool:
    record = subject.record
    if not record.has_level or record.is_pairwise or record.rows.used < FEWEST_ROWS:
        return False
    try:
        decompose(subject)
    except InputError:
        if subject.can_reread:  # then the rows have changed
            raise
        return False
    return True


def decomposition(subject: Subject) -> Iterator[Block]:
    record, parts = subject.record, decompose(subject)[0]
    if sentences := list(explain_losses(subject)):
        yield Paragraph(" ".join(sentences))
    yield Heading(f"What makes up the {full_name(parts.metric)}")
    columns = {
        "Score": parts.score,
        "Miscalibration": parts.miscalibration,
        "Discrimination": parts.discrimination,
    }
    yield tables.by_model(record, {name: list(map(number, own)) for name, own in columns.items()})
    yield Paragraph(
        f"One prediction of the mean for every row would score {number(parts.uncertainty)}. "
        "Discrimination is what a model gains on that by ranking the rows, and miscalibration what "
        "it gives away by predicting too high or too low. Chance adds a little to both.",
        "muted",
    )


def calibration(subject: Subject) -> Iterator[Block]:
    record = subject.record
    bins = subject.answer(calibrate_models)[record.standing[0]]
    write = percent if record.classes else number
    rows = [
        [str(at), number(weight), write(predicted), write(actual), f"{write(low)} to {write(high)}"]
        for at, (weight, predicted, actual, low, high) in enumerate(
            zip(bins.weight, bins.predicted[0], bins.actual, bins.low, bins.high, strict=True), 1
        )
    ]
    titles = ["Bin", "Weight" if record.roles.weight else "Rows", "Predicted", "Actual"]
    titles += [f"{percent(record.choices.level, 4)} interval"] * (record.choices.interval != "none")
    yield Heading(f"Calibration of {record.models[record.standing[0]]}")
    yield TextTable(list(map(TextColumn, titles)), [row[: len(titles)] for row in rows])


def as_data(subject: Subject) -> dict[str, Any]:
    tables = {
        "decomposition": decomposition_frame(subject),
        "calibration": calibration_frame(subject),
    }
    found = {name: to_plain(frame.to_dicts()) for name, frame in tables.items()}
    return {"why": list(explain_losses(subject)), **found}
