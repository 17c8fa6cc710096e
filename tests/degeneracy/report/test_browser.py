"""Pages in a real browser. Clusters have no internet, and a report must not tell anyone that it was opened."""

import shutil

import pytest

pytestmark = pytest.mark.slow

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def opened(browser, address, home):
    """The page, and what it asked for outside `home`, whether or not its own policy let the request go."""
    page, outside = browser.new_page(), []

    def gate(route):
        if route.request.url.startswith(home):
            route.continue_()
        else:
            outside.append(route.request.url)
            route.abort()

    page.route("**/*", gate)
    page.on("console", lambda message: "Content Security Policy" in message.text and outside.append(message.text))
    page.goto(address, wait_until="networkidle")
    return page, outside


def test_a_report_shows_everything_and_asks_for_nothing(browser, degeneracy, analysed, tmp_path):
    name = "<img src=elsewhere onerror=document.title=1>"
    report = tmp_path / "report.html"
    report.write_bytes(degeneracy.get(f"{analysed([name, 'omegam'])[0]}/report").raise_for_status().content)
    page, outside = opened(browser, report.as_uri(), home=report.as_uri())
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) >= 6
    assert min(widths) > 200
    assert page.locator(".finding svg").first.bounding_box()["y"] < 300
    assert name in page.text_content("main")
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    assert outside == []


@pytest.mark.parametrize("service", ["inference", "degeneracy"])
def test_the_api_docs_work_without_the_internet(browser, services, service):
    home = str(getattr(services, service).base_url).rstrip("/") + "/"
    page, outside = opened(browser, f"{home}docs", home)
    page.get_by_text("/v1/jobs", exact=True).first.wait_for()
    assert outside == []


@pytest.mark.parametrize("policy", ["", """<meta http-equiv="Content-Security-Policy" content="default-src 'none'">"""])
def test_an_outside_request_would_be_seen(browser, degeneracy, tmp_path, policy):
    leaky = tmp_path / "leaky.html"
    leaky.write_text(f'{policy}<img src="{degeneracy.base_url.join("/health")}">')
    assert opened(browser, leaky.as_uri(), home=leaky.as_uri())[1]
