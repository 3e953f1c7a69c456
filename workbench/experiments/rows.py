"""A run as a tidy table, or as a graph."""

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.result import as_rows
from workbench.engine.run import check_holds, require, step_or_last, table_of
from workbench.metrics.probes import probes


def graph(run: xr.Dataset, *, replicate: int = 0, step: int | None = None) -> nx.DiGraph:
    """Who follows whom at the end of a step (by default the last), with each agent's group, persona and opinion.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.
    replicate
        Which of the run's replicates.
    step
        Which step; by default, the last.

    Returns
    -------
    networkx.DiGraph
        An edge leads from a follower to the account that they follow.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> len(wb.export.graph(run))
    300
    """
    require(run, "The network", "tie_source")
    check_holds(run, replicate=replicate)
    step = step_or_last(run, step)
    now = run.sel({dim: value for dim, value in (("replicate", replicate), ("step", step)) if dim in run.dims})
    people = rows_of(now, "opinions").set_index("agent")
    people = people[
        ["current_group", "persona", "opinion"] if "current_group" in people else ["group", "persona", "name"]
    ]
    result = nx.DiGraph()
    result.add_nodes_from(people.rename(columns={"current_group": "group"}).to_dict("index").items())
    ties = table_of(now, "tie")
    ties = ties[
        (ties["first"] <= step) & (step <= ties["last"]) & ties["source"].isin(result) & ties["target"].isin(result)
    ]
    result.add_edges_from(ties[["source", "target"]].to_numpy().tolist())
    return result


def rows_of(run: xr.Dataset, part: str) -> pd.DataFrame:
    if part == "probes":
        return probes(run)
    if part != "opinions":
        require(run, f"The table of {part}", "action" if part == "events" else "tie_source")
        return table_of(run, part.removesuffix("s")).reset_index(drop=True)
    require(run, "The table of opinions", "opinion" if "expected_share" in run else "group")
    run = _with_a_column_for_each_story(run)
    people = as_rows(run[[name for name, variable in run.data_vars.items() if "agent" in variable.dims]])
    if "place_name" in run.coords and "place" in people:
        return people.assign(place=np.append(run["place_name"].values, "home")[people["place"]])
    if "membership" not in people:
        return people
    current = np.where(people["bot"], people["group"], run["group_name"].values[people.pop("membership")])
    return people.assign(current_group=current)


def _with_a_column_for_each_story(run: xr.Dataset) -> xr.Dataset:
    if "story" not in run.dims:
        return run
    columns = {
        f"{str(name).removeprefix('story_')}:{story}": values.sel(story=story, drop=True)
        for name, values in run.data_vars.items()
        if "story" in values.dims
        for story in run["story"].values
    }
    return run.drop_dims("story").assign(columns)
