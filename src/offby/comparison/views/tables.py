"""The tables of a comparison."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from offby.comparison.record import ComparisonRecord, ScanRecord, Scores, ScoreTable, WorstRow
from offby.metrics.catalogue import MAE, RMSE
from offby.metrics.choosing import name_loss
from offby.metrics.metric import Metric
from offby.metrics.plain_names import introduce
from offby.render.document import Strong, TextColumn, TextTable
from offby.wording import (
    digits_to_tell_apart,
    format_p_number,
    label,
    number,
    percent,
    share,
    square_of,
)


def title(metric: Metric, unit: str | None) -> str:
    if not unit or metric.unit not in ("data", "squared"):
        return metric.label
    return f"{metric.label} ({square_of(unit) if metric.unit == 'squared' else unit})"


def formatter(metric: Metric, scores: Scores, segment: int = 0) -> Callable[[float], str]:
    """Writes a metric's values with enough digits that different ranks look different."""
    one_per_rank = dict(zip(scores.ranks[:, segment], scores.values[:, segment], strict=True))
    digits = digits_to_tell_apart(one_per_rank.values())
    return lambda value: metric.write(value, digits)


def interval(metric: Metric, low: float, high: float) -> str:
    if math.isnan(low) or math.isnan(high):
        return "none"
    return f"{metric.write(low)} to {metric.write(high)}"


def _score_cells(metric: Metric, level: ScoreTable, segment: int) -> list[str]:
    scores = level.scores[metric.name]
    write, cells = formatter(metric, scores, segment), []
    for value, rank in zip(scores.values[:, segment], scores.ranks[:, segment], strict=True):
        if scores.pairwise and np.isnan(value):
            cells.append("")
        elif rank == 0 or len(scores.values) == 1 or metric.name == "mean_error":
            cells.append(write(value))
        else:
            cells.append((Strong if rank == 1 else str)(f"{write(value)} ({rank})"))
    return cells


def _score_columns(record: ComparisonRecord, metrics: Sequence[Metric]) -> Iterator[list[str]]:
    # MSE and R² rank as RMSE does, so one rank among them is enough.
    ranked_losses = set()
    for metric in metrics:
        scores, loss = (
            record.overall.scores[metric.name],
            metric.loss if metric.testable else metric,
        )
        repeat = loss is not None and loss in ranked_losses and record.choices.average == "rows"
        if scores.ranks.any():
            ranked_losses.add(loss)
        if repeat or not isinstance(metric.best, str):
            yield list(map(formatter(metric, scores), scores.values[:, 0]))
        else:
            yield _score_cells(metric, record.overall, 0)


def _pairwise_columns(record: ComparisonRecord) -> dict[str, list[str]]:
    if not (pairwise := record.overall.scores[record.main_metric.name].pairwise):
        return {}
    return {
        "Rows": [f"{rows:,}" for rows in pairwise.counts[:, 0]],
        "Relative skill": [number(skill) for skill in pairwise.relative_skill[:, 0]],
        "Win rate": [percent(rate) for rate in pairwise.win_rate[:, 0]],
    }


def scores_table(record: ComparisonRecord, models: Sequence[int], with_ratio: bool) -> TextTable:
    titles = [title(metric, record.unit) for metric in record.metrics]
    columns = dict(zip(titles, _score_columns(record, record.metrics), strict=True))
    if with_ratio and {MAE, RMSE} <= set(record.metrics) and not record.is_pairwise:
        columns["RMSE/MAE"] = [number(ratio, 3) for ratio in record.rmse_to_mae]
    return by_model(record, _pairwise_columns(record) | columns, models)


def spelled_out_table(
    record: ComparisonRecord, models: Sequence[int], metrics: Sequence[Metric], keys: dict[int, str]
) -> TextTable:
    """For a reader who knows no abbreviation. `keys` are the models' names in the charts."""

    def spell(metric: Metric) -> str:
        name, best = introduce(metric), metric.best
        unit = title(metric, record.unit).removeprefix(metric.label).strip()[1:-1]
        goal = (
            f"{best[:-3]}er is better" if isinstance(best, str) else f"{metric.write(best)} is best"
        )
        return f"{name[0].upper()}{name[1:]}{f' in {unit}' * bool(unit)}; {goal}"

    columns = dict(zip(map(spell, metrics), _score_columns(record, metrics), strict=True))
    if record.is_pairwise and record.main_metric.testable:  # own rows' scores would mislead here
        ranks = record.overall.scores[record.main_metric.name].leading[:, 0]
        columns = {"Rank, head to head": [str(rank or "") for rank in ranks]}
        models = sorted(models, key=lambda model: ranks[model] or len(ranks) + 1)
    named = {"In charts": [keys.get(m, "") for m in range(len(record.models))]} if keys else {}
    return replace(
        by_model(record, named | columns | _pairwise_columns(record), models), caption="Scores"
    )


