"""A fit as named datasets, with its banks and emulators, so that all of it works, and can be checked, after loading."""

import json
from collections.abc import Iterator, Mapping

import xarray as xr

from workbench.calibration.bank import as_bank, run_point
from workbench.calibration.emulator import Emulator
from workbench.calibration.evidence import Experiment
from workbench.calibration.fit import Fit
from workbench.calibration.learned import LearnedSeries, Pace
from workbench.calibration.observed import Figures
from workbench.calibration.problem import Problem, Source
from workbench.calibration.reweight import posterior_under
from workbench.calibration.space import Space
from workbench.calibration.survey import Series
from workbench.calibration.target import Target
from workbench.engine.priors import Prior, as_prior
from workbench.engine.section import validated
from workbench.engine.study import Study, as_stored
from workbench.experiments.execution import each
from workbench.experiments.simulate import checked
from workbench.files.netcdf import ROOT


def fit_to_groups(fit: Fit) -> dict[str, xr.Dataset]:
    problem, names = fit._problem, list(fit.posterior.data_vars)
    sources = [
        {
            "name": source.name,
            "study": source.study.model_dump(mode="json"),
            "waves": source.target.waves,
            "experiments": [experiment.model_dump(mode="json") for experiment in source.experiments],
            "group_sizes": source.group_sizes,
            "figures": source.figures and source.figures.options,
            "pace": source.target.pace.model_dump() if isinstance(source.target, LearnedSeries) else None,
        }
        for source in problem.sources
    ]
    attrs = {
        "kind": "fit",
        "study": fit.study.model_dump_json(),
        "reveals": fit.reveals,
        "sources": json.dumps(sources),
        "priors": json.dumps({name: prior.model_dump() for name, prior in fit.priors.items()}),
    }
    groups = {
        ROOT: xr.Dataset(attrs=attrs),
        "posterior": fit.posterior.rename({name: _storable(str(name)) for name in names}),
        "forecast": fit._forecast.to_dataset(),
    }
    for index, source in enumerate(problem.sources):
        groups |= {f"history_{index}": source.target.history, f"bank_{index}": source.bank}
    return groups | {f"emulator_{index}": piece.emulator.to_dataset() for index, piece in enumerate(problem.pieces)}


def fit_from_groups(groups: Mapping[str, xr.Dataset]) -> Fit:
    attrs, sources = groups[ROOT].attrs, []
    for index, source in enumerate(json.loads(attrs["sources"])):
        given = (validated(Study, as_stored(source["study"])), groups[f"history_{index}"], source["waves"])
        target: Target = Series(*given)
        if source.get("figures"):
            target = Figures(*given, **source["figures"])
        elif source.get("pace"):
            target = LearnedSeries(*given, pace=validated(Pace, source["pace"]))
        experiments = tuple(Experiment(**experiment) for experiment in source["experiments"])
        planned = Source(source["name"], target, experiments=experiments, group_sizes=source["group_sizes"])
        sources.append(planned.with_bank(groups[f"bank_{index}"]))
    count = sum(name.startswith("emulator_") for name in groups)
    emulators = [Emulator.from_dataset(groups[f"emulator_{index}"]) for index in range(count)]
    priors = {name: validated(Prior, as_prior(prior)) for name, prior in json.loads(attrs["priors"]).items()}
    posterior = groups["posterior"].rename({_storable(name): name for name in priors})
    fit = Fit(Problem(sources, emulators), priors, posterior, int(attrs.get("reveals", 0)))
    vars(fit)["_forecast"] = groups["forecast"][sources[0].target.variable]
    return fit


def _storable(name: str) -> str:
    return name.replace("/", "%2F")  # A slash would open a netCDF group.


def replayed_banks(fit: Fit) -> Iterator[tuple[str, xr.Dataset, xr.Dataset]]:
    """Each bank by name, as the fit holds it and as it comes out now, past the cache."""
    for source in fit._problem.sources:
        study, points = checked(source.study), source.bank["point"].values
        space = Space(study.evaluation.priors)
        jobs = [
            (space.study_at(study, point), run, source.readings, source.figures) for run, point in enumerate(points)
        ]
        results = each(run_point, jobs, workers=study.simulator.workers, label="Repeating the calibration runs")
        yield source.name, source.bank, as_bank(space, points, list(results))


def histories_of(fit: Fit) -> list[xr.Dataset]:
    return [source.target.history for source in fit._problem.sources]


def rerun_one_of_each(fit: Fit) -> None:
    """A run of every bank, with its experiments. Settings stand outside the model, so it asks all that the bank did."""
    for source in fit._problem.sources:
        study = checked(source.study)
        point = Space(study.evaluation.priors).study_at(study, source.bank["point"].values[0])
        run_point(point, 0, source.readings, source.figures)


def posterior_shift(fit: Fit) -> float:
    """The most that a posterior mean moves, in posterior SDs, when it is worked out again from the fit's banks."""
    again = posterior_under(Problem(fit._problem.sources), fit.priors)
    return max(float(abs(fit.posterior[name].mean() - again[name].mean()) / again[name].std()) for name in fit.priors)
