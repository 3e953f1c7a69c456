"""The survey histories that come with the workbench: find them, open them, and word their two ends."""

import functools
import json
import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.errors import WorkbenchError
from workbench.files.histories import IDEOLOGIES, as_history
from workbench.files.places import bundled
from workbench.files.text import read_yaml

_FOLDERS = ("histories", "germany")  # Germany's tables are apart because their licence differs.
_HOME = "United States"
_PARTY_SIDES = {"Democrat": -0.5, "Independent": 0.0, "Republican": 0.5}
_GSS = {
    "credit": "Davern, Bautista, Freese, Herd and Morgan, General Social Survey 1972-2024, NORC, which bears no "
    "responsibility for this use. Weighted by wtssps.",
    "cautions": "Parties include leaners. Waves are separate samples, so a widening gap can be people changing party. "
    "The question is paraphrased; quote it only from NORC's codebook.",
}


def histories(words: str = "") -> pd.DataFrame:
    """Search the survey histories that come with the workbench.

    Parameters
    ----------
    words
        Each must begin a word of a history's name, question, statements, domain, country or everyday names. By default,
        all are listed.

    Returns
    -------
    pandas.DataFrame
        A row for each history, by the name that `wb.history` takes: its question, domain and country, how many answers
        and waves it has, its first and last years, and whether it has `tables` by birth cohort and ideology.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.histories("trust germany").index.tolist()
    ['germany-trust-parliament']
    """
    if not isinstance(words, str):
        raise WorkbenchError('Give the words as one piece of text, as in wb.histories("trust police").')
    table = _listing()
    for word in re.findall(r"\w+", words.casefold()):
        singular = re.sub(r"(?<=\w{3})(es|s)$", "", word)
        table = table[table["text"].str.contains(rf"\b(?:{word}|{singular}e?\b)")]
    return table.drop(columns="text")


def history_names() -> list[str]:
    return [*_single_files(), *gss_questions().index]


def locate_history(source: str | os.PathLike[str]) -> Path | None:
    """The user's file, or None if that names a bundled history."""
    if source in history_names():
        return None
    path = Path(source).expanduser()
    if not os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, it takes overlong names
        close = "".join(f" Did you mean {name!r}?" for name in get_close_matches(str(source), history_names(), 1))
        raise WorkbenchError(
            f"{str(source)!r} is neither a file nor one of the bundled histories.{close} wb.histories() and "
            "`workbench histories` list them."
        )
    return path


def bundled_history(name: str) -> xr.Dataset:
    return (_from_file(name) if name in _single_files() else _from_gss(name)).copy(deep=True)


def topic_of(name: str) -> dict[str, Any] | None:
    """The fields of a topic on this history, unless it has a topic file of its own or is no history."""
    if not (pairs := _pairs(name)):
        return None
    history = bundled_history(name)
    labels = history["label"].values.tolist()
    return {"question": history.attrs["question"], "labels": labels, "pairs": pairs, "history": name, "language": "en"}


@functools.cache
def gss_questions() -> pd.DataFrame:
    """The General Social Survey's questions that have tables by cohort and ideology, by their histories' names."""
    index = pd.read_csv(bundled("datasets", "catalogue", "index.csv"))
    return index.set_index(pd.Index("gss-" + index["item"], name="name"))


def _pairs(name: str) -> list[list[str]]:
    if name in gss_questions().index:
        return [gss_questions().loc[name, ["low", "high"]].tolist()]
    return _single_files().get(name, {}).get("pairs", [])


@functools.cache
def _single_files() -> dict[str, dict[str, Any]]:
    lists = [path for folder in _FOLDERS if (path := bundled("datasets", folder, "about.yaml")).is_file()]
    return {
        name: about | {"path": path.with_name(f"{name}.csv")}
        for path in lists
        for name, about in sorted(read_yaml(path).items())
    }


@functools.cache
def _listing() -> pd.DataFrame:
    rows = {}
    for name, about in _single_files().items():
        history = _from_file(name)
        times = history["time"]
        years = times.dt.year if times.dtype.kind == "M" else times
        rows[name] = {
            "question": about["question"],
            "domain": "",
            "country": about.get("country", _HOME),
            "answers": history.sizes["answer"],
            "waves": history.sizes["time"],
            "first": int(years[0]),
            "last": int(years[-1]),
            "tables": False,
        }
    single = pd.DataFrame.from_dict(rows, orient="index")
    table = pd.concat([single, gss_questions().assign(country=_HOME, tables=True)[single.columns]]).rename_axis("name")
    keywords = gss_questions()["keywords"].reindex(table.index).fillna("")
    described = zip(table.index, table["question"], table["domain"], table["country"], keywords, strict=True)
    return table.assign(text=[" ".join([*words, *np.ravel(_pairs(words[0]))]).casefold() for words in described])


@functools.cache
def _from_file(name: str) -> xr.Dataset:
    about = {"topic": name} | _single_files()[name]
    table = pd.read_csv(about["path"])
    if not pd.api.types.is_numeric_dtype(table["time"]):
        table["time"] = pd.to_datetime(table["time"]).astype("datetime64[ns]")
    attrs = {key: about[key] for key in ("topic", "question", "credit", "cautions")}
    return _history_of(table, name=name, mode_changes=json.dumps(about.get("mode_changes", [])), **attrs)


@functools.cache
def _from_gss(name: str) -> xr.Dataset:
    item, domain, question = gss_questions().loc[name, ["item", "domain", "question"]]
    by_party, by_cohort, by_ideology = (
        _gss_table(f"by-{kind}.csv.gz").query("item == @item", local_dict={"item": item})
        for kind in ("party", "cohort", "ideology")
    )
    history = _history_of(by_party, name=name, topic=name, question=f"{question} ({item})", domain=domain, **_GSS)
    sizes = _gss_table("cohort-sizes.csv").set_index(["time", "cohort"])["share"].to_xarray()
    sizes = sizes.reindex(time=history["time"]).dropna("cohort", how="all").fillna(0)
    sides = [_PARTY_SIDES[group] for group in history["group"].values]
    return (
        history.assign(cohort_size=sizes, group_side=("group", sides))
        .assign(_breakdown(history, by_cohort, "cohort", sizes["cohort"].values))
        .assign(_breakdown(history, by_ideology.rename(columns={"group": "ideology"}), "ideology", IDEOLOGIES))
    )


@functools.cache
def _gss_table(file: str) -> pd.DataFrame:
    return pd.read_csv(bundled("datasets", "catalogue", file))


def _history_of(table: pd.DataFrame, **attrs: str) -> xr.Dataset:
    scale = table.drop_duplicates("answer").sort_values("answer")
    return as_history(
        table.assign(n_eff=table.get("n_eff", table["n"])),
        answers=scale["answer"].tolist(),
        labels=scale["label"].astype(str).tolist(),
        **attrs,
    )


def _breakdown(history: xr.Dataset, rows: pd.DataFrame, by: str, levels: Any) -> dict[str, xr.DataArray]:
    cells = {"time": history["time"].values, by: levels}
    share = rows.set_index(["time", by, "answer"])["share"].to_xarray()
    share = share.reindex(cells | {"answer": history["answer"].values})
    size = rows.groupby(["time", by])["n_eff"].first().to_xarray().reindex(cells).fillna(0).astype(float)
    return {f"{by}_share": share.fillna(0) / share.sum("answer").where(size > 0), f"{by}_n": size}
