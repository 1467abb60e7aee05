import shutil

import pytest


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        page = (
            driver.chromium.launch(executable_path=chromium)
            .new_context(viewport={"width": 1280, "height": 760})
            .new_page()
        )
        page.context.set_default_timeout(20_000)
        errors, page.asked = [], []
        page.on("pageerror", errors.append)
        page.on("request", lambda request: page.asked.append(request.url))
        yield page
        assert errors == []
