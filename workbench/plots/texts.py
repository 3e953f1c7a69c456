"""What was said."""

from typing import Any

import holoviews as hv
import numpy as np
import xarray as xr

from workbench.plots import style


def narratives(found: xr.Dataset) -> Any:
    """Each narrative's share of the talk, stacked. Takes what `workbench.narratives` returns."""

    shares = found["prevalence"]
    if "replicate" in shares.dims:
        shares = (shares * found["n"]).sum("replicate") / found["n"].sum("replicate")
    shares = shares.dropna(shares.dims[0])
    layers, floor = [], np.zeros(len(shares))
    for narrative, colour in style.colours(list(found["narrative"].values)).items():
        top = floor + shares.sel(narrative=narrative).values
        label = style.plain(f"{narrative}: {found['keywords'].sel(narrative=narrative).item()}")
        area = hv.Area((shares["time"].values, floor, top), "x", ["y", "y2"], label=label)
        layers.append(area.opts(color=colour, alpha=0.85, line_color="white", backend="bokeh"))
        floor = top
    return style.figure(layers[::-1], "The main narratives", style.time_label(found), "Share of texts", ylim=(0, 1))
