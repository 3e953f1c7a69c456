"""A society at one step: its answers, its network, and one person's decisions."""

import functools
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.run import one_replicate, require, step_or_last, table_of
from workbench.errors import WorkbenchError
from workbench.metrics.decisions import PARTS
from workbench.metrics.personal import stories_for
from workbench.metrics.polarization import answer_shares
from workbench.metrics.stories import tellings
from workbench.plots import style

MAX_NODES, MAX_TIES = 1000, 2500
OPINION_COLOURS = (style.PALETTE[0], style.PALETTE[5], "#A6A6A6", style.PALETTE[4], style.PALETTE[1])
_PART_COLOURS = (*style.THEMES[2::-1], "#BDBDBD")


def distribution(run: xr.Dataset, step: int | None = None) -> Any:
    """Each group's answers at a step (by default the last), with marks where they started.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.
    step
        Which step; by default, the last.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> figure = wb.plots.distribution(run, step=10)
    """
    shares = answer_shares(run)
    step = step_or_last(run, step)
    return answer_bars(shares.sel(step=step), shares.isel(step=0), "at the start", f"Answers at step {step}")


def answer_bars(
    shares: xr.DataArray, reference: xr.DataArray, reference_name: str, title: str, top: float | None = None
) -> Any:
    """Shares over (group, answer) as a row for each answer, with a mark for the reference."""
    groups, codes = list(shares["group"].values), shares["answer"].values
    width, layers = 0.84 / len(groups), []
    lower = codes + 0.42 - width * (1 + np.arange(len(groups)))[:, None]
    for row, (group, colour) in enumerate(style.colours(groups).items()):
        layers.append(style.boxes(0 * codes, lower[row], shares.values[row], lower[row] + width, colour, group))
    marks, lower = reference.values.ravel(), lower.ravel()
    layers.append(style.strokes(marks, lower, marks, lower + width, style.INK, reference_name, line_width=2))
    top = top or 1.05 * np.nanmax([*shares.values.ravel(), *marks, 0.1])
    limits = {"xlim": (0, top), "ylim": (codes[0] - 0.6, codes[-1] + 0.6), "yticks": style.scale_ticks(shares)}
    return style.figure(layers, title, "Share of the group", "", **limits, **style.percent("x"))


def network(
    run: xr.Dataset, step: int | None = None, *, replicate: int = 0, colour: str = "opinion", agent: int | None = None
) -> Any:
    """Who follows whom at a step (by default the last). People keep the places that their first ties gave them.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.
    step
        Which step; by default, the last.
    replicate
        Which of the run's replicates.
    colour
        "opinion", "group", or "story:NAME" for who has seen and who believes a story, and who told whom in this step.
    agent
        Ring this agent, and draw whom they follow in black.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> figure = wb.plots.network(run, colour="group")
    """
    return NetworkMap(run, replicate).at(step_or_last(run, step), colour, agent)


