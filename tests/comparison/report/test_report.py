"""The report's content and size, and where it may be written."""

import html
import pickle
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import offby
from offby.cli.main import main

pytestmark = pytest.mark.filterwarnings("error")

TABLE = {"actual": [1.0, 2, 3], "A": [1.0, 2, 4], "B": [2.0, 3, 3]}
Y, P = np.random.default_rng(0).normal(size=(2, 2500))


def test_sections_come_in_order_with_warnings_first(awkward, awkward_report):
    titles = ["Answer", "At a glance", "Findings", "Scores", "Differences", "Why", "Segments"]
    titles += ["Worst rows", "What was read", "Method"]
    assert re.findall("<h2>(.*?)</h2>", awkward_report) == titles
    dropped = next(f.message for f in awkward.findings if f.kind == "rows_dropped")
    assert awkward_report.index(html.escape(dropped)) < awkward_report.index('class="lead"')
    described = re.findall('<svg [^>]*role="img" aria-label="[^"]+"', awkward_report)
    assert len(described) == awkward_report.count("<svg") > 6


def test_users_text_is_escaped(awkward_report):
    assert not re.search("<(img|b|i|script)[ >]", awkward_report)
    report = offby.compare(Y, {"_hidden $x^$": P, "模型 予測": 2 * P}).to_html()
    assert ">_hidden $x^$</text>" in report and ">模型 予測</text>" in report


@pytest.mark.parametrize(
    ("y", "models", "options", "chart"),
    [
        pytest.param([1], {"A": [2]}, {}, "tolerance", id="one row of one model"),
        pytest.param(0 * Y, {"A": 0 * Y, "B": 0 * Y}, {}, "calibration", id="nothing but zeros"),
        pytest.param(Y.round(), {"A": P, "B": Y}, {"metrics": ["mape"]}, "murphy", id="undefined"),
        pytest.param(Y, {"A": P, "B": Y}, {"interval": "none"}, "lead", id="no intervals"),
        pytest.param(Y * 1e200, {"A": P * 1e200, "B": P}, {}, "calibration", id="huge"),
        pytest.param(Y * 1e-200, {"A": P * 1e-200}, {}, "predicted", id="tiny"),
        pytest.param(Y * 1e307, {"A": P * 1e307}, {}, "worst_rows", id="too large to draw"),
    ],
)
def test_odd_comparisons_have_a_report(y, models, options, chart):
    assert f'id="chart-{chart}"' in offby.compare(y, models, **options).to_html()


@pytest.mark.parametrize(("models", "segments"), [(50, 24), (2, 100_000)])
def test_under_one_megabyte(models, segments):
    random = np.random.default_rng(0)
    y = random.normal(size=max(segments, 5000))
    named = {f"{k} " + "long name " * 8: y + random.normal(size=len(y)) for k in range(models)}
    result = offby.compare(y, named, by=np.arange(len(y)) % segments)
    assert len(result.to_html().encode()) < 1_000_000


def test_a_pickle_has_the_charts_and_not_the_rows():
    y, p = np.random.default_rng(0).normal(1000, 5, (2, 200_000))
    result = offby.compare(y, {"A": p})
    saved = pickle.dumps(result)
    assert len(saved) < y.nbytes / 4
    assert pickle.loads(saved).to_html() == result.to_html()


def test_scores_can_be_pickled_after_their_file_is_gone(tmp_path):
    pl.DataFrame(TABLE).write_parquet(path := tmp_path / "in.parquet")
    result = offby.compare(path, kind="number")
    path.unlink()
    copy = pickle.loads(pickle.dumps(result))
    assert copy.value("A", "mae") == 1 / 3
    with pytest.raises(offby.InputError):
        copy.to_html(tmp_path / "out.html")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("given", [lambda p: p, lambda p: p.parent, lambda p: [p], pl.scan_parquet])
