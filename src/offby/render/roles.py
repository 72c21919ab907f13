"""Say which column played which part, and which rows were set aside."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from offby.batch import TIMES, Grouping, Roles, RowCounts
from offby.wording import column_name, count, listed


def roles_and_rows(
    roles: Roles, rows: RowCounts, tested: Sequence[Grouping] = (), is_brief: bool = False
) -> list[str]:
    parts: dict[str, Sequence[str | None]] = {
        "Actual": [roles.actual],
        "Id": roles.id,
        "Weight": [roles.weight],
        "Segments": roles.by,
        "Series": roles.cluster,
        "Clusters": _columns(tested, "entity"),
        "Folds": _columns(tested, "repeat", "fold"),
        "Time": _columns(tested, *TIMES) or [roles.time],
        "Cutoff": [roles.cutoff],
    }
    named = {
        part: [column_name(n) for n in names if n is not None] for part, names in parts.items()
    }
    sentences = [f"{part}: {listed(names, 12)}." for part, names in named.items() if names]
    return sentences + _ignored(roles, is_brief) + rows_set_aside(rows)


def _ignored(roles: Roles, is_brief: bool) -> list[str]:
    """Columns with one reason share it. In brief, a few stand for the rest."""
    by_reason: dict[str, list[str]] = {}
    for name, why in roles.ignored.items():
        by_reason.setdefault(why, []).append(column_name(name))
    most = 12 if not is_brief else 3 if len(by_reason) <= 2 else 1
    groups = [
        f"{listed(names, most + (len(names) == most + 1))} ({why})"
        for why, names in by_reason.items()
    ]
    return [f"Ignored: {'; '.join(groups)}."] * bool(groups)


def rows_set_aside(rows: RowCounts) -> list[str]:
    sentences = []
    if skipped := [f"{why} ({amount:,})" for why, amount in rows.skipped.items()]:
        sentences.append(f"Skipped: {listed(skipped, 12)}.")
    if rows.zero_weight:
        sentences.append(f"Not counted: {count(rows.zero_weight, 'row')} of weight 0.")
    return sentences


def roles_as_data(roles: Roles, tested: Sequence[Grouping] = ()) -> dict[str, Any]:
    """The roles for JSON, with the guesses that the tests used."""
    columns = asdict(roles)
    for name in ("groupings", "kind", "columns", "scan", "not_scanned"):
        del columns[name]
    columns["cluster"] = [*roles.cluster, *_columns(tested, "entity")]
    columns["time"] = roles.time or next(reversed(_columns(tested, *TIMES)), None)
    return columns | {"folds": _columns(tested, "repeat", "fold")}


def _columns(groupings: Sequence[Grouping], *kinds: str) -> list[str]:
    return list(dict.fromkeys(name for g in groupings if g.kind in kinds for name in g.columns))
