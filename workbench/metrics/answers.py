"""How many people give each answer."""

import numpy as np
import xarray as xr

from workbench.engine.run import require
from workbench.engine.topic import answer_of


def answer_shares(data: xr.Dataset) -> xr.DataArray:
    """Each current group's shares over (step, group, answer), pooled over replicates; or a history's, over time."""
    if "share" in data:
        return data["share"].transpose("time", "group", "answer")
    require(data, "The distribution of answers", "expected_share")
    template = data["expected_share"].rename(group_name="group")
    template = template.expand_dims([dim for dim in ("replicate", "step") if dim not in template.dims])
    template = template.transpose("replicate", "step", "group", "answer")
    if "opinion" not in data:
        return template.mean("replicate")
    replicates, steps, groups, answers = template.shape
    opinion, member = (data[name].values.reshape(replicates, steps, -1) for name in ("opinion", "membership"))
    present, codes = np.isfinite(opinion), data["answer"].values
    answer = answer_of((opinion[present] - codes[0]) / (answers - 1) * 2 - 1, answers)
    cells = (np.nonzero(present)[1] * groups + member[present]) * answers + answer
    counts = np.bincount(cells, minlength=steps * groups * answers).reshape(steps, groups, answers)
    total = counts.sum(axis=-1, keepdims=True)
    return template.isel(replicate=0, drop=True).copy(data=counts / np.where(total > 0, total, np.nan))
