"""The report as Chromium and Firefox lay it out: on a desktop, on a phone and on paper."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from needs import require
from scipy.special import expit

import offby

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
FAULTS = Path(__file__).with_name("layout_faults.js").read_text(encoding="utf-8")
SIZES = {"desktop": (1280, 900), "phone": (390, 844), "paper": (688, 1016)}  # A4, less its margins
KINDS = ["numbers", "pricing", "quantiles", "chances", "labels", "long names", "confusion", "gate"]
LONG = "experiments_2026_gradient_boosting_LightGBM_tuned_depth{}_lr0.05_seed-01"


def result_of(kind):
    rng = np.random.default_rng(0)
    mean, days = rng.gamma(4, 25, 4000), np.datetime64("2026-01-01") + np.arange(4000) // 20
    y = mean + rng.normal(0, 10, 4000)
    numbers = {"old": mean + rng.normal(0, 9, 4000), "new": mean + rng.normal(0, 5, 4000)}
    chances = {name: expit((own - 100) / 20) for name, own in numbers.items()}
    outcomes = rng.random(4000) < expit((mean - 100) / 20)
    match kind:
        case "numbers":
            return offby.compare(y, numbers, time=days, unit="EUR/MWh")
        case "pricing":
            rates = {name: np.abs(own) / 500 for name, own in numbers.items()}
            return offby.compare(rng.poisson(mean / 500), rates, metrics="poisson_deviance")
        case "quantiles":
            bands = {name: np.add.outer(own, [-15, 0, 15]) for name, own in numbers.items()}
            return offby.compare(y, bands, quantiles=[0.1, 0.5, 0.9])
        case "chances":
            return offby.compare(outcomes, chances)
        case "labels":
            return offby.compare(outcomes, {name: own > 0.5 for name, own in chances.items()})
        case "long names":
            models = {LONG.format(k): mean + rng.normal(0, 5 + k / 4, 4000) for k in range(12)}
            return offby.compare(y, models, by={"region": np.arange(4000) % 200})
        case "confusion":
            labels = [np.clip(own // 10, 0, 25).astype(int) for own in (y, *numbers.values())]
            return offby.confusion(labels[0], dict(zip(numbers, labels[1:], strict=True)))
    return offby.gate(y, numbers, champion="old", challenger="new", margin="1%")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each report, and a copy with its rules for print on screen, where they can be measured."""
    folder = tmp_path_factory.mktemp("reports")
    for kind in KINDS:
        text = result_of(kind).to_html(folder / f"{kind}.html")
        assert len(text.encode()) < 1_000_000
        text = text.replace("@media screen", "@media speech").replace("@media print", "@media all")
        (folder / f"{kind} paper.html").write_text(text, encoding="utf-8")
    return folder


def pages(folder):
    for kind in KINDS:
        for medium, size in SIZES.items():
            yield folder / f"{kind}{' paper' * (medium == 'paper')}.html", medium, size


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    require(program and importlib.util.find_spec("playwright"), "Chromium or Playwright is absent")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


def test_layout_in_chromium(chromium, folder):
    page, faults = chromium.new_page(), {}
    for path, medium, (width, height) in pages(folder):
        page.set_viewport_size({"width": width, "height": height})
        page.goto(path.as_uri())
        faults[path.stem, medium] = page.evaluate(FAULTS, medium)
    assert {place: own for place, own in faults.items() if own} == {}


def test_layout_in_firefox(folder, monkeypatch):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program and importlib.util.find_spec("marionette_driver"), "Firefox is absent")
    from marionette_driver.marionette import Marionette

    monkeypatch.chdir(folder)
    firefox, faults = Marionette(bin=program, headless=True, port=0, gecko_log="log.txt"), {}
    try:
        firefox.start_session()
        for path, medium, (width, height) in pages(folder):
            # Its window cannot be as narrow as a phone, or as tall as a page.
            frame = f'<iframe src="{path.name}" width="{width}" height="{height}" style="border:0">'
            (folder / "frame.html").write_text(frame)
            firefox.navigate((folder / "frame.html").as_uri())
            firefox.switch_to_frame(0)
            script = f"return ({FAULTS})(arguments[0])"
            faults[path.stem, medium] = firefox.execute_script(script, [medium])
            firefox.switch_to_frame()
    finally:
        firefox.quit(in_app=False)
        firefox.cleanup()
    assert {place: own for place, own in faults.items() if own} == {}


def test_arrow_keys_scroll_a_wide_table(chromium, folder):
    page = chromium.new_page(viewport={"width": 390, "height": 844})
    page.goto((folder / "long names.html").as_uri())
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    page.wait_for_function("() => document.querySelector('.scroll').scrollLeft > 0", timeout=5000)


@pytest.mark.parametrize(
    ("kind", "words"),
    [("pricing", ["Poisson deviance", "Calibration", "Double lift"]), ("long names", ["Model 1"])],
)
def test_the_first_printed_page_stands_alone(chromium, folder, tmp_path, kind, words):
    require(shutil.which("pdftotext"), "pdftotext is absent")
    page = chromium.new_page()
    page.goto((folder / f"{kind}.html").as_uri())
    page.pdf(path=tmp_path / "a.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-l", "1", tmp_path / "a.pdf", "-"], text=True)
    text = " ".join(text.split())
    assert [own for own in ["lower is better", "be chance", *words] if own not in text] == []


@pytest.mark.parametrize(("kind", "scheme"), [("comparison", "dark"), ("confusion", "light")])
def test_awkward_text_stays_offline_and_within_a_phone(
    chromium, tmp_path, awkward_report, awkward_names, kind, scheme
):
    path = tmp_path / "report.html"
    if kind == "comparison":
        path.write_text(awkward_report, encoding="utf-8")
    else:
        offby.confusion(awkward_names, {awkward_names[-1]: awkward_names[::-1]}).to_html(path)
    page = chromium.new_page(viewport={"width": 360, "height": 740}, color_scheme=scheme)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.goto(path.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert complaints == []
    faults = page.evaluate(FAULTS, "phone")
    assert [own for own in faults if "cut off" in own or "sideways" in own] == []
    ink = page.eval_on_selector("svg text", "text => getComputedStyle(text).fill")
    assert ink == page.evaluate("getComputedStyle(document.body).color")
