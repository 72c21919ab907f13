"""Say which mistake is the commonest, and where two models differ most."""

import numpy as np

from offby.classes.record import ConfusionRecord
from offby.wording import count, number, percent


def describe_mistakes(record: ConfusionRecord) -> list[str]:
    """Of the most accurate model, and of that against the next."""
    best, *others = (record.models[at] for at in record.standing)

    def amount(value: float) -> str:
        return f"a weight of {number(value)}" if record.roles.weight else count(int(value), "row")

    def mistake(row: int, column: int) -> str:
        return f"{record.labels[row]!r} for {record.labels[column]!r}"

    sentences = []
    if best.mistakes:
        cell = best.mistakes[0]
        size, wrong = best.matrix[cell], best.matrix.sum() - best.matrix.trace()
        is_tied = len(best.mistakes) > 1 and best.matrix[best.mistakes[1]] == size
        sentences.append(
            f"{'One of the commonest mistakes' if is_tied else 'The commonest mistake'} of "
            f"{best.model} is to take {mistake(*cell)}: {amount(size)}, or {percent(size / wrong)} "
            "of its mistakes."
        )
    for rival in others[:1]:
        gaps = np.abs(best.matrix - rival.matrix)
        np.fill_diagonal(gaps, 0)
        if gaps.any():
            row, column = divmod(int(gaps.argmax()), len(gaps))
            sentences.append(
                f"{best.model} and {rival.model} differ most in taking {mistake(row, column)}: "
                f"{amount(best.matrix[row, column])} against {number(rival.matrix[row, column])}."
            )
    return sentences
