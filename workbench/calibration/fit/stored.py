"""A fit's workings as named datasets, so that all of it works, and can be checked, after loading."""

import json
from collections.abc import Iterator

import xarray as xr

from workbench.calibration.discrepancy.learned import Pace
from workbench.calibration.discrepancy.random_walk import RandomWalk
from workbench.calibration.emulator.bank import as_bank, run_point
from workbench.calibration.emulator.regression import Emulator
from workbench.calibration.emulator.space import Space
from workbench.calibration.evidence.experiments import Experiment
from workbench.calibration.evidence.figures import Figures
from workbench.calibration.evidence.protocol import Series
from workbench.calibration.evidence.survey import Survey
from workbench.calibration.inference.posterior import Posterior
from workbench.calibration.inference.problem import Problem, Source
from workbench.calibration.inference.weights import posterior_under
from workbench.engine.result import Groups, Verdict
from workbench.engine.study import Study, stored_study
from workbench.experiments.execution import each
from workbench.experiments.replay import first_difference
from workbench.experiments.simulate import checked
from workbench.files.migrations import ROOT
from workbench.section import validated

_SAME_POSTERIOR = 0.5  # SDs.


def problem_to_groups(problem: Problem) -> Groups:
    sources, groups = [], Groups()
    for index, source in enumerate(problem.sources):
        first = source.readings[0]
        sources.append(
            {
                "name": source.name,
                "study": source.study.model_dump(mode="json"),
                "waves": first.waves if isinstance(first, Series) else 0,
                "experiments": [experiment.model_dump(mode="json") for experiment in source.experiments],
                "group_sizes": "group sizes" in source.evidence,
                "figures": first.options if isinstance(first, Figures) else None,
                "pace": first.pace.model_dump() if isinstance(first, Survey) and first.pace else None,
            }
        )
        groups |= {f"history_{index}": first.history} if isinstance(first, Series) else {}
        groups[f"bank_{index}"] = source.bank
    groups |= {f"emulator_{index}": piece.emulator.to_dataset() for index, piece in enumerate(problem.pieces)}
    return {ROOT: xr.Dataset(attrs={"sources": json.dumps(sources)}), **groups}


def problem_from_groups(groups: Groups) -> Problem:
    sources = []
    for index, source in enumerate(json.loads(groups[ROOT].attrs["sources"])):
        study = stored_study(source["study"])
        subject: Series | Study = study
        if source["figures"]:
            subject = Figures(study, groups[f"history_{index}"], source["waves"], **source["figures"])
        elif source["waves"]:
            form = validated(Pace, source["pace"]) if source["pace"] else RandomWalk(study.evaluation.discrepancy)
            subject = Survey(study, groups[f"history_{index}"], source["waves"], form)
        experiments = [Experiment(**experiment) for experiment in source["experiments"]]
        planned = Source.of(source["name"], subject, experiments, sizes=source["group_sizes"])
        sources.append(planned.with_bank(groups[f"bank_{index}"]))
    count = sum(name.startswith("emulator_") for name in groups)
    return Problem(sources, [Emulator.from_dataset(groups[f"emulator_{index}"]) for index in range(count)])


def verdicts_on(fit: Posterior) -> Iterator[Verdict]:
    """Banks are run again past the cache. Chains differ between processors, so agree only within sampling error."""
    for source in fit._problem.sources:
        study, points, name = checked(source.study), source.bank["point"].values, f"calibration runs for {source.name}"
        space = Space(study.evaluation.priors)
        jobs = [(space.study_at(study, point), run, source.readings) for run, point in enumerate(points)]
        results = each(run_point, jobs, workers=study.simulator.workers, label="Repeating the calibration runs")
        if difference := first_difference(source.bank, as_bank(space, points, list(results))):
            yield Verdict(False, f"{name}: differ first {difference}. Has the model, or the release, changed?")
        else:
            yield Verdict(True, f"{name}: all {len(points)} runs are the same.")
    if fit.posterior.attrs.get("method") == "transferred":
        yield Verdict(True, "posterior: not checked, since it was carried over from another fit. Verify that one.")
        return
    again = posterior_under(Problem(fit._problem.sources), fit.priors)
    shift = max(float(abs(fit.posterior[name].mean() - again[name].mean()) / again[name].std()) for name in fit.priors)
    moved = f"worked out again, its means move by up to {shift:.2f} SDs. Up to {_SAME_POSTERIOR} is sampling error."
    yield Verdict(shift <= _SAME_POSTERIOR, f"posterior: {moved}")
