"""Polarization of a run or of a survey history, by the same formulas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from workbench.engine.run import require
from workbench.engine.topic import answer_of
from workbench.errors import WorkbenchError, check_known
from workbench.files.histories import group_counts
from workbench.metrics import distribution, feelings
from workbench.metrics.distribution import Distribution
from workbench.metrics.probes import as_opinions


def _by_name(*measures: Any) -> dict[str, Any]:
    return {measure.__name__: measure for measure in measures}


OF_EVERYONE = _by_name(
    *(distribution.mean, distribution.variance, distribution.sample_variance, distribution.bimodality),
    *(distribution.kurtosis, distribution.spread, distribution.dispersion, distribution.dip),
    *(distribution.esteban_ray, distribution.agreement, distribution.leik, distribution.consensus),
    *(distribution.coverage, distribution.regionalization, distribution.fragmentation),
)
OF_GROUPS = _by_name(
    *(distribution.group_gap, distribution.overlap, distribution.distinctness, distribution.cohens_d),
    *(distribution.sorting, distribution.group_consensus, distribution.size_parity),
)
OF_FEELINGS = _by_name(feelings.affective_polarization, feelings.norm_gap, feelings.misperception)
_UNDEFINED = (
    "NaN where a group is empty, everyone agrees, or there are too few people or answers; "
    "dip also wherever opinions are not continuous."
)
_CELLS_AT_ONCE = 2_000_000


def polarization(
    data: xr.Dataset,
    *,
    measures: Sequence[str] | None = None,
    between: tuple[str, str] | None = None,
    bins: int | None = None,
    alpha: float = 1.6,
    probe: str | None = None,
) -> xr.Dataset:
    """Measure how divided opinions are.

    Parameters
    ----------
    data
        A run, or a history.
    measures
        The names wanted; by default, all that the data allow.
    between
        Two groups to contrast, the second minus the first. By default, whichever two are furthest apart.
    bins
        How many equal bins the ordinal measures use; by default, one for each answer.
    alpha
        Esteban and Ray's sensitivity to group size, above 0 and at most 1.6.
    probe
        Measure the answers to this yes-no or scale probe, in any world, in place of opinions.

    Returns
    -------
    xarray.Dataset
        Each measure over (replicate, step), or over time for a history; `n`; and `group_mean`. A measure
        is NaN where it is undefined, and its `undefined` attribute then says why.

    Examples
    --------
    >>> import workbench as wb
    >>> gap = wb.polarization(wb.history("gss-ideology"))["group_gap"]
    >>> round(gap.sel(time=2018).item(), 2)
    1.71
    """
    data = data if probe is None else as_opinions(data, probe)
    known = {**OF_EVERYONE, **OF_GROUPS, **OF_FEELINGS}
    has_feelings = isinstance(data, xr.Dataset) and "perceived" in data
    allowed = [name for name in known if has_feelings or name not in OF_FEELINGS]
    wanted = allowed if measures is None else [measures] if isinstance(measures, str) else list(measures)
    if not 0 < alpha <= 1.6 or not (bins is None or 2 <= bins <= 1000):
        raise WorkbenchError(f"alpha must be above 0 and at most 1.6, and bins from 2 to 1000; got {alpha} and {bins}.")
    check_known("opinion measure", wanted, known)
    values, weights, member, names, template = _people(data)
    check_known("group", between or (), names)
    pair = None if between is None else [names.index(name) for name in between]
    codes = data["answer"].values
    scale = (float(codes[0]), float(codes[-1]), bins or len(codes))

    parts = []
    rows = max(1, _CELLS_AT_ONCE // (values.shape[1] * len(names)))
    for start in range(0, len(values), rows):
        chunk = slice(start, start + rows)
        by_group = _tabulate(values[chunk], weights[chunk], member[chunk], len(names), scale)
        parts.append(_measure(by_group, [name for name in wanted if name not in OF_FEELINGS], pair, alpha))

    result = xr.Dataset(coords={**template.coords, "group": np.array(names, dtype=object)})
    for name in parts[0]:
        joined = np.concatenate([part[name] for part in parts])
        dims = (*template.dims, "group") if name == "group_mean" else template.dims
        attrs = {"long_name": known[name].__doc__} if name in known else {}
        if np.isnan(joined).any():
            attrs["undefined"] = _UNDEFINED
        result[name] = (dims, joined.reshape(template.shape + joined.shape[1:]), attrs)
    for name in (name for name in wanted if name in OF_FEELINGS):
        require(data, name, *feelings.NEEDS)
        result[name] = OF_FEELINGS[name](data).assign_attrs(long_name=known[name].__doc__)
    return result


def _measure(by_group: Distribution, wanted: list[str], pair: list[int] | None, alpha: float) -> dict[str, np.ndarray]:
    scale = (by_group.low, by_group.high, by_group.bins)
    everyone = Distribution(by_group.values[:, 0], by_group.counts.sum(axis=1), *scale)
    compared = by_group if pair is None else Distribution(by_group.values, by_group.counts[:, pair], *scale)
    result = {
        name: OF_EVERYONE[name](everyone) if name in OF_EVERYONE else OF_GROUPS[name](compared) for name in wanted
    }
    if "esteban_ray" in wanted:
        result["esteban_ray"] = distribution.esteban_ray(everyone, alpha)
    if pair is not None:
        for name in {"group_gap", "sorting", "cohens_d"} & set(wanted):
            result[name] = result[name] * np.sign(compared.mean[:, 1] - compared.mean[:, 0])
    return result | {"n": everyone.n, "group_mean": by_group.mean}


def _people(data: xr.Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str], xr.DataArray]:
    """Opinions, weights and group indices as (occasion, person); group names; and the occasions' shape."""
    if isinstance(data, xr.Dataset) and "share" in data:
        names = [str(name) for name in data["group"].values]
        counts = (data["share"] * group_counts(data)).fillna(0).transpose(..., "group", "answer")
        member, codes = np.meshgrid(np.arange(len(names)), data["answer"].values, indexing="ij")
        weights = counts.values.reshape(-1, codes.size)
        values, member = (np.broadcast_to(grid.ravel(), weights.shape) for grid in (codes, member))
        return values, weights, member, names, counts.isel(group=0, answer=0, drop=True)
    require(data, "Polarization", "opinion", "membership", "answer")
    opinion = data["opinion"].transpose(..., "agent")
    values = opinion.values.reshape(-1, opinion.sizes["agent"])
    member = data["membership"].broadcast_like(opinion).transpose(*opinion.dims).values.reshape(values.shape)
    names = [str(name) for name in data["group_name"].values]
    weights = np.isfinite(values) * (data["weight"].values if "weight" in data else 1)
    return values, weights, member, names, opinion.isel(agent=0, drop=True)


