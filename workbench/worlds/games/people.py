"""Each game's results beside those of the people who played it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import wasserstein_distance

from workbench.worlds.games.game import LEAST_SWING
from workbench.worlds.games.milgram import VOLTS
from workbench.worlds.toolkit import Curve, Setting, WorkbenchError, experiment_table, study_of


def against_people(run: xr.Dataset) -> tuple[list[Curve], bool]:
    if "choice" not in run:
        raise WorkbenchError(
            f"Setting a game beside people needs its choices. Rerun with {Setting('simulator.record', 'everything')}."
        )
    settings: Any = study_of(run).environment
    return list(_CURVES[settings.game](run, settings)), bool(run.attrs["swing"] >= LEAST_SWING)


def _apart(name: str, agents: pd.Series, people: pd.Series, unit: str) -> Curve:
    """A run that stops short of people's last point has no distance."""
    distance = float((agents.reindex(people.index) - people).abs().mean(skipna=False))
    return Curve(name, agents, people, distance, f"mean difference, in {unit}")


def _amounts(name: str, run: xr.Dataset, table: pd.DataFrame) -> Curve:
    ours = run["choice"].isel(step=slice(1, None)).values.ravel()
    theirs, tens = table.iloc[:, 0], pd.Index(range(0, 101, 10), name="dollars, to the nearest ten")
    agents = pd.Series(ours).value_counts(normalize=True).reindex(tens, fill_value=0)
    people = (table["n"] / table["n"].sum()).groupby((theirs + 5) // 10 * 10).sum().reindex(tens, fill_value=0)
    return Curve(
        name, agents, people, wasserstein_distance(ours, theirs, None, table["n"]), "earth mover's, in dollars"
    )


def _ultimatum(run: xr.Dataset, settings: Any) -> Iterator[Curve]:
    people = experiment_table("ultimatum-acceptance").set_index("offer")["acceptance_rate"].loc[:50]
    yield _apart("share who accept", run["response"].mean("replicate").to_series(), people, "shares")
    yield _amounts("share of offers", run, experiment_table("ultimatum-offers"))


def _dictator(run: xr.Dataset, settings: Any) -> Iterator[Curve]:
    yield _amounts("share of gifts", run, experiment_table("dictator"))


def _public_goods(run: xr.Dataset, settings: Any) -> Iterator[Curve]:
    table, condition = experiment_table("public-goods"), "punishment" if settings.punishment else "no_punishment"
    people = table[table["condition"] == condition].set_index("round")["mean_of_city_means"]
    yield _apart("mean contribution", run["contribution"].mean("replicate").to_series().dropna(), people, "tokens")


def _milgram(run: xr.Dataset, settings: Any) -> Iterator[Curve]:
    ours = run["obedient"].mean("replicate").to_series().drop(0, errors="ignore")
    people = experiment_table("milgram").set_index("volts")["share_administered"]
    yield _apart("share who gave the shock", ours.set_axis(VOLTS[ours.index - 1]), people, "shares")


def _naming(run: xr.Dataset, settings: Any) -> Iterator[Curve]:
    late = run["choice"].isel(step=slice(1, None)).isel(step=slice(-5, None)).mean(["replicate", "step"]).values
    players = pd.DataFrame({"room": run["room"], "committed": run["group"] == "committed", "new": late})
    adoption = players[~players["committed"]].groupby("room")["new"].mean()
    agents = adoption.groupby(players.groupby("room")["committed"].mean().round(4)).mean()
    people = experiment_table("tipping-point").set_index("committed_share")["alternative_last5"].sort_index()
    between = np.interp(people.index, agents.index, agents, left=np.nan, right=np.nan)
    distance = float((people - between).abs().mean(skipna=False))
    yield Curve("adoption of the new name", agents, people, distance, "mean difference, in shares")


def _crowds(run: xr.Dataset, settings: Any) -> Iterator[Curve]:
    table = experiment_table("partisan-crowds").set_index(["experiment", "condition"])
    row = table.loc[settings.experiment, "social" if settings.social else "control"]
    for outcome in settings.outcomes:
        ours = run[outcome].mean("replicate").to_series()
        theirs = pd.Series({number: float(row[f"{outcome}_{number}"]) for number in (1, 2, 3)}).rename_axis("round")
        relative = (ours / ours.iloc[0]).set_axis(ours.index + 1)
        name = f"{settings.outcomes[outcome]}, relative to round 1"
        yield _apart(name, relative, theirs / theirs[1], "ratios")._replace(
            distance=float((relative - theirs / theirs[1]).reindex([2, 3]).abs().mean(skipna=False))
        )


_CURVES = {
    "ultimatum": _ultimatum,
    "dictator": _dictator,
    "public-goods": _public_goods,
    "milgram": _milgram,
    "naming": _naming,
    "crowds": _crowds,
}
