"""Remake docs/report.png, the top of the report on doctor_visits.csv.

Needs playwright, and chromium on PATH. Run it from the repository's root.
"""

import io
import shutil

from PIL import Image
from playwright.sync_api import sync_playwright

import offby

WIDTH = 1000
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

result = offby.compare(
    "examples/doctor_visits.csv", actual="actual", unit="visits", cluster="person_id"
)
with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
    page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5)
    page.set_content(result.to_html())
    page.add_style_tag(content="body{padding:1.6rem 2rem}")
    bottom = page.locator("#scores").bounding_box()["y"]
    top = page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom})
    browser.close()

image = Image.open(io.BytesIO(top)).convert("RGB")
image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save("docs/report.png", optimize=True)