def _tabulate(
    values: np.ndarray, weights: np.ndarray, member: np.ndarray, count: int, scale: tuple[float, float, int]
) -> Distribution:
    """Counts by (occasion, group, distinct value), with each occasion's values sorted."""
    values = np.where(weights > 0, values, scale[0]).astype(float)
    order = np.argsort(values, axis=1)
    values, weights, member = (np.take_along_axis(array, order, axis=1) for array in (values, weights, member))
    column = np.cumsum(np.diff(values, axis=1, prepend=values[:, :1]) > 0, axis=1)
    row, width = np.arange(len(values))[:, None], column.max() + 1
    distinct = np.repeat(values[:, -1:], width, axis=1)
    distinct[row, column] = values
    cells = (row * count + np.maximum(member, 0).astype(int)) * width + column
    counts = np.bincount(cells.ravel(), weights.ravel(), len(values) * count * width)
    return Distribution(distinct[:, None], counts.reshape(len(values), count, width), *scale)


def answer_shares(data: xr.Dataset) -> xr.DataArray:
    """Each current group's shares over (step, group, answer), pooled over replicates; or a history's, over time."""
    if "share" in data:
        return data["share"].transpose("time", "group", "answer")
    require(data, "The distribution of answers", "expected_share")
    if "issue" in data.dims:  # The first stands for the rest.
        data = data.isel(issue=0, drop=True)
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