def by_model(
    record: ComparisonRecord, columns: dict[str, list[str]], models: Sequence[int] = ()
) -> TextTable:
    rows = [
        [record.models[m], *(c[m] for c in columns.values())] for m in models or record.standing
    ]
    return TextTable([TextColumn("Model", "left"), *map(TextColumn, columns)], rows)


def intervals_table(record: ComparisonRecord, metrics: Sequence[Metric]) -> TextTable:
    """Each score's interval and, after a bootstrap, its chance of ranking first."""
    columns = {}
    for metric in metrics:
        scores = record.overall.scores[metric.name]
        ends = zip(scores.low[:, 0], scores.high[:, 0], strict=True)
        columns[title(metric, record.unit)] = [interval(metric, *own) for own in ends]
        if not np.isnan(scores.chance_first).all() and len(record.models) > 1:
            chances = scores.chance_first[:, 0]
            columns[f"First on {metric.label}"] = [
                "none" if math.isnan(chance) else f"{chance:.0%}" for chance in chances
            ]
    return by_model(record, columns)


def relative_table(record: ComparisonRecord, models: Sequence[int]) -> TextTable:
    columns = {
        metric.label: list(map(number, record.overall.scores[metric.name].relative[:, 0]))
        for metric in record.metrics
        if metric.best == "lowest"
    }
    return by_model(record, columns, models)


def orient_pair(record: ComparisonRecord, metric: Metric, model: int, other: int) -> list[float]:
    """`model` minus `other` overall: the difference, its two ends, its p and its adjusted p."""
    table, pair = record.overall.differences_on(metric), record.pair_of(model, other)
    difference, low, high = (own[pair, 0] for own in (table.difference, table.low, table.high))
    forward = record.pairs[pair] == (model, other)
    ends = [difference, low, high] if forward else [-difference, -high, -low]
    return [*ends, table.p_value[pair, 0], table.p_adjusted[pair, 0]]


def leader_on(record: ComparisonRecord, metric: Metric) -> int:
    return int((record.overall.scores[metric.name].leading[:, 0] == 1).argmax())


def references(record: ComparisonRecord, metric: Metric) -> list[int]:
    """The baseline if there is one, and the leader, since the verdict is about its pairs."""
    baseline = record.choices.baseline
    named = [] if baseline is None else [record.models.index(baseline)]
    return list(dict.fromkeys([*named, leader_on(record, metric)]))


def _pairs_to_list(
    record: ComparisonRecord, metric: Metric, most: int
) -> Iterator[tuple[int, int]]:
    ranks, done = record.overall.scores[metric.name].leading[:, 0], []
    for reference in references(record, metric):
        done.append(reference)
        others = [int(m) for m in np.argsort(ranks, kind="stable") if m not in done and ranks[m]]
        yield from ((model, reference) for model in others[:most])


def differences_table(record: ComparisonRecord, metrics: Sequence[Metric], most: int) -> TextTable:
    """The nearest few models, each set against the baseline and against the leader."""
    rows = []
    for metric in metrics:
        ranks = record.overall.scores[metric.name].leading
        standing = record.overall.differences_on(metric).not_beaten[:, 0]
        swept = (standing == (ranks[:, 0] == 1)).all()
        for model, reference in _pairs_to_list(record, metric, most):
            difference, low, high, p, adjusted = orient_pair(record, metric, model, reference)
            pair = f"{record.models[model]} − {record.models[reference]}"
            plain = len(record.pairs) == 1 or (swept and 1 in ranks[[model, reference], 0])
            p_cell = format_p_number(p if plain else adjusted, 1 - record.choices.level)
            p_cell += "" if len(record.pairs) == 1 else " " if plain or math.isnan(p) else "*"
            numbers = metric.write(difference), interval(metric, low, high), p_cell
            rows.append([metric.label, pair, *numbers])
    titles = "Difference", f"{percent(record.choices.level, 4)} interval", "p"
    return TextTable(
        [TextColumn("Metric", "left"), TextColumn("Pair", "left"), *map(TextColumn, titles)],
        rows,
        keys=2,
    )


