"""Counterfactuals from a study, a finished run or a fit."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from workbench.calibration.fit import Fit
from workbench.calibration.fitted_effect import fitted_effect
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.counterfactual import Plan, paired
from workbench.experiments.effect import Effect
from workbench.experiments.fork import fork


def counterfactual(
    source: Study | xr.Dataset | Fit,
    intervention: Plan,
    *,
    replicates: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Effect:
    """Run a society with and without an intervention, with the same luck in both arms.

    Parameters
    ----------
    source
        A study; a run, which is forked and left as it is; or a fit, whose uncertainty the effect then carries.
    intervention
        One from `workbench.interventions`, or a list of them.
    replicates
        The number of pairs. By default: `simulator.replicates` if above 1 and otherwise 20; a run's own; 40 for a fit.
    overrides
        Settings to change in both arms. From a fit only opinions are recorded, unless this sets
        `simulator.record`.
    """
    if isinstance(source, Fit):
        return fitted_effect(source, intervention, replicates, overrides or {})
    if isinstance(source, xr.Dataset):
        if overrides:
            raise WorkbenchError("A fork keeps its parent's settings. To change them, pass wb.study(run, overrides).")
        return fork(source, intervention, replicates)
    return paired(source.replace(overrides) if overrides else source, intervention, replicates)
