"""Survey histories: shares of each answer by time and group."""

import numpy as np
import pandas as pd
import xarray as xr

IDEOLOGIES = np.array(["Liberal", "Moderate", "Conservative"], dtype=object)


def as_history(table: pd.DataFrame, *, answers: list, labels: list[str], **attrs: str) -> xr.Dataset:
    """Turn rows of time, group, answer, share, n and n_eff into a dataset. Unobserved cells are NaN."""
    groups = list(dict.fromkeys(table["group"]))
    share = table.set_index(["time", "group", "answer"])["share"].to_xarray().reindex(group=groups, answer=answers)
    share = share.fillna(0).where(share.notnull().any("answer"))
    counts = [name for name in ("n", "n_eff", "weighted_n") if name in table]
    sizes = table.groupby(["time", "group"])[counts].first().to_xarray().reindex(group=groups)
    history = xr.Dataset({"share": share / share.sum("answer"), **sizes.fillna(0).astype(float).data_vars})
    return (
        history.sortby("time")
        .assign_coords(group=np.array(groups, dtype=object), label=("answer", np.array(labels, dtype=object)))
        .assign_attrs(kind="history", **attrs)
    )


def group_counts(history: xr.Dataset) -> xr.DataArray:
    """How large each group is, over (time, group). Weights decide that, and not how many happened to be asked."""
    return history.get("weighted_n", history["n"])


def smoothed_shares(history: xr.Dataset) -> np.ndarray:
    """Shares with half a count added to each answer, so that none is impossible."""
    counts = history["share"] * history["n_eff"] + 0.5
    return (counts / counts.sum("answer", skipna=False)).values


def history_table(history: xr.Dataset) -> pd.DataFrame:
    """A row for each observed share, with the answers as the file named them."""
    counts = [name for name in ("n", "weighted_n") if name in history]
    table = history[["share", *counts]].to_dataframe(["time", "group", "answer"]).reset_index().dropna(subset="share")
    if history.attrs.get("answers_were") == "labels":
        table["answer"] = table["label"]
    whole = np.allclose(table["n"], table["n"].round(), rtol=0, atol=1e-6)
    table["n"] = table["n"].round().astype(int) if whole else table["n"].round(1)
    return table.assign(share=table["share"].round(8))[["time", "group", "answer", "share", *counts]]
