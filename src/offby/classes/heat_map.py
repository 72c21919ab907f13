"""A confusion matrix as a heat map."""

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import FigureBase

from offby.classes.record import ConfusionRecord, Shares
from offby.render.charts.canvas import Chart
from offby.render.charts.lettering import short_names, shorten, span
from offby.render.document import printable
from offby.wording import count, number, percent

_MOST_CLASSES, _LONGEST_NAME = 14, 14
_ROOM = 30  # letters that fit across the matrix
_OF = {"row": "the actual class", "column": "the predicted class", "all": "all"}


def heat_map(record: ConfusionRecord, at: int, shares: Shares, *, write_shares: bool) -> Chart:
    """Shares set the colour, so that a small class is as easy to read as a large one."""
    model = record.models[at]
    involved = model.support + model.predicted - 2 * model.matrix.diagonal()  # in mistakes
    shown = np.sort(np.lexsort((-model.support, -involved))[:_MOST_CLASSES])
    cells, size = np.ix_(shown, shown), len(shown)
    fractions, amounts = shares.matrices[at][cells], model.matrix[cells]
    names = [printable(str(record.labels[label])) for label in shown]
    key = []
    if max(map(span, names)) > _LONGEST_NAME:
        key = [f"{place} is {name}" for place, name in enumerate(short_names(names, 120), 1)]
        names = [str(place) for place in range(1, size + 1)]
    upright = max(map(span, names)) + 1 <= _ROOM / size
    texts = {
        (row, column): percent(fractions[row, column], 2)
        if write_shares
        else number(float(amounts[row, column]), 3)
        for row, column in np.argwhere(amounts).tolist()
    }
    written = size <= 12 and all(len(text) <= _ROOM / size for text in texts.values())

    def draw(figure: FigureBase) -> None:
        axes = figure.add_subplot()
        top = (float(np.nanmax(fractions)) or 1) if shares.of == "all" else 1
        norm = PowerNorm(0.5, 0, top)  # mistakes are small shares, and must not fade to white
        image = axes.imshow(fractions, "Blues", norm, interpolation="nearest", aspect="auto")
        for (row, column), text in texts.items() if written else ():
            colour = "white" if fractions[row, column] > 0.45 * top else "black"
            axes.text(column, row, text, color=colour, ha="center", va="center")
        axes.set_xticks(range(size), names, rotation=0 if upright else 90)
        axes.set_yticks(range(size), names)
        axes.set(xlabel="Predicted", ylabel="Actual")
        axes.grid(False)
        bar = figure.colorbar(image, ax=axes, label=f"Share of {_OF[shares.of]}", aspect=30)
        ticks = [top * part for part in (0, 0.05, 0.25, 0.5, 1)]
        bar.set_ticks(ticks, labels=[percent(tick, 2) for tick in ticks])

    caption = "The diagonal is right; colour anywhere else is a mistake."
    if written and not write_shares:
        caption += f" Numbers are {'sums of weights' if record.roles.weight else 'rows'}."
    if size < len(record.labels):
        caption += f" Of {len(record.labels):,} classes, these {size} are in the most mistakes."
    if key:
        caption += f" Class {'; '.join(key)}."
    mistakes = (
        f"{shorten(str(record.labels[row]), 40)} is taken for "
        f"{shorten(str(record.labels[column]), 40)}: {number(float(model.matrix[row, column]))}."
        for row, column in model.mistakes[:3]
    )
    summary = f"{count(size, 'class', 'classes')}; accuracy {percent(model.overall['accuracy'])}."
    height = (2.4 if size <= 10 else 2.8) + (0 if upright else 0.06 * max(map(span, names)))
    title = short_names([own.model for own in record.models], 120)[at]
    return Chart(title, caption, " ".join([summary, *mistakes]), height, draw, key)
