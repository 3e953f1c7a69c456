"""What the priors expect, before any fitting."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from workbench.calibration.calibrate import banked, planned, with_priors
from workbench.calibration.diagnosis import outside_share
from workbench.engine.study import Study


def prior_predictive(
    study: Study, history: xr.Dataset, *, train_until: Any = None, priors: Mapping[str, Any] | None = None
) -> xr.Dataset:
    """Run the simulator at draws from the priors, beside the training waves. `calibrate` reuses the runs.

    Returns
    -------
    xarray.Dataset
        `simulated(draw, time, group, answer)`, with no discrepancy or survey noise; `observed`; each draw's
        `point`; and the attribute `outside`, the share of observed group means that no run comes near.
    """
    source = banked(planned(with_priors(study, priors), history, train_until))
    series = source.series
    simulated, observed = series.simulated_shares(source.bank), series.history["share"][: series.waves]
    return xr.Dataset(
        {
            "simulated": (("draw", *observed.dims), simulated[:, : series.waves]),
            "observed": observed,
            "point": source.bank["point"].rename(run="draw"),
        },
        attrs={"outside": outside_share(series, simulated), "study": source.study.model_dump_json()},
    )
