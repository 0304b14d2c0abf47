"""The built site in Chromium, which may reach nothing but the local server that holds it."""

import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from analysis_lib.shapes import draw_axis_ratios, project

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[2]
PAGES = [f"{page}.html" for page in re.findall(r"(?:file|root): (\S+)", (ROOT / "_toc.yml").read_text())]
PHONE = {"width": 375, "height": 740}


@pytest.fixture(scope="module")
def site():
    return Path(os.environ["DWARFBOOK_SITE"]).resolve()


@pytest.fixture(scope="module")
def address(site):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()


@pytest.fixture(scope="module")
def browser():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "install Chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[offline])


@pytest.fixture
def page(browser, address):
    """A phone's page, which fails its test on any error or outside request."""
    page, faults = browser.new_page(base_url=address, viewport=PHONE), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.mark.parametrize("name", PAGES)
def test_a_page_loads_typesets_and_fits_a_phone(page, name):
    page.goto(name)
    if page.locator(".math").count():
        page.evaluate("MathJax.startup.promise")
        assert page.locator(".math:not(:has(mjx-container))").count() == 0
        assert page.locator("mjx-merror, mjx-mtext[style*='red']").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.parametrize("name", PAGES)
def test_a_page_has_no_litter_or_broken_links(site, name):
    source = (site / name).read_text("utf-8")
    assert not re.search(rf"/tmp/|/root/|/home/|site-packages|{re.escape(str(ROOT))}", source)
    soup = BeautifulSoup(source, "html.parser")
    for output in soup.select(".cell_output"):
        assert not re.search(r"Warning|Traceback|it/s|%\||<Figure|<Axes|np\.float", output.get_text())
    assert all(pasted.get_text() not in ("", "nan") for pasted in soup.select(".pasted-text"))
    assert all(len(image.get("alt", "")) > 20 and "_images" not in image["alt"] for image in soup.select("article img"))
    for link in soup.select("a[href], img[src]"):
        target = urlsplit(link.get("href") or link.get("src", ""))
        if not target.scheme:
            file = (site / name).parent / unquote(target.path) if target.path else site / name
            assert file.exists(), target
            assert not target.fragment or f'id="{unquote(target.fragment)}"' in file.read_text("utf-8"), target


def test_no_chapter_warned(site):
    notebooks = list((site.parent / "notebooks").glob("*.ipynb"))
    assert notebooks
    for path in notebooks:
        outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", [])]
        assert [output.text for output in outputs if output.get("name") == "stderr"] == [], path.name


def test_the_menu_opens_on_a_phone(page):
    page.goto("book/intro.html")
    page.locator("button.primary-toggle:visible").first.click()
    page.locator("nav.bd-links:visible").get_by_role("link", name="Glossary").click()
    expect(page).to_have_url(re.compile("glossary"))


def test_search_finds_a_chapter(page):
    page.goto("search.html?q=isophote")
    expect(page.locator("#search-results a[href*='profiles']").first).to_be_visible()


def test_a_chapter_downloads_as_a_notebook_that_can_be_rerun(page):
    page.goto("book/shapes/inference.html")
    link = page.locator("a.btn-download-source-button").first.evaluate("link => link.href")
    assert page.request.get(link).body() == (ROOT / "book/shapes/inference.ipynb").read_bytes()


def slide(figure, **values):
    for name, value in values.items():
        figure.locator(f"input[name={name}]").fill(str(value))
    return figure.locator(".reading").inner_text()


def test_the_ellipsoid_turns_and_agrees_with_the_library(page):
    page.goto("book/shapes/inference.html")
    figure = page.locator("[data-figure=ellipsoid]")
    reading = slide(figure, b=0.6, c=0.2, theta=50, phi=110)
    assert float(reading.split()[-1]) == pytest.approx(project(0.6, 0.2, *np.radians([50, 110])), abs=1e-3)
    figure.locator("svg").first.drag_to(figure.locator(".reading"))
    assert figure.locator(".reading").inner_text() != reading


def test_the_population_slides_and_agrees_with_the_library(page):
    page.goto("book/shapes/inference.html")
    reading = slide(page.locator("[data-figure=population]"), b=0.5, c=0.4, sigmaB=0.2, sigmaC=0.1)
    expected = draw_axis_ratios((0.5, 0.4, 0.2, 0.1), 50_000, np.random.default_rng(0)).mean()
    assert float(reading.split()[-1]) == pytest.approx(expected, abs=0.012)


def test_the_forecast_tightens_with_hosts(page):
    page.goto("book/quenching/quenched_fraction.html")
    figure = page.locator("[data-figure=forecast]")
    lengths = []
    for doublings in (0, 6):
        slide(figure, doublings=doublings)
        lengths.append(figure.locator("polyline[stroke-width='3']").last.evaluate("bar => bar.getTotalLength()"))
    assert lengths[1] < lengths[0]
