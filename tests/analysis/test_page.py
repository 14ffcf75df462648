"""The report in a browser: wide, narrow and printed."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from emcomm.analysis.report.plotting import STYLE
from tests.support.browser import chromium
from tests.support.runs import HOSTILE

HEADINGS = "all => all.filter(th => th.checkVisibility()).map(th => th.textContent.trim())"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, isolated, analysis, tmp_path):
    """Sent alone, without the folders beside it."""
    shutil.copy(isolated / "analysis/report.html", tmp_path)
    page, faults, requests = browser.new_page(), [], []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    yield page
    page.close()
    assert not faults
    assert {url for url in requests if not url.startswith("data:")} == {requests[0]}


def shown_images(page):
    return page.locator("img:visible").all()


def fills(page):
    return page.eval_on_selector_all("#map rect", "r => r.map(c => c.getAttribute('fill'))")


def test_names_stay_text_and_the_map_follows_its_controls(page, analysis):
    assert HOSTILE in page.inner_text("h1")
    widths = page.eval_on_selector_all("img:visible", "all => all.map(image => image.naturalWidth)")
    assert len(widths) == len(analysis.figures)
    assert all(widths)
    page.select_option("#map-language", label=f"{HOSTILE}, run 1, community 1")
    final, terms = fills(page), analysis.tables["languages"].terms.iloc[-1]
    assert (len(final), len(set(final))) == (330, terms)
    assert page.inner_text("#map-status") == f"round 400, {terms} terms"
    page.press("#map-round", "Home")
    assert page.inner_text("#map-status").startswith("round 0,")
    assert page.get_attribute("#map-round", "aria-valuetext").startswith("round 0,")
    assert fills(page) != final
    page.check("#map-chips")
    assert len(set(fills(page))) > 300


def test_the_map_matches_its_controls_after_back_and_forward(page):
    page.select_option("#map-language", index=3)
    page.press("#map-round", "ArrowLeft")
    page.go_back()
    page.go_forward()
    page.wait_for_timeout(100)
    shown = fills(page)
    page.dispatch_event("#map-round", "input")
    assert fills(page) == shown


def test_every_figure_and_table_can_be_saved_and_a_table_copied(page, analysis):
    def saved(text):
        with page.expect_download() as download:
            page.get_by_role("link", name=text).first.click()
        return download.value.path()

    assert page.get_by_role("link", name="PDF").count() == len(analysis.figures)
    assert page.get_by_role("link", name="CSV").count() == page.locator(".Table").count()
    assert saved("PDF").read_bytes().startswith(b"%PDF")
    assert pd.read_csv(saved("CSV")).reward[0] == pytest.approx(
        analysis.tables["summary"].reward[0]
    )
    assert r"\$\textbackslash{}bad\{\$" in saved("LaTeX").read_text("utf-8")
    for table in page.locator("table:visible").all():
        select = "t => { getSelection().selectAllChildren(t); return getSelection().toString() }"
        assert len(table.evaluate(select).strip().splitlines()) == table.locator("tr").count()


def test_a_phone_shows_every_column_and_readable_figures(page):
    wide = set(page.eval_on_selector_all("th", HEADINGS))
    page.set_viewport_size({"width": 390, "height": 800})
    assert all(image.evaluate("i => i.naturalWidth") < 700 for image in shown_images(page))
    assert set(page.eval_on_selector_all("th", HEADINGS)) == wide
    edges = page.eval_on_selector_all(
        "table", "all => all.map(t => t.getBoundingClientRect().right)"
    )
    assert max(edges) <= page.evaluate("document.documentElement.scrollWidth") == 390
    inches = 3.7
    assert STYLE["font.size"] / 72 * shown_images(page)[0].bounding_box()["width"] / inches > 11


def test_a_phone_prints_the_same_pages_as_a_wide_window(page):
    def pages():
        return len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))

    wide = pages()
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    assert pages() == wide > 1


def test_paper_shows_every_column(page, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    values = page.locator("td.number:visible").all_inner_texts()
    page.pdf(path=tmp_path / "printed.pdf", format="A4")
    printed = subprocess.check_output(["pdftotext", tmp_path / "printed.pdf", "-"], text=True)
    assert len(values) > 10
    assert all(word in printed for value in values for word in value.split())


def test_a_notebook_shows_the_report_and_its_figures(browser, analysis):
    page = browser.new_page()
    page.set_content(f"<h1>Notes</h1>{analysis._repr_html_()}")
    assert page.frame_locator("iframe").locator("#map rect").nth(329).get_attribute("fill")
    assert page.locator("h1").count() == 1
    figure = analysis.figure("learning")
    assert figure.axes[0].lines[0].get_ydata().tolist() == analysis.tables["curves"].reward.tolist()
    assert analysis.figure("network")._repr_png_().startswith(b"\x89PNG")
