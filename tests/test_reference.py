"""The reference pages keep up with the code."""

import inspect
import json
from pathlib import Path

import offby
from offby.cli.main import main
from offby.comparison.charts import gallery
from offby.metrics import plain_names

ROOT = Path(__file__).resolve().parents[1]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_metrics_page_is_the_catalogue(capsys):
    main(["metrics", "--format", "markdown"])
    assert page("docs/metrics.md").endswith(capsys.readouterr().out)


def test_every_metric_has_a_function_and_a_meaning(capsys):
    main(["metrics", "--format", "json"])
    names = [entry["name"] for entry in json.loads(capsys.readouterr().out)["metrics"]]
    assert set(names) <= set(offby.__all__)
    assert set(names) <= set(plain_names._PLAIN)
    assert f"any of {len(names)} metrics" in page("README.md")


def test_every_chart_is_listed():
    for kind in gallery._CHARTS:
        assert f'"{kind}"' in offby.Comparison.plot.__doc__
        assert f"`{kind}`" in page("docs/report.md").replace('"', "")


def test_the_api_page_covers_every_public_name():
    names = [*offby.__all__, "data", "models", *inspect.getfullargspec(offby.compare).kwonlyargs]
    for kind in (getattr(offby, name) for name in offby.__all__):
        if inspect.isclass(kind) and not issubclass(kind, BaseException):
            names += [f".{name}" for name in dir(kind) if not name.startswith("_")]
    assert [name for name in names if f"`{name}" not in page("docs/api.md")] == []


def test_ci_runs_the_test_command_of_the_readme():
    [command] = [line for line in page("README.md").splitlines() if "bin/pytest" in line]
    assert command in page(".ci/run")
