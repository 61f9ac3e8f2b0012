import shutil
from collections import Counter

import pytest
from playwright.sync_api import sync_playwright

from ordomics.report.mining import write_mining_report
from tests.report.examples import made_up_scores, run_record

QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture
def write_report(tmp_path):
    def write(matrix, leading, counts=None, samples=None, **run):
        if counts is None:
            counts = Counter((len(each.rows), len(each.columns)) for each in leading)
        record = run_record(**{"n_biclusters": sum(counts.values())} | run)
        path = tmp_path / "report.html"
        samples = samples or made_up_scores(matrix, leading)
        write_mining_report(
            path, matrix=matrix, leading=leading, samples=samples, counts=counts, record=record
        )
        return path

    return write


# Playwright keeps an event loop running, which must not outlive the browser tests.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_BROWSER)


@pytest.fixture
def watched_page(browser):
    """A page that fails the test on any script error, warning or network request."""
    context = browser.new_context(viewport={"width": 1400, "height": 900}, offline=True)
    page = context.new_page()
    faults = []

    def note_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            faults.append(request.url)

    page.on("request", note_request)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def open_report(watched_page, write_report):
    def open_(*arguments, **keywords):
        watched_page.goto(write_report(*arguments, **keywords).as_uri())
        return watched_page

    return open_
