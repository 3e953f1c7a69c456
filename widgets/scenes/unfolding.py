"""A run that is shown as it goes, and can be stopped early."""

from collections.abc import Callable
from typing import Any

import xarray as xr

from widgets.toolkit.job import Job
from workbench.engine.intervention import Intervention
from workbench.engine.run import assemble
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.simulate import simulate, unfolding
from workbench.progress import Watcher, watched


def cut_short(study: Study, steps: int, replicates: int) -> dict[str, Any]:
    """The changes that end a study there. Whatever was planned for later goes."""
    changes: dict[str, Any] = {} if replicates == study.simulator.replicates else {"simulator.replicates": replicates}
    if steps == study.simulator.steps:
        return changes
    changes["simulator.steps"] = steps
    plans, shorter = study.scenario.interventions, study.replace(changes)
    if len(kept := [plan for plan in plans if _still_fits(plan, shorter)]) < len(plans):
        changes["scenario.interventions"] = [plan.model_dump(mode="json") for plan in kept]
    probes = study.evaluation.probes
    if any(max(probe.steps, default=0) > steps for probe in probes.values()):
        asked = {name: [step for step in probe.steps if step <= steps] for name, probe in probes.items()}
        changes["evaluation.probes"] = {
            name: probe.model_dump(mode="json") | {"steps": asked[name]}
            for name, probe in probes.items()
            if asked[name] or not probe.steps
        }
    return changes


def _still_fits(plan: Intervention, study: Study) -> bool:
    try:
        plan.check(study)
    except WorkbenchError:
        return False
    return plan.start_step(study.clock) < study.simulator.steps


def running(study: Study) -> Callable[[Job], xr.Dataset | None]:
    def work(job: Job) -> xr.Dataset | None:
        run = _as_far_as_it_gets(study, job)
        if run is None:
            return None
        changes = cut_short(study, run.sizes["step"] - 1, run.sizes["replicate"])
        if all(key.startswith("simulator.") for key in changes):
            return run
        # It was built for plans that never came, so it is made again without them. The model's answers are stored.
        with watched(Watcher(job.report)):
            return simulate(study.replace(changes))

    return work


def _as_far_as_it_gets(study: Study, job: Job) -> xr.Dataset | None:
    """Replicate 0 is shown step by step, and later ones as each is finished."""
    steps, replicates, finished = study.simulator.steps, study.simulator.replicates, []
    for number in range(replicates):
        for step, replicate in enumerate(unfolding(study, number)):
            job.report(f"Replicate {number + 1} of {replicates}, step" if replicates > 1 else "Step", step, steps)
            stopping = job.stopped
            # A live step can be stopped halfway, so each one that finishes is kept.
            due = job.wanted.is_set() or stopping or study.model.needs.fresh_answers
            if step == steps:
                finished.append(replicate.dataset())
                job.result = assemble(study, finished)
            elif due and step and not number:
                job.wanted.clear()
                job.result = assemble(study.replace({"simulator.steps": step}), [replicate.dataset()])
            if stopping:
                return job.result
    return job.result
