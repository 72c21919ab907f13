"""What a scan shows: where the leader loses or, if it is alone, where it is biased."""

from collections.abc import Iterator, Sequence

from offby.comparison.record import MAX_SCAN_FINDINGS, ScanRecord, Shortfall
from offby.finding import Finding
from offby.wording import count


def find(scan: ScanRecord, models: Sequence[str]) -> Iterator[Finding]:
    surest: dict[tuple[str, str], Shortfall] = {}
    for own in scan.shortfalls:
        surest.setdefault((own.column, own.value), own)
    model = models[scan.model]
    for own in list(surest.values())[:MAX_SCAN_FINDINGS]:
        where = f"where {own.column} is {own.value} ({count(own.rows, 'row')})"
        details = {"column": own.column, "value": own.value, "model": model}
        if own.other is None:
            how = "low" if own.difference > 0 else "high"
            message = f"{model} predicts too {how} {where}, {own.size}."
            yield Finding("biased", message, details | {"models": [model], "too": how})
        else:
            message = f"{model} loses to {models[own.other]} {where}: {own.size}."
            named = {"other": models[own.other], "metric": scan.metric.name}
            yield Finding("loses_in_segment", message, details | named)
