import shutil

import pytest
from helpers import Scripted

import workbench as wb
from workbench.errors import on_the_command_line, wording


@pytest.fixture(scope="session")
def small_study():
    small = {"model.mind": "coded", "scenario.agents": 200, "evaluation.bank": 128, "evaluation.draws": 500}
    return wb.study("partisan-sorting", small)


@pytest.fixture(scope="session")
def early_ideology():
    return wb.history("gss-ideology").sel(time=slice(None, 1990))


@pytest.fixture(scope="session")
def fit(small_study, early_ideology):
    return wb.calibrate(small_study, early_ideology, train_until=1984)


@pytest.fixture(scope="session")
def learned_fit():
    return wb.calibrate(wb.study("opinion-change"), wb.history("gss-abany"), train_until=2004)


@pytest.fixture
def command_line():
    """Errors name their remedies as a command's options."""
    with wording(on_the_command_line):
        yield


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def new_page():
    """Opens Chromium pages that reach only this machine. An error, an outside request or a planted script fails."""
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    problems = []

    def guard(route):
        if route.request.url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")):
            route.continue_()
        else:
            problems.append(f"outside request: {route.request.url}")
            route.abort()

    def open_one(expected_error=None):
        def hear(message):
            if message.type == "error" and message.text.partition("\n")[0] != expected_error:
                problems.append(f"{message.text} on {opened.url}")

        pages.append(opened := browser.new_page(viewport={"width": 1280, "height": 1000}))
        opened.set_default_timeout(120_000)
        opened.route("**/*", guard)
        opened.on("pageerror", lambda error: problems.append(error.stack or str(error)))
        opened.on("console", hear)
        return opened

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser, pages = playwright.chromium.launch(executable_path=chromium), []
        yield open_one
        problems += ["a planted script ran" for opened in pages if opened.evaluate("window.hacked")]
        browser.close()
    assert sorted(set(problems)) == []


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    """Makes a scripted model from `score(context, continuation)` and `write(request)`. Studies take its `name`."""
    from workbench.language import model

    made, real = {}, model._shared

    def make(score=lambda context, continuation: 0.0, write=lambda request: "Nothing much to say.", chats=False):
        path = tmp_path / f"scripted-{len(made)}.gguf"
        path.write_text(str(path))
        made[str(path)] = Scripted(str(path), score, write, chats)
        return made[str(path)]

    monkeypatch.setattr(model, "_shared", lambda name, *rest: made.get(name) or real(name, *rest))
    return make
