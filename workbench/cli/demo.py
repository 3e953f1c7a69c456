"""The whole path in one go: a story and its correction, a live run, a distilled run, a fit, an effect and a report."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.calibration.calibrate import calibrate
from workbench.calibration.counterfactual import counterfactual
from workbench.engine.intervention import Intervention, as_intervention
from workbench.engine.report import Report
from workbench.experiments.comparison import compare
from workbench.experiments.simulate import simulate
from workbench.files.ownership import export_text
from workbench.files.surveys.history import history
from workbench.reports.pages import as_page
from workbench.reports.storage import save
from workbench.worlds.presets import study

ORIGIN = 2000
LIVE_MODEL = "smollm2-360m"
_RUMOUR = {"kind": "plant", "name": "rumour", "text": "The ballots were burned.", "at": 2}
_ALSO_FOR_THE_SQUARE = ("scenario.agents", "simulator.seed", "simulator.workers")  # Others might need new answers.


def _responses() -> dict[str, Intervention]:
    responses: dict[str, dict[str, Any]] = {
        "fact check": {"kind": "correct", "text": "Officials counted every ballot."},
        "warning label": {"kind": "label"},
        "taken down": {"kind": "take-down"},
    }
    return {name: as_intervention(plan | {"story": "rumour", "at": 6}) for name, plan in responses.items()}


def run_demo(folder: Path, overrides: Mapping[str, Any], say: Callable[[str], None]) -> Path:
    say("1/6 Planting a rumour in the public square, and answering it. The model's answers come with the workbench.")
    square = {key: value for key, value in overrides.items() if key in _ALSO_FOR_THE_SQUARE}
    story = compare(study("public-square", square | {"scenario.interventions": [_RUMOUR]}), _responses(), replicates=10)
    save(story, folder / "story.nc")

    say("2/6 Running an echo chamber.")
    run = simulate(study("echo-chamber", overrides), replicates=8)
    save(run, folder / "run.nc")

    small = {"model.language": LIVE_MODEL, **overrides}
    small |= {"model.mind": "live", "scenario.agents": 12, "simulator.steps": 3}
    say(
        f"3/6 Running 12 live agents on {small['model.language']}. The demo's own choice is a small model, which shows "
        "that the code runs and writes poorly. The first time, it is downloaded (minutes)."
    )
    live = simulate(study("echo-chamber", small))
    save(live, folder / "live.nc")

    say(f"4/6 Calibrating on the General Social Survey up to {ORIGIN}.")
    fit = calibrate(study("partisan-sorting", overrides), history("gss-ideology"), train_until=ORIGIN)
    save(fit, folder / "fit.nc")

    say(f"5/6 Asking what a chronological feed from {ORIGIN} would have changed.")
    effect = counterfactual(fit, as_intervention({"kind": "rerank", "ranker": "chronological", "at": ORIGIN}))
    save(effect, folder / "effect.nc")

    say("6/6 Writing the report.")
    results: dict[str, Any] = {"story": story, "run": run, "live": live, "fit": fit, "effect": effect}
    reports = {name: result.report() for name, result in results.items()}
    for name, report in reports.items():
        export_text(folder / f"{name}.html", as_page(report))
    rows = [(report.title, report.finding, report.trust) for report in reports.values()]
    overview = Report(
        "From a rumour to a forecast",
        "These five results go from a simulated society to one that was fitted to real surveys.",
        "Each has a page of its own, which says what it does and does not show.",
        tables={"What was found": pd.DataFrame(rows, columns=["Result", "Finding", "How far to trust it"])},
        figures=[report.figures[0] for report in reports.values() if report.figures],
        credits=[credit for report in reports.values() for credit in report.credits],
    )
    links = {f"{name.capitalize()}: {report.title}": f"{name}.html" for name, report in reports.items()}
    export_text(folder / "report.html", as_page(overview, links))
    return folder / "report.html"
