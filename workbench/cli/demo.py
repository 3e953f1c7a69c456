"""The whole path in one go: a story and its correction, a live run, a distilled run, a fit, an effect and a report."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from workbench.calibration.calibrate import calibrate
from workbench.calibration.counterfactual import counterfactual
from workbench.engine.intervention import Intervention, as_intervention
from workbench.experiments.comparison import compare
from workbench.experiments.simulate import simulate
from workbench.files.surveys.history import history
from workbench.reports.demo_report import write_report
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
    write_report(folder / "report.html", story=story, live=live, run=run, effect=effect, fit=fit)
    return folder / "report.html"
