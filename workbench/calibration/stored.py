"""A fit as named datasets, with its banks and emulators, so that all of it works after loading."""

import json
from collections.abc import Mapping

import xarray as xr

from workbench.calibration.emulator import Emulator
from workbench.calibration.evidence import Experiment
from workbench.calibration.fit import Fit
from workbench.calibration.problem import Problem, Source
from workbench.calibration.target import Series
from workbench.engine.priors import Prior, as_prior
from workbench.engine.section import validated
from workbench.engine.study import Study
from workbench.files.netcdf import ROOT


def fit_to_groups(fit: Fit) -> dict[str, xr.Dataset]:
    problem, names = fit._problem, list(fit.posterior.data_vars)
    sources = [
        {
            "name": source.name,
            "study": source.study.model_dump(mode="json"),
            "waves": source.series.waves,
            "experiments": [experiment.model_dump(mode="json") for experiment in source.experiments],
            "group_sizes": source.group_sizes,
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
        "forecast": fit.forecast.to_dataset(),
    }
    for index, source in enumerate(problem.sources):
        groups |= {f"history_{index}": source.series.history, f"bank_{index}": source.bank}
    return groups | {f"emulator_{index}": piece.emulator.to_dataset() for index, piece in enumerate(problem.pieces)}


def fit_from_groups(groups: Mapping[str, xr.Dataset]) -> Fit:
    attrs, sources = groups[ROOT].attrs, []
    for index, source in enumerate(json.loads(attrs["sources"])):
        series = Series(validated(Study, source["study"]), groups[f"history_{index}"], source["waves"])
        experiments = tuple(Experiment(**experiment) for experiment in source["experiments"])
        sources.append(Source(source["name"], series, groups[f"bank_{index}"], experiments, source["group_sizes"]))
    count = sum(name.startswith("emulator_") for name in groups)
    emulators = [Emulator.from_dataset(groups[f"emulator_{index}"]) for index in range(count)]
    priors = {name: validated(Prior, as_prior(prior)) for name, prior in json.loads(attrs["priors"]).items()}
    posterior = groups["posterior"].rename({_storable(name): name for name in priors})
    fit = Fit(Problem(sources, emulators), priors, posterior, int(attrs.get("reveals", 0)))
    vars(fit)["forecast"] = groups["forecast"]["share"]
    return fit


def _storable(name: str) -> str:
    return name.replace("/", "%2F")  # A slash would open a netCDF group.
