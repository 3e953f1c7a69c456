"""Held-out scores at several origins, for several candidate explanations, in one table."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from workbench.calibration import nuts, scores
from workbench.calibration.calibrate import banked, planned, with_priors
from workbench.calibration.fit import Fit
from workbench.calibration.problem import Problem
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, suggest

_NO_PEERS = {"model.peer_gain": 0, "evaluation.priors.model.peer_gain": None}
CANDIDATES: dict[str, dict[str, Any]] = {
    "discrepancy alone": {"model.mind": "coded", "model.openness": 0, "evaluation.priors": {}},
    "no interaction": _NO_PEERS,
    "switching": {
        **_NO_PEERS,
        "model.mind": "coded",
        "model.persona_gain": 0,
        "evaluation.priors.model.persona_gain": None,
        "evaluation.priors.scenario.switching": {"family": "HalfNormal", "sigma": 0.02},
    },
    "coded": {"model.mind": "coded"},
    "distilled": {"model.mind": "distilled"},
    "shuffled leans": {"model.mind": "distilled", "model.shuffle_leans": 1},
    "friedkin-johnsen": {
        "model.mind": "friedkin-johnsen",
        "evaluation.priors": {
            "model.openness": {"family": "LogNormal", "mu": -3, "sigma": 0.8},
            "model.options.susceptibility": {"family": "Uniform", "lower": 0, "upper": 1},
        },
    },
}
_BREAKDOWNS = ("origin", "horizon", "time", "group", "answer")


def backtest(
    study: Study,
    history: xr.Dataset,
    *,
    origins: Sequence[Any],
    candidates: Sequence[str] | Mapping[str, Mapping[str, Any]] | str | None = None,
    by: Sequence[str] | str = (),
) -> pd.DataFrame:
    """Refit at each origin and score the later waves, beside persistence and a linear trend.

    Parameters
    ----------
    origins
        The last training time of each fit.
    candidates
        By default, the study as it is. Otherwise "all"; names from "discrepancy alone", "no interaction",
        "switching", "coded", "distilled", "shuffled leans" and "friedkin-johnsen"; or your own overrides by name.
    by
        Break the scores down by any of "origin", "horizon", "time", "group" and "answer".
    """
    by = [by] if isinstance(by, str) else list(by)
    for name in set(by) - set(_BREAKDOWNS):
        raise WorkbenchError(f"Scores cannot be broken down by {name!r}. {suggest(name, _BREAKDOWNS)}")
    if not isinstance(origins, list | tuple | range) or not origins:
        raise WorkbenchError("Give origins as a list, such as [1994, 2000].")
    plans = [
        (name, origin, planned(with_priors(study, None).replace(overrides), history, origin))
        for origin in origins
        for name, overrides in _resolved(candidates).items()
    ]
    for _, origin, source in plans:
        if source.series.waves == history.sizes["time"]:
            raise WorkbenchError(
                f"No wave comes after the origin {origin}, so there is nothing to score. Choose an earlier one."
            )
    own, baselines = [], {}
    for name, origin, source in plans:
        problem = Problem([banked(source)])
        cells = Fit(problem, problem.priors, nuts.sample(problem, problem.priors))._scored_cells.assign(origin=origin)
        own.append(cells[cells["model"] == "society"].assign(model=name))
        baselines[origin] = cells[cells["model"] != "society"]
    return scores.summarise(pd.concat([*own, *baselines.values()]), by)


def _resolved(candidates: Any) -> Mapping[str, Mapping[str, Any]]:
    if candidates is None:
        return {"society": {}}
    if isinstance(candidates, Mapping):
        for name in {"persistence", "trend"} & set(candidates):
            raise WorkbenchError(f"{name!r} is a baseline's name. Call your candidate something else.")
        return candidates
    names = list(CANDIDATES) if candidates == "all" else [candidates] if isinstance(candidates, str) else candidates
    for name in set(names) - set(CANDIDATES):
        raise WorkbenchError(f"There is no candidate {name!r}. {suggest(name, CANDIDATES)}")
    return {name: CANDIDATES[name] for name in names}
