"""The dashboard in Chromium: how soon a slider's move is on screen, and whether 30 visitors each get their own view."""

import asyncio
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from playwright.async_api import async_playwright

import workbench as wb

VISITORS, MOVES, PORT = 30, 20, 5178
URL = f"http://127.0.0.1:{PORT}/"
# From a key press on the slider until the last data have arrived and two frames have been painted after them.
TIMER = """() => {
    window.last = 0;
    addEventListener("keydown", () => { window.pressed = performance.now(); window.last = 0 }, true);
    const painted = () => requestAnimationFrame(() => requestAnimationFrame(() => window.last = performance.now()));
    Bokeh.documents[0].on_change(event => ["data", "text"].includes(event.attr) && painted());
}"""
SHARES = """() => [...Bokeh.documents[0].all_models]
    .filter(m => m.type == "ColumnDataSource" && m.data.right?.length == 7 && !m.data.left.some(x => x))
    .map(m => [m.data.top[0], [...m.data.right]]).sort((a, b) => b[0] - a[0]).map(pair => pair[1])"""


@contextmanager
def served(path):
    command = [sys.executable, "-m", "workbench", "serve", str(path), f"--port={PORT}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        server.stdout.readline()
        processes = psutil.Process(server.pid).children(recursive=True)
        try:
            yield processes[0]
        finally:
            for process in processes:
                process.kill()


async def redraws(browser, name):
    page = await browser.new_page(viewport={"width": 1280, "height": 1250})
    await page.goto(URL)
    await (slider := page.locator(".noUi-handle").first).wait_for()
    await page.wait_for_timeout(3000)
    await page.evaluate(TIMER)
    times = []
    for move in range(MOVES):
        await slider.press("ArrowLeft" if move < MOVES / 2 else "ArrowRight")
        await page.wait_for_timeout(1200)
        times.append(await page.evaluate("window.last - window.pressed"))
    assert min(times) > 0, times
    print(f"{name}: median {statistics.median(times):.0f} ms, slowest of {MOVES} {max(times):.0f} ms")
    await page.close()


async def visitor(browser, number):
    step, agent = 3 * number + 2, 31 * number
    page = await browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(400_000)
    await page.goto(f"{URL}?step={step}&agent={agent}")
    await page.get_by_text(f"At step {step} they answer").wait_for()
    await page.locator(".noUi-handle").first.press("ArrowLeft")
    await page.get_by_text(f"At step {step - 1} they answer").wait_for()
    return page, step - 1, agent


async def is_right(run, page, step, agent):
    opinion = run["opinion"].sel(replicate=0, step=step)
    expected = [
        [float((opinion[run["group"] == group] == k).mean()) for k in range(1, 8)] for group in run["group_name"]
    ]
    drawn = await page.evaluate(SHARES)
    close = all(abs(a - b) < 1e-6 for rows in zip(expected, drawn, strict=True) for a, b in zip(*rows, strict=True))
    named = await page.get_by_text(f"Agent {agent}: {run['persona'].values[agent]}").count()
    return close and named == 1 and f"step={step}" in page.url


async def main(folder):
    size = {"scenario.agents": 1000, "simulator.steps": 100}
    run = wb.simulate(wb.study("echo-chamber", size))
    wb.save(run, folder / "run.nc")
    study = wb.study("partisan-sorting", {"scenario.agents": 1000, "simulator.step_length": 0.5})
    wb.save(wb.calibrate(study, wb.history("gss-ideology"), train_until=2000), folder / "fit.nc")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with served(folder / "fit.nc"):
            await redraws(browser, "Prior slider")
        with served(folder / "run.nc") as server:
            await redraws(browser, "Scrub")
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
