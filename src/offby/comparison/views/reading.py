"""Say what a comparison read, and what it guessed on the way."""

from offby.batch import ROW_ORDER
from offby.comparison.record import ComparisonRecord
from offby.comparison.views.method import describe_dimensions
from offby.render.roles import roles_and_rows, rows_set_aside
from offby.wording import column_name, count, listed


def _opening(record: ComparisonRecord) -> str:
    models = len(record.models)
    same = "the same " if models > 1 and not record.is_pairwise else ""
    rows = count(record.rows.used, "row")
    return f"{count(models, 'model')} scored on {same}{rows} of {record.source}."


def describe(record: ComparisonRecord, is_brief: bool = False) -> str:
    parts = roles_and_rows(record.roles, record.rows, record.tested, is_brief)
    if is_brief and ROW_ORDER in record.tested:  # in full, the method says so
        parts.append("Neighbouring rows have similar errors, which the tests allow for.")
    return " ".join([_opening(record), *parts, *_skipped(record), *record.notes])


def _skipped(record: ComparisonRecord) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, why in record.scan.skipped.items() if record.scan else ():
        by_reason.setdefault(why, []).append(column_name(name))
    groups = [f"{listed(names, 12)} ({why})" for why, names in by_reason.items()]
    return [f"Not scanned: {'; '.join(groups)}."] * bool(groups)


def tested(record: ComparisonRecord) -> list[str]:
    return [f"The test: {describe_dimensions(record)}."] if record.tested else []


def guesses(record: ComparisonRecord, with_actual: bool) -> list[str]:
    """The few sentences that a single line must carry."""
    actual = record.roles.actual
    sentences = [f"Actual: {actual}."] * (with_actual and actual.lower() != "actual")
    return sentences + tested(record) + rows_set_aside(record.rows) + record.notes