class NetworkMap:
    """A layout, which is slow to find, and the quick drawing of any step on it."""

    def __init__(self, run: xr.Dataset, replicate: int) -> None:
        require(run, "The network", "tie_source", "opinion")
        self._run = one_replicate(run, replicate)
        # Bots come last, and are what an experimenter wants to see.
        self.agents = np.sort(run["agent"].values[np.argsort(~run["bot"].values, kind="stable")[:MAX_NODES]])
        ties, rows = table_of(self._run, "tie"), pd.Index(self.agents)
        ties = ties.assign(source=rows.get_indexer(ties["source"]), target=rows.get_indexer(ties["target"]))
        self._ties = ties[(ties["source"] >= 0) & (ties["target"] >= 0)].sample(frac=1, random_state=0)
        states = [name for name in ("opinion", "membership", "story_reach", "story_belief") if name in run]
        self._states = self._run[states].sel(agent=self.agents, replicate=replicate)
        self._stories = stories_for(run)
        self._told = tellings(self._run) if "story" in run.coords else None
        first = self._ties.groupby("target")["first"].transform("min") == self._ties["first"]
        self.places = _layout(
            len(self.agents), self._ties.loc[first, ["source", "target"]].to_numpy(np.int64).tobytes()
        )

    def nearest(self, x: float, y: float) -> int:
        return int(self.agents[np.hypot(*(self.places - [x, y]).T).argmin()])

    def at(self, step: int, colour: str, agent: int | None) -> Any:
        if colour not in ("opinion", "group", *(f"story:{name}" for name in self._stories)):
            raise WorkbenchError(f"colour is 'opinion', 'group', or 'story:' and a story's name; got {colour!r}.")
        ties, now, places = self._ties, self._states.sel(step=step), self.places
        standing = ties[["source", "target"]].to_numpy()[(ties["first"] <= step) & (step <= ties["last"])]
        picked = np.flatnonzero(self.agents == agent)
        own = standing[np.isin(standing[:, 0], picked)]

        def lines(pairs: np.ndarray, shade: str, **look: Any) -> Any:
            x0, y0, x1, y1 = places[pairs].reshape(-1, 4).T
            return style.strokes(x0, y0, x1, y1, shade, **look)

        layers = [lines(standing[:MAX_TIES], "#999999", alpha=0.18), lines(own, "#000000", line_width=1.5)]
        story = colour.partition(":")[2]
        if story:
            layers[1] = lines(self._pairs_told(story, step), style.INK, alpha=0.6)
        (x, y), size = places.T, 7 if len(places) <= 400 else 5
        for name, shade, members in self._classes(now, colour):
            layers.append(style.dots(x[members], y[members], shade, name, size=size))
        layers.append(style.dots(x[picked], y[picked], "#000000", hollow=True, size=15, fill_alpha=0, line_width=2))
        total = self._run.sizes["agent"]
        part = f" ({len(places):,} of {total:,} people)" if total > len(places) else ""
        bare = {"xaxis": None, "yaxis": None, "show_grid": False, "xlim": (-1.05, 1.05), "ylim": (-1.05, 1.05)}
        title = f"Who told whom of “{story}”" if story else "Who follows whom"
        key = ["Dark lines are tellings in this step."] if story else []
        key += ["The ring marks the chosen person."] if len(picked) else []
        return style.figure(layers, f"{title} at step {step}{part}", style.footnoted("", " ".join(key)), "", **bare)

    def _pairs_told(self, story: str, step: int) -> np.ndarray:
        if self._told is None:
            return np.empty((0, 2), int)
        told = self._told[(self._told["story"] == story) & (self._told["step"] == step)]
        pairs = pd.Index(self.agents).get_indexer(told[["teller", "hearer"]].to_numpy().ravel()).reshape(-1, 2)
        return pairs[(pairs >= 0).all(axis=1)]

    def _classes(self, now: xr.Dataset, colour: str) -> list[tuple[str, str, np.ndarray]]:
        opinion, labels, codes = now["opinion"].values, self._run["label"].values, self._run["answer"].values
        if story := colour.partition(":")[2]:
            reached = believes = np.zeros(len(opinion), bool)
            if "story" in now.coords and story in now["story"].values:
                reached, believes = (now[name].sel(story=story).values for name in ("story_reach", "story_belief"))
            states = {"has not seen it": ~reached, "has seen it": reached & ~believes, "believes it": believes}
            classes = list(zip(states, ("#BDBDBD", style.PALETTE[5], style.PALETTE[1]), states.values(), strict=True))
        elif colour == "group":
            shades = style.colours(list(self._run["group_name"].values)).items()
            classes = [(name, shade, now["membership"].values == row) for row, (name, shade) in enumerate(shades)]
        else:
            band = np.rint(((opinion - codes[0]) / (codes[-1] - codes[0]) - 0.5) * 3.4) + 2
            names = [labels[0], "", "the middle", "", labels[-1]]
            classes = [(names[row], shade, band == row) for row, shade in enumerate(OPINION_COLOURS)]
        return classes + ([("bot", "#000000", np.isnan(opinion))] if self._run["bot"].any() else [])


@functools.lru_cache(maxsize=32)
def _layout(agents: int, ties: bytes) -> np.ndarray:
    """By its ties, so that a dashboard's visitors share it."""
    graph = nx.empty_graph(agents)
    graph.add_edges_from(np.frombuffer(ties, np.int64).reshape(-1, 2).tolist())
    found = nx.spring_layout(graph, iterations=50 if len(graph) < 500 else 25, seed=0)
    places = np.array([found[node] for node in graph])
    # Loners drift far out, and would squeeze everyone else into a dot.
    low, high = np.quantile(places, [0.01, 0.99], axis=0)
    return np.clip((places - low) / np.maximum(high - low, 1e-9) * 1.9 - 0.95, -1, 1).astype(np.float32)


def decisions(table: pd.DataFrame, *, rule: int | None = None) -> Any:
    """The parts of each of one agent's decisions. Takes what `workbench.measures.decisions` returns.

    `rule` marks a step.

    Parameters
    ----------
    table
        From `wb.measures.decisions`.
    rule
        A step to mark with a line.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> figure = wb.plots.decisions(wb.measures.decisions(run, agent=0))
    """
    if not isinstance(table, pd.DataFrame):
        raise WorkbenchError("This draws a table. Pass wb.measures.decisions(run, agent).")
    steps, layers = table.index.to_numpy(float), []
    ends = {True: np.zeros(len(table)), False: np.zeros(len(table))}
    for part, colour in zip(PARTS, _PART_COLOURS, strict=True):
        values = np.nan_to_num(table[part].to_numpy(float))
        start = np.where(values > 0, ends[True], ends[False])
        ends[True], ends[False] = ends[True] + values.clip(min=0), ends[False] + values.clip(max=0)
        layers.append(style.boxes(steps - 0.4, start, steps + 0.4, start + values, colour, part))
    reach = 1.1 * np.abs([*ends[True], *ends[False], 0.5]).max()
    limits = {"ylim": (-reach, reach), "xlim": (0, steps.max(initial=1) + 1)}
    label = "Points of the scale"
    return style.figure(
        [*layers, style.rule(0), *style.marking(rule)], "What each decision was made of", "Step", label, **limits
    )
