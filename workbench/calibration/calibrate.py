"""From a study and real data to a fit, and what the priors expect before any fitting."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from workbench.calibration import nuts, reweight
from workbench.calibration.align import series_for
from workbench.calibration.evidence import Experiment, Panel
from workbench.calibration.fit import SAW_EVERYTHING, Fit, make_ready
from workbench.calibration.observed import Observed, figures_for
from workbench.calibration.problem import Problem, Source
from workbench.calibration.target import Target
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.estimate import estimate
from workbench.experiments.simulate import checked
from workbench.progress import announce, caution

_ANCHOR_PRIOR = {"family": "Beta", "alpha": 2, "beta": 2}


def calibrate(
    study: Study,
    history: xr.Dataset | Observed | Sequence[xr.Dataset | Observed],
    *,
    train_until: Any = None,
    priors: Mapping[str, Any] | None = None,
    experiments: Sequence[Experiment] = (),
    group_sizes: bool = False,
) -> Fit:
    """Fit a study's settings to real data up to `train_until`, and forecast the rest.

    Parameters
    ----------
    study
        From `wb.study`. A survey history replaces its groups, scale, starting opinions and calendar.
    history
        A survey from `wb.history`, figures for any world from `wb.Observed`, or a list of these, which are fitted
        jointly. Each has its own discrepancy (how fast reality departs from the simulation), and each survey its own
        `model.drift` and `model.persona_gain`. The one in `forecast` and `scores` is the first survey, or else the
        first in the list.
    train_until
        The last time that the fit may see. By default it sees every wave.
    priors
        Priors by dotted key, added to `evaluation.priors`: PyMC distributions such as
        `pm.HalfNormal.dist(0.5)`, or None to fix a setting at the study's value.
    experiments
        Results of real experiments, each a `wb.Experiment`.
    group_sizes
        Also fit the groups' shares of the first history's respondents, which informs `scenario.switching`.

    Returns
    -------
    Fit
        Print it for the posterior, the held-out scores and any warnings. `help(fit)` lists the rest.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"scenario.agents": 200, "simulator.steps": 20, "evaluation.bank": 32})
    >>> figures = {"metric": "writers", "time": [5, 10, 20], "estimate": [0.62, 0.58, 0.44], "se": 0.03}
    >>> priors = {"environment.motive": {"family": "Uniform", "lower": 0.4, "upper": 1}}
    >>> fit = wb.calibrate(study, wb.Observed(figures), priors=priors, train_until=10)
    >>> fit.summary().index.tolist()
    ['environment.motive', 'discrepancy']
    >>> fit.forecast.dims
    ('draw', 'time', 'metric')
    """
    targets: list[Any] = list(history) if isinstance(history, list | tuple) else [history]
    study = with_priors(study, priors)
    has_panel = any("transitions" in each for each in targets if isinstance(each, xr.Dataset))
    if has_panel and "model.anchor" not in {*study.evaluation.priors, *(priors or {})}:
        study = with_priors(study, {"model.anchor": _ANCHOR_PRIOR})
    # Everything is checked before the first bank is run.
    first, *others = sources_for(study, targets, train_until)
    if group_sizes and first.figures:
        raise WorkbenchError("group_sizes fits a survey's groups. Give a history too, or leave it out.")
    if train_until is not None and not any(source.target.held_out.size for source in (first, *others)):
        announce(f"Nothing comes after train_until={train_until}. {SAW_EVERYTHING}")
    first = replace(first, experiments=_usable(experiments, first), group_sizes=group_sizes)
    fit = fitted([first, *others])
    make_ready(fit)
    return fit


def sources_for(study: Study, targets: Any, train_until: Any) -> list[Source]:
    """They lack only their banks. Histories come first, and the first sets the calendar for observed figures."""
    targets = list(targets) if isinstance(targets, list | tuple) else [targets]
    if not targets:
        raise WorkbenchError("The list of histories is empty. Pass at least one.")
    if any(isinstance(each, pd.DataFrame) for each in targets):
        raise WorkbenchError(
            "Pass a table of figures as wb.Observed(table), or one of survey answers as wb.history(table)."
        )
    histories = [each for each in targets if not isinstance(each, Observed)]
    planned: list[Target] = [series_for(study, each, train_until) for each in histories]
    if len({each.study.simulator.time_unit for each in planned}) > 1:
        raise WorkbenchError(
            "These histories count time in different units, so they cannot share rates. Fit them apart."
        )
    if planned:
        study = planned[0].study.replace({"evaluation.probes": study.evaluation.probes})
    elif not study.evaluation.priors:
        caution(
            "No setting has a prior, so only the discrepancy (how fast reality departs from the simulation) is "
            "fitted. Name the settings to fit in `priors`."
        )
    planned += [figures_for(study, each, train_until) for each in targets if isinstance(each, Observed)]
    names = [each.history.attrs.get("name", "history") for each in planned]
    names = [f"{name} {number}" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]
    sources = [Source(name, each) for name, each in zip(names, planned, strict=True)]
    for source in sources:
        Panel.of(source.target)
        if source.figures and source.study.model.needs.fresh_answers:
            runs = source.study.replace(
                {"simulator.replicates": min(source.study.evaluation.bank * source.figures.replicates, 100_000)}
            )
            announce(
                f"Every calibration run needs new answers from the language model. {estimate(runs)} Finished runs are "
                "kept if you stop."
            )
    return sources


def fitted(sources: Sequence[Source]) -> Fit:
    problem = Problem([source.with_bank() for source in sources])
    # With learned priors the posterior is near them, so weighted points usually serve, and nothing need be compiled.
    sample = reweight.posterior_under if problem.study.evaluation.learned else nuts.sample
    return Fit(problem, problem.priors, sample(problem, problem.priors))


def with_priors(study: Study, priors: Mapping[str, Any] | None) -> Study:
    if not isinstance(study, Study):
        checked(study)
    if "discrepancy" in (priors or {}):
        raise WorkbenchError(
            "Set the discrepancy's prior with the setting evaluation.discrepancy, or with fit.reweight."
        )
    changes: dict[str, Any] = {f"evaluation.priors.{key}": prior for key, prior in (priors or {}).items()}
    if priors and study.evaluation.learned:
        kept = {key for key in study.evaluation.fixed if key not in priors}
        changes["evaluation.fixed"] = sorted(kept | {key for key, prior in priors.items() if prior is None})
    return study.replace(changes)


def _usable(experiments: Sequence[Experiment], source: Source) -> tuple[Experiment, ...]:
    experiments = (experiments,) if isinstance(experiments, Experiment) else tuple(experiments)
    series = source.target
    for experiment in experiments:
        if not isinstance(experiment, Experiment):
            raise WorkbenchError("Describe each experiment with wb.Experiment(intervention=..., metric=..., ...).")
        for key in set(experiment.overrides) & set(source.study.evaluation.priors):
            raise WorkbenchError(f"{key} has a prior, so an experiment cannot override it. Remove one of the two.")
        experiment.arms(source.study)
        late = source.study.clock.elapsed(experiment.measured_at) > series.elapsed[series.waves - 1]
        if late and series.waves < len(series.elapsed):
            message = "An experiment comes after the last training wave, so the forecast is not strictly held out."
            caution(message)
    return experiments


def prior_predictive(
    study: Study, history: xr.Dataset | Observed, *, train_until: Any = None, priors: Mapping[str, Any] | None = None
) -> xr.Dataset:
    """See what the priors expect before fitting, beside the training waves. `calibrate` reuses these runs.

    Parameters
    ----------
    study, history, train_until, priors
        As in `wb.calibrate`, with one history.

    Returns
    -------
    xarray.Dataset
        `simulated`, for each draw, with no discrepancy or sampling noise; `observed`; each draw's `point`; and the
        attribute `outside`, the share of observed figures that no run comes near.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"scenario.agents": 200, "simulator.steps": 20, "evaluation.bank": 32})
    >>> figures = {"metric": "writers", "time": [5, 10, 20], "estimate": [0.62, 0.58, 0.44], "se": 0.03}
    >>> priors = {"environment.motive": {"family": "Uniform", "lower": 0.4, "upper": 1}}
    >>> wb.prior_predictive(study, wb.Observed(figures), priors=priors)["simulated"].dims
    ('draw', 'time', 'metric')
    """
    source = sources_for(with_priors(study, priors), [history], train_until)[0].with_bank()
    series = source.target
    simulated, observed = series.expected_by_priors(source.bank), series.history[series.variable][: series.waves]
    return xr.Dataset(
        {
            "simulated": (("draw", *observed.dims), simulated[:, : series.waves]),
            "observed": observed,
            "point": source.bank["point"].rename(run="draw"),
        },
        attrs={"outside": series.outside_share(source.bank), "study": source.study.model_dump_json()},
    )
