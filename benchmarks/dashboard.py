"""The dashboard in Chromium: how soon a slider's move is on screen, beside the first release; and whether 30 visitors
each get their own view. Run it in a checkout, from which it takes the release."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from playwright.async_api import async_playwright

import workbench as wb

RELEASE, VISITORS, MOVES = "c106eae", 30, 20
PORTS = {"release": 5178, "now": 5179}
# The release makes both results, so that both versions can open them.
MAKE = """
import workbench as wb
size = {"scenario.agents": 1000, "simulator.steps": 100, "model.language": "smollm2-135m"}
wb.save(wb.simulate(wb.study("echo-chamber", size)), "run.nc")
study = wb.study("partisan-sorting", {"model.mind": "coded", "scenario.agents": 1000, "simulator.step_length": 0.5})
wb.save(wb.calibrate(study, wb.history("gss-ideology"), train_until=2000), "fit.nc")
"""
# From a key press on the slider until the figures have changed and two frames have been painted after that. A prior's
# slider is answered by a sketch, which is `first`, and once it rests by the whole figure, which is `last`.
TIMER = """slider => {
    addEventListener("keydown", () => { window.pressed = performance.now(); window.first = window.last = 0 }, true);
    const painted = note => requestAnimationFrame(() => requestAnimationFrame(() => note(performance.now())));
    Bokeh.documents[0].on_change(event => event.attr == "data" && painted(now => window.first = window.last = now));
    new MutationObserver(() => painted(now => { window.first ||= now; window.last = now }))
        .observe(slider.getRootNode(), {subtree: true, attributeFilter: ["d"]});
}"""


@contextmanager
def served(path, version):
    command = [sys.executable, "-m", "workbench", "serve", str(path), f"--port={PORTS[version]}"]
    variables = os.environ | {"PYTHONPATH": str(path.parent / version)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables, cwd=path.parent) as server:
        server.stdout.readline()
        processes = psutil.Process(server.pid).children(recursive=True)
        try:
            yield processes[0]
        finally:
            for process in processes:
                process.kill()


async def slider_of(browser, version, view):
    page = await browser.new_page(viewport={"width": 1280, "height": 1250})
    await page.goto(f"http://127.0.0.1:{PORTS[version]}/?view={view}")
    if (version, view) == ("now", "calibrate"):
        await page.get_by_text("Try other priors").click()
    await (slider := page.locator(".noUi-handle" if version == "release" else "[type=range]").first).wait_for()
    await page.wait_for_timeout(3000)
    await slider.evaluate(TIMER)
    return slider


async def redraws(browser, name, view):
    """The two take turns, so that both meet the same load."""
    sliders = {version: await slider_of(browser, version, view) for version in PORTS}
    times = {version: [] for version in PORTS}
    for move in range(MOVES):
        for version, slider in sliders.items():
            await slider.press("ArrowLeft" if move < MOVES / 2 else "ArrowRight")
            await slider.page.wait_for_timeout(1200)
            times[version].append(
                await slider.page.evaluate("[window.first, window.last].map(t => t - window.pressed)")
            )
    assert np.min(list(times.values())) > 0, times
    (before, _), (now, at_rest) = np.median(list(times.values()), axis=1)
    print(f"{name}: a median of {now:.0f} ms, against the release's {before:.0f}: {before / now:.1f} times as fast")
    print(f"  Its last change came after {at_rest:.0f} ms.")
    for slider in sliders.values():
        await slider.page.close()


async def visitor(browser, number):
    step, agent = 3 * number + 2, 31 * number
    page = await browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(400_000)
    await page.goto(f"http://127.0.0.1:{PORTS['now']}/?step={step}&agent={agent}")
    await page.get_by_text(f"At step {step} they answer").wait_for()
    await page.get_by_role("slider").press("ArrowLeft")
    await page.get_by_text(f"At step {step - 1} they answer").wait_for()
    return page, step - 1, agent


async def is_right(run, page, step, agent):
    answer = run["label"].sel(answer=int(run["opinion"][0, step, agent])).item()
    expected = [f"(agent {agent}): {run['persona'].values[agent]}", f"At step {step} they answer “{answer}”"]
    return [await page.get_by_text(text).count() for text in expected] == [1, 1] and f"step={step}" in page.url


async def main(folder):
    subprocess.run(["git", "archive", f"--output={folder / 'release.tar'}", RELEASE], check=True)
    shutil.unpack_archive(folder / "release.tar", folder / "release", filter="data")
    subprocess.run([sys.executable, "-c", MAKE], check=True, cwd=folder, env=os.environ | {"PYTHONPATH": "release"})
    run = wb.load(folder / "run.nc")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with served(folder / "fit.nc", "release"), served(folder / "fit.nc", "now"):
            await redraws(browser, "Prior slider", "calibrate")
        with served(folder / "run.nc", "release"), served(folder / "run.nc", "now") as server:
            await redraws(browser, "Scrub", "explore")
            if "--sliders" in sys.argv:
                return
            started, before = time.perf_counter(), server.cpu_times().user
            visitors = await asyncio.gather(*(visitor(browser, number) for number in range(VISITORS)))
            seconds, worked = time.perf_counter() - started, server.cpu_times().user - before
            right = sum([await is_right(run, *each) for each in visitors])
            print(f"{right} of {VISITORS} visitors had their own correct view. All had loaded and scrubbed after")
            print(f"{seconds:.0f} s; the server worked {worked:.0f} s, in {server.memory_info().rss / 2**20:.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
