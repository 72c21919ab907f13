"""Confusion matrices for other programs."""

from dataclasses import asdict
from typing import Any

from offby.classes.mistakes import describe_mistakes
from offby.classes.page import summary
from offby.classes.record import ConfusionRecord, Shares
from offby.comparison.views import data as compared
from offby.render import data

_TESTS = ("columns", "level", "method", "scores", "differences", "verdicts")


def to_dict(record: ConfusionRecord, shares: Shares | None = None) -> dict[str, Any]:
    """`models` always has an entry for each model. A lone model's is at the top level as well."""
    roles = asdict(record.roles)
    entries = [_entry(record, at, shares) for at in range(len(record.models))]
    head = {
        "schema": 1,
        "summary": summary(record),
        "source": record.source,
        "rows": asdict(record.rows),
        "columns": {role: roles[role] for role in ("actual", "models", "weight", "id", "ignored")},
        "notes": record.notes,
        "labels": record.labels,
        "shares_of": shares and shares.of,
    }
    findings = data.to_plain([finding.to_dict() for finding in record.findings])
    lone = entries[0] if len(entries) == 1 else {}
    tested = compared.to_dict(record.comparison) if record.comparison else {}
    tests = {name: tested[name] for name in _TESTS if name in tested}
    mistakes = {"mistakes": " ".join(describe_mistakes(record))}
    return {
        **data.to_plain(head),
        **lone,
        "models": entries,
        **tests,
        **mistakes,
        "findings": findings,
    }


def _entry(record: ConfusionRecord, at: int, shares: Shares | None) -> dict[str, Any]:
    model = record.models[at]
    measures = {
        **model.overall,
        "ranks": {name: ranks[at] or None for name, ranks in record.ranks.items()},
        **model.per_class,
        "support": model.support,
        "macro": model.macro,
        "weighted": model.weighted,
        **({"shares": shares.matrices[at]} if shares else {}),
    }
    return {"model": model.model, "matrix": model.matrix.tolist(), **data.to_plain(measures)}


def to_csv(record: ConfusionRecord, shares: Shares | None = None) -> str:
    """A row for each cell of each model's matrix."""
    columns = ["model", "actual", "predicted", "weight" if record.roles.weight else "count"]
    rows = (
        [model.model, actual, predicted, amount, *([shares.matrices[at][r, c]] if shares else [])]
        for at, model in enumerate(record.models)
        for r, (actual, amounts) in enumerate(zip(record.labels, model.matrix, strict=True))
        for c, (predicted, amount) in enumerate(zip(record.labels, amounts.tolist(), strict=True))
    )
    return data.to_csv([*columns, f"share_of_{shares.of}"] if shares else columns, rows)