def segments_table(
    record: ComparisonRecord, metric: Metric, segments: Sequence[int], order: Sequence[int]
) -> TextTable:
    level = record.segments
    assert level is not None and level.labels is not None
    rows = []
    for segment, keys in zip(segments, level.labels[list(segments)].rows(), strict=True):
        cells = _score_cells(metric, level, segment)
        rows.append([*map(label, keys), f"{level.counts[segment]:,}", *(cells[m] for m in order)])
    by = [TextColumn(name, "left") for name in record.roles.by]
    columns = [*by, TextColumn("Rows"), *(TextColumn(record.models[m]) for m in order)]
    return TextTable(columns, rows, keys=len(by))


def wins_table(record: ComparisonRecord, metrics: Sequence[Metric]) -> TextTable:
    assert record.segment_summary is not None
    wins = record.segment_summary.wins
    return by_model(record, {m.label: [f"{n:,}" for n in wins[m.name]] for m in metrics})


def scan_table(record: ComparisonRecord, scan: ScanRecord, most: int) -> TextTable:
    columns = [TextColumn("Column", "left"), TextColumn("Value", "left"), TextColumn("Rows")]
    columns += [TextColumn("Loses to", "left")] * bool(scan.rivals)
    size = f"Difference in {scan.metric.label}" if scan.rivals else scan.metric.label
    rows = [
        [
            *(own.column, own.value, f"{own.rows:,}"),
            *([] if own.other is None else [record.models[own.other]]),
            *(
                scan.metric.write(own.difference),
                format_p_number(own.p_adjusted, 1 - record.choices.level),
            ),
        ]
        for own in scan.shortfalls[:most]
    ]
    return TextTable([*columns, TextColumn(size), TextColumn("p")], rows, keys=2)


def _of_rows(
    record: ComparisonRecord, rows: Sequence[WorstRow], columns: dict[str, list[str]]
) -> TextTable:
    """Rows go by their ids, series and times, and by their numbers only where they have none."""
    keys = [name for name in record.roles.keys if name not in record.roles.ignored]
    named = [name for name in keys if name in record.identify(rows[0])]
    is_identified = bool(record.roles.id or record.roles.time)
    labels = [
        (name, [label(row.keys[name]) for row in rows]) for name in dict.fromkeys(named + keys)
    ]
    numbers = [("Row", [str(row.row) for row in rows])] * (not is_identified)
    weights = {"Weight": [number(row.weight) for row in rows]} if record.roles.weight else {}
    titles = [TextColumn(name, "left") for name, _ in numbers + labels]
    cells = [own for _, own in (*numbers, *labels, *columns.items(), *weights.items())]
    lines = [list(line) for line in zip(*cells, strict=True)]
    return TextTable([*titles, *map(TextColumn, [*columns, *weights])], lines)


def rows_table(record: ComparisonRecord, rows: Sequence[WorstRow]) -> TextTable:
    if record.classes:
        columns = {
            "Actual": [label(row.actual) for row in rows],
            "Chance given to it": [number(row.chance) for row in rows],
        }
        return _of_rows(record, rows, columns)
    columns = {
        name.capitalize(): [number(getattr(row, name)) for row in rows]
        for name in ("actual", "predicted", "error")
    }
    loss = name_loss(record.worst_metric)
    columns[f"Share of {loss}"] = [share(row.share_of_loss, "") for row in rows]
    return _of_rows(record, rows, columns)


def deciding_table(
    record: ComparisonRecord, rows: Sequence[WorstRow], pair: tuple[str, str]
) -> TextTable:
    columns = {
        "Actual": [number(row.actual) for row in rows],
        f"{pair[0]} predicts": [number(row.predicted) for row in rows],
        f"{pair[1]} predicts": [number(row.other_predicted) for row in rows],
        f"Share of {pair[0]}'s squared error": [share(r.share_of_squared_error, "") for r in rows],
    }
    return _of_rows(record, rows, columns)
