"""`InputError.suggestion`, and the command line that is printed for it."""

import json
import pickle
import shlex
import subprocess

import pytest
import typer

import offby
from offby import InputError
from offby.cli.main import app, main
from offby.cli.suggestion import format_command
from offby.errors import OPTION_NAMES, create_question

PROGRAM = typer.main.get_command(app)


def format_line(arguments, **suggestion):
    return format_command(PROGRAM, shlex.split(arguments), create_question("?", suggestion))


def test_an_ordinary_error_has_no_suggestion():
    assert InputError("Pass --actual.").suggestion is None


def test_a_question_survives_pickling():
    error = create_question("Ambiguous.", {"models": ["--by"]}, {"--by": "a model"})
    restored = pickle.loads(pickle.dumps(error))
    assert restored.suggestion == {"models": ["--by"]}
    assert "'--by'  a model" in str(restored)
    assert str(restored).endswith("models=['--by']")


@pytest.mark.parametrize(
    ("arguments", "suggestion", "expected"),
    [
        (
            "compare 'a b.csv' --details --metric=mae",
            {"actual": "y", "models": ["A", "B"]},
            "compare 'a b.csv' --details --metric mae --actual y --model A --model B",
        ),
        (
            "compare --model p --unit --model a.csv",
            {"long": ("name", "p"), "models": ["A"]},
            "compare --unit --model a.csv --long name p --model A",
        ),
        ("compare -- -a.csv", {"id": ["k"], "time": False}, "compare --id k --time none -- -a.csv"),
        ("explain a.csv", {"models": ["A"], "by": ["site"]}, "explain a.csv --model A"),
        (
            "compare a.csv --where k=1 --where t=a",
            {"where": {"t": "b"}, "quantiles": [0.1, 0.9]},
            "compare a.csv --where k=1 --where t=b --quantiles 0.1,0.9",
        ),
        (
            "compare a.csv",
            {"models": {"model": {"<=50K": "a=b"}, "m:1": {0: "c"}}},
            r"compare a.csv --class-column '<\=50K=a=b' --class-column 'm\:1:0=c'",
        ),
    ],
)
def test_the_command_keeps_the_other_arguments(arguments, suggestion, expected):
    assert format_line(arguments, **suggestion) == f"offby {expected}"


@pytest.mark.parametrize("name", ["it's", 'a,"b"', "$(id) `id`!", "a\nb\x1b[2J'\\1", "\u202eé"])
def test_a_shell_reads_names_back_unchanged(name):
    line = format_line("compare a.csv", actual=name)
    assert line.isprintable()
    script = f'offby() {{ printf %s "$4"; }}; {line}'
    assert subprocess.check_output(["bash", "-c", script]).decode() == name


@pytest.mark.parametrize("name", ["xgb --fast", "xgb --seed 1"])
def test_a_model_name_is_not_rewritten_as_a_keyword(name):
    with pytest.raises(InputError, match=name):
        offby.compare([1.0, 2, 3], {name: [None, None, None], "B": [1, 2, 3]})


def test_only_options_are_rewritten_as_keywords():
    assert str(InputError("In a --fast.csv or b --slow, use --model.")).endswith(
        "a --fast.csv or b --slow, use models=."
    )
    options = {
        option
        for command in PROGRAM.commands.values()
        for parameter in command.params
        for option in parameter.opts
    }
    assert {f"--{name}" for name in OPTION_NAMES} <= options


@pytest.fixture
def matches(tmp_path):
    path = tmp_path / "matches.csv"
    path.write_text(
        "actual,home_win,draw,away_win,h2,d2,a2\n"
        "H,0.5,0.25,0.25,1,0,0\nD,0.5,0.25,0.25,0.5,0.5,0\nA,0.25,0.25,0.5,0,0,1\n"
    )
    return str(path)


def test_class_columns_assign_probabilities_to_classes(matches, capsys):
    assignments = ["D=draw", "H=home_win", "A=away_win", "B:H=h2", "B:D=d2", "B:A=a2"]
    options = [f"--class-column={assignment}" for assignment in assignments]
    assert main(["compare", matches, "--metric=log_loss", "--format=json", *options]) == 0
    scores = {row["model"]: row["value"] for row in json.loads(capsys.readouterr().out)["scores"]}
    log_2 = 0.6931471805599453
    assert scores == pytest.approx({"model": 4 * log_2 / 3, "B": log_2 / 3})


@pytest.mark.parametrize(
    ("assignments", "message"),
    [(["draw"], "takes CLASS=COL"), (["D=draw", "D=d2"], "twice"), (["D=tie"], "no column 'tie'")],
)
def test_bad_class_columns_are_rejected(matches, capsys, assignments, message):
    assert main(["compare", matches, *(f"--class-column={text}" for text in assignments)]) == 2
    assert message in capsys.readouterr().err


def test_a_fractional_outcome_is_located(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("actual,A\n0,0.2\n1,0.7\n0.5,0.4\n1,0.9\n")
    assert main(["compare", str(path), "--metric", "brier"]) == 2
    message = capsys.readouterr().err
    assert "line 4, column 'actual' is 0.5" in message
    assert "offby compare" not in message
