"""Confusion matrices laid out for reading: warnings, the overall measures, then each model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from offby import advice
from offby.classes.mistakes import describe_mistakes
from offby.classes.record import OVERALL, PER_CLASS, ConfusionRecord, ModelConfusion, Shares
from offby.comparison.views import page as compared
from offby.comparison.views import segments
from offby.comparison.views.verdicts import verdicts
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
from offby.render.roles import roles_and_rows
from offby.wording import count, digits_to_tell_apart, listed, number, percent

CLASSES_SHOWN = 30  # a larger matrix is summed up by its largest mistakes and weakest classes
_WEAKEST_SHOWN = 10
_SHARES = {"row": "shares of each row", "column": "shares of each column", "all": "shares of all"}


def document(record: ConfusionRecord, shares: Shares | None) -> Document:
    blocks = [*answer(record), *overall(record), *verdict(record)]
    for at, model in enumerate(record.models):
        blocks += [*matrix(record, at, shares), *classes(record, model)]
    return [*blocks, *undefined(record), *evidence(record), legend(record), rows_used(record)]


def summary(record: ConfusionRecord) -> str:
    if record.comparison:
        return compared.summary(record.comparison)
    ranks = record.ranks["accuracy"]
    best = [model for model, rank in zip(record.models, ranks, strict=True) if rank == min(ranks)]
    names = (
        "The model"
        if [m.model for m in record.models] == ["model"]
        else listed([m.model for m in best])
    )
    share, whole = percent(best[0].overall["accuracy"]), "weight" if record.roles.weight else "rows"
    text = f"{names} {'is' if len(best) == 1 else 'are'} right on {share} of the {whole}"
    return text + (", the most of any model; no test was run." if len(best) < len(ranks) else ".")


def answer(record: ConfusionRecord, with_advice: bool = True) -> Iterator[Block]:
    yield from warnings(record)
    if record.comparison:
        yield from compared.summary_and_limits(record.comparison, with_advice)
    else:
        yield Paragraph(summary(record), "lead")


def verdict(record: ConfusionRecord) -> Iterator[Block]:
    if record.comparison and (leads := verdicts(record.comparison)):
        yield Bullets(leads)
    if sentences := describe_mistakes(record):
        yield Paragraph(" ".join(sentences))


def evidence(record: ConfusionRecord) -> Iterator[Block]:
    if record.comparison:
        yield from segments.describe(record.comparison)
        yield from compared.uncertainty(record.comparison)


def warnings(record: ConfusionRecord) -> Iterator[Paragraph]:
    yield from (Paragraph(f.message, "warning") for f in record.findings if f.kind != "undefined")


def undefined(record: ConfusionRecord) -> Iterator[Block]:
    if messages := [f.message for f in record.findings if f.kind == "undefined"]:
        yield Bullets(messages)


def rows_used(record: ConfusionRecord) -> Paragraph:
    roles, rows, models = record.roles, record.rows, len(record.models)
    sentences = [
        f"{count(models, 'model')} scored on {'the same ' * (models > 1)}{count(rows.used, 'row')} "
        f"of {record.source}, with {count(len(record.labels), 'class', 'classes')}."
    ]
    tested = record.comparison.tested if record.comparison else ()
    sentences += roles_and_rows(replace(roles, cutoff=None), rows, tested)  # it plays no part here
    return Paragraph(" ".join([*sentences, *record.notes]), "muted")


def overall(record: ConfusionRecord) -> Iterator[Block]:
    models = record.models
    rows = [[model.model] for model in models]
    for name, ranks in record.ranks.items():
        values = [model.overall[name] for model in models]
        digits = digits_to_tell_apart(dict(zip(ranks, values, strict=True)).values())
        shown = percent if name.endswith("accuracy") else number
        for row, value, rank in zip(rows, values, ranks, strict=True):
            text = shown(value, digits)
            if rank and len(models) > 1:
                text = (Strong if rank == 1 else str)(f"{text} ({rank})")
            row.append(text)
    yield TextTable(
        [TextColumn("Model", "left"), *map(TextColumn, OVERALL.values())],
        [rows[m] for m in record.standing],
        caption="Scores",
    )


def matrix(record: ConfusionRecord, at: int, shares: Shares | None) -> Iterator[Block]:
    model, labels = record.models[at], [str(label) for label in record.labels]
    what = _SHARES[shares.of] if shares else "sums of weights" if record.roles.weight else "counts"

    def cell(row: int, column: int) -> str:
        if shares:
            return percent(shares.matrices[at][row, column])
        return _amount(model.matrix[row, column])

    if len(labels) > CLASSES_SHOWN:
        if model.mistakes:
            yield Heading(f"{model.model}: the most frequent mistakes ({what})")
            titles = [TextColumn("Actual", "left"), TextColumn("Predicted", "left")]
            rows = [[labels[r], labels[c], cell(r, c)] for r, c in model.mistakes]
            yield TextTable(
                [*titles, TextColumn("Share" if shares else _amounts(record))], rows, keys=2
            )
        return
    yield Heading(f"{model.model}: actual in rows, predicted in columns ({what})")
    everything = range(len(labels))
    rows = [
        [label, *(Strong(cell(r, c)) if r == c else cell(r, c) for c in everything)]
        for r, label in enumerate(labels)
    ]
    columns = [TextColumn("Actual", "left"), *map(TextColumn, labels)]
    if shares:
        yield TextTable(columns, rows)
        return
    rows = [[*row, _amount(total)] for row, total in zip(rows, model.support, strict=True)]
    totals = ["Total", *map(_amount, model.predicted), _amount(model.total)]
    yield TextTable([*columns, TextColumn("Total")], rows, [totals])


def classes(record: ConfusionRecord, model: ModelConfusion) -> Iterator[Block]:
    shown = list(range(len(record.labels)))
    if len(shown) > CLASSES_SHOWN:
        shown = np.argsort(model.per_class["f1"], kind="stable")[:_WEAKEST_SHOWN].tolist()
        yield Heading(f"{model.model}: the classes with the lowest F1, and means over all")
    rows = [
        [
            str(record.labels[at]),
            *(percent(model.per_class[name][at], 4) for name in PER_CLASS),
            _amount(model.support[at]),
        ]
        for at in shown
    ]
    means = [
        [title, *(percent(values[name], 4) for name in PER_CLASS), ""]
        for title, values in (("Macro mean", model.macro), ("Weighted mean", model.weighted))
    ]
    titles = [*PER_CLASS.values(), _amounts(record)]
    yield TextTable(
        [TextColumn("Class", "left"), *map(TextColumn, titles)],
        rows,
        means,
        caption=f"{model.model}: each class",
    )


def legend(record: ConfusionRecord) -> Paragraph:
    sentences = ["Ranks are in brackets."] * (len(record.models) > 1)
    sentences.append(
        "Precision is the share of a class's predictions that are right, recall the share of its "
        "rows that are found, and specificity the share of other rows that are not taken for it. "
        "The macro mean counts classes equally, and the weighted mean by their size. F1 is "
        "high only if precision and recall both are. Cohen's kappa and the Matthews correlation "
        "(MCC) are 0 for guessing and 1 for no mistakes."
    )
    if len(record.labels) > CLASSES_SHOWN:
        sentences.append(f"These are a few of the classes.{advice.IN_JSON}")
    return Paragraph(" ".join(sentences), "muted")


def _amounts(record: ConfusionRecord) -> str:
    return "Weight" if record.roles.weight else "Rows"


def _amount(value: Any) -> str:
    return number(float(value))
