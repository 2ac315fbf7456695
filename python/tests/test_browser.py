"""The UI, in a real browser."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from browser import chromium
from firesteel import JobError, TaskContext
from helpers import COMMAND, ask, run
from playwright.sync_api import expect

MARKUP = "</script><img src=x onerror=alert(1)>\x1b[31m"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """A page that must throw nothing, and ask for nothing that lies elsewhere."""
    page, errors, urls = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    page.close()
    assert errors == [] and all(url.startswith(("http://127.0.0.1:", "file:")) for url in urls)


@pytest.fixture
def background(sc):
    with ThreadPoolExecutor() as pool:
        yield pool.submit
        sc.cancelAllJobs()


def held_back(sc, gate):
    """Pairs, of which the last partition waits for a file."""

    def wait(n):
        while n == 3 and not gate.exists():
            time.sleep(0.01)
        return n % 2, n

    return sc.range(4, numSlices=4).map(wait)


def test_a_live_job_is_followed_to_its_end(sc, page, background, tmp_path):
    page.goto(sc.uiWebUrl)
    expect(page.get_by_text("No job has run yet")).to_be_visible()
    result = background(held_back(sc, tmp_path / "go").reduceByKey(max, 2).collect)
    expect(page.locator("tbody .progress")).to_have_text("3 / 6")
    page.locator("tbody a").first.click()
    expect(page.locator(".stage .badge")).to_have_text(["waiting", "running"])
    expect(page.locator(".stage.running")).to_contain_text("map test_browser.py:")
    expect(page.locator(".graph path")).to_have_count(1)
    expect(page.locator(".lane .bar.running")).to_have_count(1)
    (tmp_path / "go").touch()
    expect(page.locator(".heading .badge")).to_have_text("succeeded")
    assert sorted(result.result()) == [(0, 2), (1, 3)]
    page.get_by_role("link", name="Stage 0 succeeded").click()
    expect(page.get_by_role("heading", name="Slowest tasks")).to_be_visible()
    sc.stop()
    expect(page.locator("body")).to_have_class("gone")


def test_a_job_is_cancelled_with_its_button(sc, page, background, tmp_path):
    doomed = background(held_back(sc, tmp_path / "never").count)
    page.goto(sc.uiWebUrl)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel job 0").click()
    expect(page.locator("tbody .badge")).to_have_text("cancelled")
    expect(page.get_by_role("button")).to_have_count(0)
    with pytest.raises(JobError, match="job 0 was cancelled"):
        doomed.result()
    assert sc.range(3).count() == 3


def test_a_failed_job_tells_why_and_users_text_stays_text(make_context, page, tmp_path):
    settings = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": tmp_path, MARKUP: MARKUP}
    sc = make_context("local[2,2]", settings, appName=MARKUP)
    sc.setJobDescription(MARKUP)
    with pytest.raises(ValueError):
        sc.parallelize([MARKUP], 1).map(lambda text: int(text)).keyBy(abs).groupByKey().count()
    flaky = sc.range(99_999).map(lambda n: n // TaskContext.get().attemptNumber())
    flaky.keyBy(lambda n: MARKUP if n % 9 else str(n)).groupByKey(4).count()

    def look_around(url):
        page.goto(url)
        page.get_by_role("link", name="0", exact=True).click()
        failure = page.locator(".failure")
        expect(failure.locator("h3")).to_contain_text("ValueError: invalid literal")
        expect(failure).to_contain_text("on:    '</script><img src=x")
        expect(failure).to_contain_text("int(text)")
        expect(page.locator(".stage .badge")).to_have_text(["never run", "failed"])
        expect(page.locator(".lane .bar.failed")).to_have_count(2)
        page.goto(f"{url}#/jobs/1")
        expect(page.locator(".lane .bar.succeeded.retry").first).to_be_visible()
        for tab in ("jobs", "findings", "settings", "executors", "stages"):
            page.locator("nav").get_by_text(tab).click()
            expect(page.locator("nav [aria-current]")).to_contain_text(tab)
            expect(
                page.locator("main" if tab in ("jobs", "findings", "settings") else ".top")
            ).to_contain_text("<img src=x")
            assert page.locator("img").count() == 0

    look_around(sc.uiWebUrl)
    sc.stop()
    report = run(COMMAND, "report", tmp_path, cwd=tmp_path).stdout.strip()
    look_around((tmp_path / report).as_uri())


def test_a_job_of_very_many_tasks_is_drawn_with_few_elements(sc, page):
    sc.range(100_000, numSlices=100_000).count()
    assert ask(sc, "stages/0")["tally"]["done"] == 100_000
    for place in ("jobs/0", "stages/0"):
        page.goto(f"{sc.uiWebUrl}#/{place}")
        expect(page.locator("h1")).to_have_text("Job 0" if place == "jobs/0" else "Stage 0")
        assert 100 < page.locator(".bar").count() < page.locator("*").count() < 2000
