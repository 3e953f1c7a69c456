"""What each of an agent's decisions was made of."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import softmax

from workbench.engine.run import check_holds, one_replicate, require, table_of

PARTS = ("drift", "persona", "peers", "chance")


def decisions(run: xr.Dataset, agent: int, *, replicate: int = 0) -> pd.DataFrame:
    """Explain an agent's opinions: a row for each time they reconsidered, in points of the scale.

    `group` is the mean answer of their group at the start. `drift`, `persona` and `peers` are how far each,
    added in that order, moves the expected answer. `chance` is the rest: their own lasting disposition, or
    a fresh draw. Together they add up to `opinion`. A classic or registered rule has no such parts, so they are NaN.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.
    agent
        The agent's number.
    replicate
        Which of the run's replicates.

    Returns
    -------
    pandas.DataFrame
        Those columns, by step.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> wb.measures.decisions(run, agent=0).columns.tolist()
    ['group', 'drift', 'persona', 'peers', 'chance', 'opinion']
    """
    require(run, "Taking decisions apart", "action", "base_share")
    check_holds(run, agent=agent)
    run = one_replicate(run, replicate)
    events = table_of(run.isel(event=run["event_agent"].values == agent), "event")
    events = events[events["action"] == "reconsider"]
    base = run["base_share"].sel(group_name=run["group"].sel(agent=agent).item()).values
    terms = events[["drift_term", "persona_term", "peer_term"]].to_numpy(float)
    tilts = np.column_stack([np.zeros(len(terms)), terms.cumsum(axis=1)])
    expected = softmax(np.log(base) + tilts[..., None] * np.linspace(-1, 1, len(base)), axis=-1) @ run["answer"].values
    if "lasting_opinion" in run:  # Its terms are logged in points of the scale.
        expected = base @ run["answer"].values + tilts
    opinion = events["value"].to_numpy(float)
    parts = np.diff(np.column_stack([expected, opinion]), axis=1)
    columns = {"group": expected[:, 0], **dict(zip(PARTS, parts.T, strict=True)), "opinion": opinion}
    return pd.DataFrame(columns, pd.Index(events["step"].to_numpy(), name="step"))
