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
SCRIPTS_LINE = 5000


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


@pytest.fixture(scope="module")
def tab(browser):
    """One tab serves a whole file, since it keeps the scripts that it has compiled."""
    return browser.new_context(offline=True).new_page()


@pytest.fixture
def watched_page(tab):
    """A blank page that fails the test on any script error, warning or network request."""
    faults = []

    def note_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            faults.append(request.url)

    listeners = {
        "request": note_request,
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
    }
    tab.set_viewport_size({"width": 1400, "height": 900})
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.emulate_media(media="null")
    tab.mouse.move(0, 0)
    tab.context.clear_permissions()
    assert faults == []


@pytest.fixture
def visit(watched_page, tmp_path_factory):
    """Opens a copy of a report, which must therefore stand on its own.

    Chromium takes seconds to compile Plotly, and reuses the code only if the script has the same
    address and line. So each copy has one path, and blank lines before its scripts.
    """

    def visit_(path):
        before, tag, after = path.read_bytes().partition(b"\n<script>")
        padding = b"\n" * (SCRIPTS_LINE - before.count(b"\n"))
        copy = tmp_path_factory.getbasetemp() / "visited.html"
        copy.write_bytes(before + padding + tag + after)
        watched_page.goto(copy.as_uri())
        return watched_page

    return visit_


@pytest.fixture
def open_report(visit, write_report):
    return lambda *arguments, **keywords: visit(write_report(*arguments, **keywords))
