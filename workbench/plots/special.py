"""Figures for runs that hold more than outcomes: real people's results, or places."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.run import check_holds, require, step_or_last
from workbench.errors import WorkbenchError, suggest
from workbench.metrics import likeness
from workbench.plots import style

_A_MONDAY = pd.Timestamp("2024-01-01")  # Hours count from a Monday's first midnight.
NAME_BELOW = 0.11
_HOMES_IN_A_ROW, _ROAD, _ROOF = 9, "#D6D6D6", "#A6A6A6"


def against_people(run: xr.Dataset, figure: str | None = None) -> Any:
    """A game's result beside the human one, with the distance. `figure` names a row of its `distances`.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.
    figure
        Which figure; by default, the first.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("ultimatum", {"model.mind": "coded"}))
    >>> figure = wb.plots.against_people(run)
    """
    found = likeness.against_people(run)
    curves = {curve.name: curve for curve in found.curves}
    if figure is not None and figure not in curves:
        raise WorkbenchError(f"This game has no figure {figure!r}. {suggest(figure, curves)}")
    curve, colour = curves[figure] if figure else found.curves[0], style.PALETTE[0]
    label = "agents (do not heed the stimulus)" if run.attrs["model_sha256"] and not found.responds else "agents"
    layers = [
        style.line(curve.agents.index, curve.agents, colour),
        style.dots(curve.agents.index, curve.agents, colour, label),
        style.dots(curve.people.index, curve.people, style.INK, "people", hollow=True, size=8),
    ]
    top = 1.08 * max(curve.agents.max(), curve.people.max())
    title = "Agents and people" + (
        f": {curve.distance:.2f} apart ({curve.unit})" if np.isfinite(curve.distance) else ""
    )
    xlabel = str(curve.people.index.name).replace("_", " ").capitalize()
    return style.figure(layers, title, xlabel, curve.name.capitalize(), ylim=(-0.03 * top, top))


def town(run: xr.Dataset, step: int | None = None, *, replicate: int = 0, agent: int | None = None) -> Any:
    """Who is where in the hour that ends at a step (by default the last), and who has heard talk of the news.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.
    step
        Which step; by default, the last.
    replicate
        Which of the run's replicates.
    agent
        A resident to ring.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> small = {"model.language": "smollm2-135m", "scenario.agents": 3, "simulator.steps": 1}
    >>> run = wb.simulate(wb.study("town", small))
    >>> figure = wb.plots.town(run)
    """
    now = _at(run, step, replicate)
    corners, places = _corners(run), run["place_name"].values
    (x, y), knows = town_spots(run, step, replicate).T, now["knows"].values
    (left, bottom), (home_x, home_y), picked = corners.T, _homes(run).T, run["agent"].values == agent
    width, foot = left.max() + 1, home_y.min() - 0.2
    streets = np.unique(np.append(bottom, 1))
    avenues, roof = np.arange(width + 1), 0.3 * width / _HOMES_IN_A_ROW
    layers = [
        style.boxes([-0.1], [foot - 0.06], [width + 0.1], [1.1], "#E3F0E6"),
        style.strokes(0 * streets - 0.1, streets, 0 * streets + width + 0.1, streets, _ROAD, line_width=10),
        style.strokes(avenues, 0 * avenues + bottom.min(), avenues, 0 * avenues + 1.1, _ROAD, line_width=10),
        style.boxes(left + 0.07, bottom + 0.09, left + 0.93, bottom + 0.91, "#FBF3DF"),
        style.boxes(left + 0.07, bottom + 0.73, left + 0.93, bottom + 0.91, "#F3DFB5"),
        style.boxes(home_x - roof, home_y - 0.07, home_x + roof, home_y + 0.06, "#FBF3DF"),
        style.strokes(home_x - roof, home_y + 0.06, home_x, home_y + 0.12, _ROOF, line_width=2),
        style.strokes(home_x + roof, home_y + 0.06, home_x, home_y + 0.12, _ROOF, line_width=2),
        style.words(left + 0.5, bottom + 0.82, places, size=10, bold=True),
        style.dots(x[~knows], y[~knows], style.PALETTE[6], "has not heard", size=10),
        style.dots(x[knows], y[knows], style.PALETTE[1], "has heard talk of the news", size=10),
        style.dots(x[picked], y[picked], "#000000", hollow=True, size=18, fill_alpha=0, line_width=2),
        style.words(x, y - NAME_BELOW, run["name"].values if len(x) <= 40 else [""] * len(x), size=8),
    ]
    bare = {"xaxis": None, "yaxis": None, "show_grid": False, "height": 520}
    limits = {"xlim": (-0.1, width + 0.1), "ylim": (foot - 0.06, 1.1)}
    moment = _A_MONDAY + pd.Timedelta(hours=float(now["time"]))
    return style.figure(layers, f"The town at {moment.day_name()} {moment.hour}:00", "", "", **bare, **limits)


def town_spots(run: xr.Dataset, step: int | None, replicate: int) -> np.ndarray:
    """Each resident's point on the map."""
    place = _at(run, step, replicate)["place"].values
    spots, corners = _homes(run), _corners(run)
    for number, corner in enumerate(corners):
        here = np.flatnonzero(place == number)
        side = max(3, math.ceil(len(here) ** 0.5))
        row, column = np.divmod(np.arange(len(here)), side)
        spots[here] = corner + np.column_stack([0.07 + 0.86 * (column + 0.5) / side, 0.63 - 0.6 * row / side])
    return spots


def _corners(run: xr.Dataset) -> np.ndarray:
    """A run has no geography, so its places are simply laid out in blocks."""
    count = run.sizes["place_name"]
    row, column = np.divmod(np.arange(count), math.ceil((1.5 * count) ** 0.5))
    return np.column_stack([column, -row]).astype(float)


def _homes(run: xr.Dataset) -> np.ndarray:
    corners = _corners(run)
    row, column = np.divmod(np.arange(run.sizes["agent"]), _HOMES_IN_A_ROW)
    across = (corners[:, 0].max() + 1) * (column + 0.5) / _HOMES_IN_A_ROW
    return np.column_stack([across, corners[:, 1].min() - 0.24 - 0.33 * row])


def _at(run: xr.Dataset, step: int | None, replicate: int) -> xr.Dataset:
    require(run, "The map of a town", "place", "place_name")
    check_holds(run, replicate=replicate)
    step = step_or_last(run, step)
    return run[["place", "knows"]].sel(step=step, replicate=replicate)