def test_never_written_over_an_input(tmp_path, given):
    pl.DataFrame(TABLE).write_parquet(part := tmp_path / "part.parquet")
    before = part.read_bytes()
    with pytest.raises(offby.InputError, match="an input"):
        offby.compare(given(part)).to_html(part)
    assert part.read_bytes() == before


def run(*arguments, cwd):
    command = [sys.executable, "-m", "offby", *arguments]
    table = pl.DataFrame(TABLE).write_csv()
    return subprocess.run(command, input=table, cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize(("command", "charts"), [("compare", 6), ("confusion", 1)])
def test_the_command_reports_on_standard_input(tmp_path, command, charts):
    models = ["--model", "A", *["--model", "B"] * (command == "compare")]
    done = run(command, "-", *models, "--format", "json", "--report", "out.html", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "Wrote the report to out.html.\n")
    assert done.stdout.startswith("{")
    assert (tmp_path / "out.html").read_text(encoding="utf-8").count("<figure") == charts


def test_the_destination_is_checked_before_the_input(tmp_path):
    done = run("compare", "absent.csv", "--report", "nowhere/out.html", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "there is no folder nowhere" in done.stderr


def test_matplotlib_loads_only_for_charts_and_pyplot_never():
    script = """if True:
        import sys, offby
        result = offby.compare([1, 2], {"A": [1, 3]})
        repr(result), offby.confusion([1, 2], [1, 1])
        assert "matplotlib" not in sys.modules
        result.plot("tolerance")
        assert "matplotlib.pyplot" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_confusion_report_of_many_classes_is_small():
    y, p = np.random.default_rng(0).integers(0, 500, (2, 20_000))
    report = offby.confusion(y, p).to_html()
    assert "Of 500 classes, these 14 are in the most mistakes" in report
    assert len(report) < 200_000


def text_of(report):
    return html.unescape(re.sub("<style.*?</style>|<[^>]+>", " ", report, flags=re.DOTALL))


@pytest.mark.parametrize("command", ["compare", "gate", "confusion"])
def test_no_folder_and_no_advice_about_options(tmp_path, capsys, command):
    (folder := tmp_path / "Acme layoffs").mkdir()
    y = np.arange(60) % 3
    pl.DataFrame({"id": range(60), "actual": y, "weight": 1.5}).write_csv(folder / "truth.csv")
    for name, step in ("old", 5), ("new", 30):
        wrong = (y + (np.arange(60) % step == 0)) % 3
        pl.DataFrame({"id": range(60), "pred": wrong}).write_csv(folder / f"{name}.csv")
    files = [str(folder / f"{name}.csv") for name in ("truth", "old", "new")]
    pair = ["--champion", "old", "--challenger", "new", "--margin", "1%", "--metric", "mae"]
    main([command, *files, *pair * (command == "gate"), "--report", str(tmp_path / "r.html")])
    printed, report = "".join(capsys.readouterr()), (tmp_path / "r.html").read_text("utf-8")
    assert "Acme" in printed and "--weight" in printed
    assert "Acme" not in report and "--" not in text_of(report)
    assert "The predictions in old.csv are" in report


def test_a_gate_s_report_opens_with_its_decision():
    result = offby.gate(Y, {"old": P, "new": Y + P / 2}, champion="old", challenger="new", margin=0)
    opening = "new may replace old. new is better than old on root mean squared error"
    assert re.search('class="lead">([^<]*)', result.to_html())[1].startswith(opening)


def test_abbreviations_are_spelled_out_where_they_first_appear():
    text = " ".join(text_of(offby.compare(Y, {"A": P, "B": Y + P}).to_html()).split())
    for short, full in [
        ("MAE", "absolute error"),
        ("RMSE", "squared error"),
        ("MSE", "squared error"),
        ("R²", "variance explained"),
    ]:
        assert text[: re.search(rf"\b{short}", text).start()].endswith(f"{full} (")


def test_a_chart_s_description_calls_a_gap_a_gap(five_rows):
    label = re.search('aria-label="Is the lead real[^"]*', five_rows().to_html())[0]
    assert "MAE of B minus that of A is 0.2 " in label
