"""Answer all that the charts will ask, in two passes."""

from offby.batch import ROW_ORDER
from offby.comparison.charts.binning import bin_rows
from offby.comparison.diagnosis.calibration import calibrate_models, lift_pair
from offby.comparison.diagnosis.decomposition import questions_for
from offby.comparison.diagnosis.murphy import trace_curves
from offby.comparison.diagnosis.over_time import follow_losses
from offby.comparison.diagnosis.profiles import profile_classes, profile_models, profile_ratio
from offby.comparison.diagnosis.subject import Question, Subject


def prepare_charts(subject: Subject) -> None:
    record = subject.record
    if not subject.can_reread:
        return
    first: list[Question] = [(bin_rows,)] * (record.roles.kind == "number")
    second: list[Question] = []
    has_many_classes = bool(record.classes and len(record.classes.labels) > 2)
    if record.roles.kind in ("number", "probability"):
        first += [(profile_models,), *[(profile_classes,)] * has_many_classes]
    if record.has_level:
        first += questions_for(record)
        second.append((calibrate_models,))
    if (record.has_level and not has_many_classes) or record.roles.kind == "quantile":
        first.append((trace_curves, record.charted))
    if record.has_level and not has_many_classes and len(record.models) > 1:
        first.append((profile_ratio, *record.charted[:2]))
        second.append((lift_pair, *record.charted[:2]))
    if record.row_metric and subject.overview.time not in (None, ROW_ORDER):
        first.append((follow_losses,))
    subject.prepare(list(dict.fromkeys(first)))
    subject.prepare(second)
