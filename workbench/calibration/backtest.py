"""Held-out scores at several origins, for several candidate explanations, in one table."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from workbench.calibration.calibrate import fitted, sources_for, with_priors
from workbench.calibration.checks import scores
from workbench.calibration.evidence.figures import Observed
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, check_known, suggest
from workbench.worlds.base import opinions_of

_BREAKDOWNS = ("origin", "horizon", "time", "group", "answer", "metric")


def backtest(
    study: Study,
    history: xr.Dataset | Observed,
    *,
    origins: Sequence[Any],
    candidates: Sequence[str] | Mapping[str, Mapping[str, Any]] | str | None = None,
    by: Sequence[str] | str = (),
) -> pd.DataFrame:
    """Test a study's forecasts on the past: fit up to each of several dates, and score the waves that follow.

    The scores stand beside those of assuming no change (persistence) and of a linear trend.

    Parameters
    ----------
    study
        From `wb.study`.
    history
        From `wb.history`, or a `wb.Observed`.
    origins
        The last training time of each fit.
    candidates
        By default, the study as it is. Otherwise "all"; names from "discrepancy alone", "no interaction",
        "switching", "coded", "distilled", "shuffled leans" and "friedkin-johnsen"; or your own overrides by name.
    by
        Break the scores down by any of "origin", "horizon", "time", "group", "answer" and "metric".

    Returns
    -------
    pandas.DataFrame
        A row for each candidate and baseline. A `crps_ratio` below 1 beats assuming no change.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"scenario.agents": 200, "simulator.steps": 20, "evaluation.bank": 32})
    >>> figures = {"metric": "writers", "time": [5, 10, 20], "estimate": [0.62, 0.58, 0.44], "se": 0.03}
    >>> priors = {"environment.motive": {"family": "Uniform", "lower": 0.4, "upper": 1}}
    >>> study = study.replace({"evaluation.priors": priors})
    >>> wb.backtest(study, wb.Observed(figures), origins=[10]).index.tolist()
    ['society', 'persistence', 'trend']
    """
    by = [by] if isinstance(by, str) else list(by)
    for name in set(by) - set(_BREAKDOWNS):
        raise WorkbenchError(f"Scores cannot be broken down by {name!r}. {suggest(name, _BREAKDOWNS)}")
    if not isinstance(origins, list | tuple | range) or not origins:
        raise WorkbenchError("Give origins as a list, such as [1994, 2000].")
    study = with_priors(study, None)
    plans = [
        (name, origin, sources_for(study.replace(overrides), [history], origin)[0])
        for origin in origins
        for name, overrides in _resolved(candidates, study).items()
    ]
    for _, origin, source in plans:
        for name in set(by) - {"origin", "horizon", *source.series.held_out.dims}:
            raise WorkbenchError(f"These data have no {name} to break the scores down by. Leave it out of `by`.")
        if not source.series.held_out.size:
            raise WorkbenchError(
                f"No wave comes after the origin {origin}, so there is nothing to score. Choose an earlier one."
            )
    own, baselines = [], {}
    for name, origin, source in plans:
        cells = fitted([source])._scored_cells.assign(origin=origin)
        own.append(cells[cells["model"] == "society"].assign(model=name))
        baselines[origin] = cells[cells["model"] != "society"]
    return scores.summarise(pd.concat([*own, *baselines.values()]), by)


def _resolved(candidates: Any, study: Study) -> Mapping[str, Mapping[str, Any]]:
    if candidates is None:
        return {"society": {}}
    if isinstance(candidates, Mapping):
        for name in {"persistence", "trend"} & set(candidates):
            raise WorkbenchError(f"{name!r} is a baseline's name. Call your candidate something else.")
        return candidates
    if not (known := opinions_of(study).candidates):
        raise WorkbenchError("This world has no candidates of its own. Give your own overrides by name.")
    names = list(known) if candidates == "all" else [candidates] if isinstance(candidates, str) else candidates
    check_known("candidate", names, known)
    return {name: known[name] for name in names}
