"""The page in Chromium. Screenshots, light and dark, are left in the test's temporary folder."""

import importlib.util
import shutil

import pytest

from trials import require


@pytest.mark.slow
def test_the_page(mixed, tmp_path):
    require(chromium := shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    require(importlib.util.find_spec("playwright"), "the playwright package")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page, trouble, loads = playwright.chromium.launch(executable_path=chromium).new_page(), [], []
        page.set_default_timeout(120_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: loads.append(request.url))
        page.goto(mixed.page.as_uri())

        def shown():
            return page.locator("main > details:not([hidden]) > summary code").all_inner_texts()

        assert page.inner_text("h1") == "Not conformant"
        assert shown() == ["leaks", "prints <b>", "errs", "skips", "passes", "slow"]
        assert page.locator("img, main script").count() == 0
        assert page.locator(".diff .seen", has_text="+<img src=x onerror=alert(1)>").is_visible()
        kinds = page.locator("#case-leaks .timeline th").all_inner_texts()
        assert (kinds[0], kinds.count("request"), kinds.count("side effect")) == ("command", 2, 1)
        assert "matched no script step" in page.inner_text("#case-leaks .timeline .fail")
        assert page.locator("#case-leaks .command").first.inner_text().endswith("--case leaks --keep")
        assert page.is_disabled("button[data-clause='§3.1']")
        papers = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=tmp_path / f"{scheme}.png", full_page=True)
            papers.add(page.evaluate("() => getComputedStyle(document.body).backgroundColor"))
        assert len(papers) == 2

        page.click("button[data-clause='§1.1']")
        assert shown() == ["prints <b>", "passes"]
        page.click("button[data-status=pass]")
        assert shown() == ["passes"]
        page.click("button[data-clause='§1.1']")
        page.fill("#search", "QUICK")
        assert (shown(), page.inner_text("#shown")) == (["passes"], "1 of 6")
        page.click(".map a[title='slow: pass']")
        assert len(shown()) == 6
        assert page.locator("#case-slow > p").is_visible()
        page.check("#slowest")
        times = [mixed.cases[name]["duration_ms"] for name in shown()]
        assert times == sorted(times, reverse=True)
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 380
        assert (trouble, loads) == ([], [mixed.page.as_uri()])
