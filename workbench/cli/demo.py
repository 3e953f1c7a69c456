"""The whole path in one go: a live run, a distilled run, a fit, an effect and a report."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from workbench.calibration.calibrate import calibrate
from workbench.calibration.counterfactual import counterfactual
from workbench.engine.intervention import as_intervention
from workbench.experiments.simulate import simulate
from workbench.files.surveys.history import history
from workbench.reports.demo_report import write_report
from workbench.reports.storage import save
from workbench.worlds.presets import study

ORIGIN = 2000


def run_demo(folder: Path, overrides: Mapping[str, Any], say: Callable[[str], None]) -> Path:
    say("1/5 Running 300 distilled agents. The first time, this fetches the model and measures it (minutes).")
    run = simulate(study("echo-chamber", overrides), replicates=8)
    save(run, folder / "run.nc")

    say("2/5 Running 12 live agents.")
    small = {"model.mind": "live", "scenario.agents": 12, "simulator.steps": 3}
    live = simulate(study("echo-chamber", {**overrides, **small}))
    save(live, folder / "live.nc")

    say(f"3/5 Calibrating on the General Social Survey up to {ORIGIN}.")
    fit = calibrate(study("partisan-sorting", overrides), history("gss-ideology"), train_until=ORIGIN)
    save(fit, folder / "fit.nc")

    say(f"4/5 Asking what a chronological feed from {ORIGIN} would have changed.")
    effect = counterfactual(fit, as_intervention({"kind": "rerank", "ranker": "chronological", "at": ORIGIN}))
    save(effect, folder / "effect.nc")

    say("5/5 Writing the report.")
    write_report(folder / "report.html", live=live, run=run, effect=effect, fit=fit)
    return folder / "report.html"
