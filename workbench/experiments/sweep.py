"""Many settings at once: grids, and global sensitivity analysis."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from pydantic_core import to_jsonable_python

from workbench.engine import dotted
from workbench.engine.loop import Replicate
from workbench.engine.report import Figure, Report
from workbench.engine.result import Data
from workbench.engine.run import assemble, study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.execution import each
from workbench.experiments.intervals import interval
from workbench.experiments.methods import credits_for, settings_table
from workbench.experiments.simulate import Plan, as_plans, checked, with_plan
from workbench.metrics.measure import headline, headline_for, measure, measure_named, record_for
from workbench.metrics.personal import side_by_side, story_named_in
from workbench.words import counted, listed

MAX_RUNS = 100_000


def sweep(
    study: Study,
    grid: Mapping[str, Sequence[Any]],
    *,
    metrics: Sequence[str] | None = None,
    intervention: Plan | None = None,
    replicates: int | None = None,
) -> xr.Dataset:
    """Run every combination of settings, with the same random draws for each.

    Parameters
    ----------
    study
        From `wb.study`.
    grid
        The values to try, by dotted key. Each key becomes a dimension, beside `replicate` and `step`.
    metrics
        The measures' names. By default, the world's outcomes.
    intervention
        If given, the result is its paired effect on each metric at each point.
    replicates
        Runs at each point; by default `simulator.replicates`.

    Returns
    -------
    xarray.Dataset
        Each metric, over the keys of `grid`, replicate and step.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> wb.sweep(study, {"environment.motive": [0.5, 1]})["knowledge"].dims
    ('environment.motive', 'replicate', 'step')
    """
    metrics = _headline(checked(study), intervention) if metrics is None else headline(study, metrics)
    for key, values in grid.items():
        is_list = np.iterable(values) and not isinstance(values, str)
        if not is_list or not 0 < len(set(map(str, values))) == len(values):
            raise WorkbenchError(f"Give {key} a list of different values to try, such as [0, 1].")
    count = checked(study, replicates).simulator.replicates
    _check_size(math.prod(map(len, grid.values())) * count)
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    measured = _measured(study, points, metrics, intervention, count)
    shape = [*map(len, grid.values()), count, -1]
    longest = max(result.shape[1] for result in measured)
    stacked = np.stack(
        [np.pad(r, ((0, 0), (0, longest - r.shape[1])), constant_values=np.nan) for r in measured], axis=1
    )
    # Values that are not all numbers are labelled by their text, which a file can hold.
    coords = {
        key: list(v) if all(isinstance(x, int | float | np.number) for x in v) else list(map(str, v))
        for key, v in grid.items()
    }
    variables = {
        name: ([*grid, "replicate", "step"], values.reshape(shape))
        for name, values in zip(metrics, stacked, strict=True)
    }
    result = xr.Dataset(variables, {**coords, "replicate": np.arange(count), "step": np.arange(longest)})
    added = as_plans(intervention or [])
    words = " + ".join(str(plan.as_met_in(study)) for plan in added)
    design = json.dumps(to_jsonable_python([{key: list(v) for key, v in grid.items()}, added], fallback=_plain))
    return result.assign_attrs(kind=Sweep.kind, study=study.model_dump_json(), intervention=words, design=design)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Data):
    """Users hold it as its dataset."""

    kind = "sweep"

    @classmethod
    def wrapping(cls, data: Any) -> Self | None:
        is_whole = isinstance(data, xr.Dataset) and {"replicate", "step"} < set(data.dims) and "study" in data.attrs
        return cls(data) if is_whole else None

    def report(self) -> Report:
        data, study = self.data, study_of(self.data)
        names, effect = list(map(str, data.data_vars)), data.attrs.get("intervention")
        values = data.to_dataarray("measure")
        last = values.notnull().any(["measure", "replicate"]).cumsum("step").argmax("step")  # Steps may be swept.
        table = interval(values.isel(step=last, drop=True), is_drawn=bool(study.drawn)).to_dataframe(
            ["measure", *last.dims]
        )
        means, shown = table.loc[names[0], "mean"], measure_named(names[0], study, [story_named_in(names[0])])
        settings, what = (
            listed(list(map(str, means.index.names)), "and"),
            f"{'effect on the ' if effect else ''}{shown.label}",
        )
        return Report(
            f"The {what}, by {settings}",
            f"Over {counted(len(means), 'combination')} of settings, the {what} ends between {means.min():z.3g} and "
            f"{means.max():z.3g}.",
            "A what-if, not a prediction. It shows how the simulation depends on its settings, and not how people do.",
            about=[
                f"Each has {counted(data.sizes['replicate'], 'replicate')}.",
                f"The intervention: {effect}." if effect else "",
            ],
            tables={"At the end, with 95% intervals": table},
            figures=[Figure("sweep", data, name) for name in names],
            settings=settings_table(study, without=list(data.dims)),
            credits=credits_for(study),
        )

    def replay(self) -> xr.Dataset:
        if "design" not in self.data.attrs:
            return super().replay()
        grid, plans = json.loads(self.data.attrs["design"])
        study, count = self.studies[0].replace({"simulator.workers": 1}), self.data.sizes["replicate"]
        return sweep(study, grid, metrics=list(map(str, self.data)), intervention=plans or None, replicates=count)

    @property
    def studies(self) -> list[Study]:
        return [study_of(self.data)]


def sensitivity(
    study: Study,
    ranges: Mapping[str, tuple[float, float]],
    *,
    metric: str | None = None,
    method: str = "morris",
    samples: int | None = None,
    intervention: Plan | None = None,
    replicates: int | None = None,
) -> pd.DataFrame:
    """Which settings decide a metric at the last step, or an intervention's effect on it? Through SALib.

    Parameters
    ----------
    study
        From `wb.study`.
    ranges
        The lowest and highest value of each dotted key.
    metric
        The measure's name. By default, the world's foremost outcome.
    method
        "morris" screens with `samples` (20) x (settings + 1) points. "sobol" apportions the variance, with
        `samples` (128, a power of two) x (settings + 2).
    samples
        How many to take, as `method` says.
    intervention
        If given, the question is what decides its paired effect.
    replicates
        Runs averaged at each point. Every point gets the same random draws, so with few runs the indices partly
        describe those draws.

    Returns
    -------
    pandas.DataFrame
        A row for each setting, the most important first: by `mu_star` for "morris", and by `ST` for "sobol".

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> ranges = {"environment.motive": (0.2, 1), "environment.devotion": (0, 0.05)}
    >>> wb.sensitivity(study, ranges, samples=4).index[0]
    'environment.motive'
    """
    from SALib.analyze import morris, sobol
    from SALib.sample import morris as morris_design
    from SALib.sample import sobol as sobol_design

    if method not in ("morris", "sobol"):
        raise WorkbenchError(f"method={method!r} is unknown. Choose 'morris' or 'sobol'.")
    if not ranges or any(np.shape(ends) != (2,) or not ends[0] < ends[1] for ends in ranges.values()):
        raise WorkbenchError('Give each setting its lowest and highest value, as in {"environment.motive": (0, 2)}.')
    count, seed = checked(study, replicates).simulator.replicates, study.simulator.seed + 1
    metric = metric or _headline(study, intervention)[0]
    samples = samples or {"morris": 20, "sobol": 128}[method]
    _check_size(samples * (len(ranges) + 2) * count)
    problem = {"num_vars": len(ranges), "names": list(ranges), "bounds": [list(ends) for ends in ranges.values()]}
    if method == "morris":
        design = morris_design.sample(problem, samples, seed=seed)
    else:
        design = sobol_design.sample(problem, samples, calc_second_order=False, seed=seed)
    points = [
        {key: dotted.fitting(study, key, value) for key, value in zip(ranges, row, strict=True)}
        for row in design.tolist()
    ]
    ends = np.array([result[0, -1] for result in _measured(study, points, [metric], intervention, count)])
    outcome = ends.reshape(len(points), count).mean(axis=1)
    if not np.isfinite(outcome).all() or np.ptp(outcome) == 0:
        raise WorkbenchError(f"{metric} is undefined somewhere in these ranges, or never changes. Try others.")
    if method == "morris":
        indices = morris.analyze(problem, design, outcome, seed=seed)
        columns = ["mu_star", "mu_star_conf", "mu", "sigma"]
    else:
        indices = sobol.analyze(problem, outcome, calc_second_order=False, seed=seed)
        columns = ["ST", "ST_conf", "S1", "S1_conf"]
    table = pd.DataFrame(
        {name: np.asarray(indices[name], float) for name in columns}, pd.Index(list(ranges), name="setting")
    )
    return table.sort_values(columns[0], ascending=False)


def _headline(study: Study, plan: Plan | None) -> list[str]:
    return headline_for(with_plan(study, plan or []), as_plans(plan or []))


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise WorkbenchError(f"That is {runs:,} runs and the limit is {MAX_RUNS:,}. Use fewer values or replicates.")


def _measured(
    study: Study, points: list[dict[str, Any]], metrics: list[str], plan: Plan | None, replicates: int
) -> list[np.ndarray]:
    """An array over (metric, step) for each point and replicate."""
    for name in metrics:
        measure_named(name, with_plan(study, plan or []))
    arms = []
    recorded = study.replace({"simulator.record": record_for(metrics, study)})
    for point in points:
        # Beside an intervention a point is another assumption. Alone, it is itself the change to be measured.
        control = recorded.changed_by(point) if plan is None else recorded.replace(point)
        if lacking := set(metrics) & set(study.environment.outcomes) - set(control.environment.outcomes):
            raise WorkbenchError(
                f"With {point} the world has other outcomes, and no {' or '.join(sorted(lacking))}. A sweep measures "
                "the same thing at every point, so run these values apart with wb.simulate."
            )
        control = checked(control, 1)
        arms.append((control, None if plan is None else checked(with_plan(control, plan))))
    jobs = [(*pair, replicate, metrics) for pair in arms for replicate in range(replicates)]
    return list(each(_measure_one, jobs, workers=study.simulator.workers, label="Sweep"))


def _measure_one(control: Study, treated: Study | None, replicate: int, metrics: list[str]) -> np.ndarray:
    runs = [assemble(arm, [Replicate(arm, replicate).finished()]) for arm in (control, treated) if arm is not None]
    values = [measure(run, metrics).to_dataarray().values[:, 0] for run in side_by_side(*runs)]
    return values[0] if treated is None else values[1] - values[0]
