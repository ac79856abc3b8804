"""The pages in Chromium. Screenshots, light and dark, are left in the test's temporary folder."""

import importlib.util
import shutil

import pytest

from hosting import shell_case, until
from trials import require

MARKUP = '<img src=x onerror="alert(1)">'


@pytest.mark.slow
def test_from_the_list_of_runs_to_a_failures_evidence(service, tmp_path):
    require(chromium := shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    require(importlib.util.find_spec("playwright"), "the playwright package")
    from playwright.sync_api import sync_playwright

    token = service.token("kogen-rs")
    first = {"steady": shell_case(title="Passes in both runs"), "breaks": shell_case(), "mends": shell_case("false")}
    second = first | {"breaks": shell_case(f"echo '{MARKUP}'; false", title=MARKUP), "mends": shell_case()}
    service.submit(first, "--revision", "4f2a9c1", KOGEN_CI_TOKEN=token).ended(1)
    broken = service.submit(second, "--revision", MARKUP, KOGEN_CI_TOKEN=token).ended(1)

    with sync_playwright() as playwright:
        browser, trouble = playwright.chromium.launch(executable_path=chromium), []
        page = browser.new_context(http_credentials={"username": "", "password": token}).new_page()
        page.set_default_timeout(120_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))

        def seen(name):
            for scheme in ("dark", "light"):
                page.emulate_media(color_scheme=scheme)
                page.screenshot(path=tmp_path / f"{name}-{scheme}.png")
            assert page.locator("img").count() == 0
            return page.inner_text("main")

        page.goto(service.url)
        assert MARKUP in seen("runs")
        page.get_by_role("link", name="kogen-rs").first.click()
        page.get_by_role("heading", name="History of kogen-rs").wait_for()
        seen("history")
        assert [text.strip() for text in page.locator("tr:nth-child(2) td").all_inner_texts()[-2:]] == [
            "breaks",
            "mends",
        ]
        page.get_by_role("link", name=broken.id[:8]).click()
        page.get_by_role("heading", name="red").wait_for()
        assert broken.run["suite_digest"] in seen("run")
        with page.expect_download() as download:
            page.get_by_role("link", name="Evidence").click()
        assert download.value.suggested_filename == "evidence.tar.gz"
        page.get_by_role("link", name="Full report").click()
        page.get_by_role("heading", name="Not conformant").wait_for()

        live = service.submit({"slow": shell_case("sleep 600")}, KOGEN_CI_TOKEN=token)
        until(lambda: live.run["state"] == "running")
        page.goto(f"{service.url}/runs/{live.id}")
        service.call(f"/api/runs/{live.id}/cancel", b"")
        page.get_by_role("heading", name="cancelled").wait_for()
        assert trouble == []
