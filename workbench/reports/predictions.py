"""Polls and pretests as stored groups and as tables."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.files.netcdf import ROOT
from workbench.people.accuracy import Accuracy
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.people.questions import Question
from workbench.people.respondents import Respondents


def to_groups(result: Poll | Pretest) -> dict[str, xr.Dataset]:
    poll = result.baseline if isinstance(result, Pretest) else result
    people = poll.people.only(poll.questions)
    about: dict[str, Any] = {
        "people": {name: getattr(people, name) for name in ("describe", "group", "missing", "decimal", "kept")},
        "columns": list(people.table.columns),
        "questions": {name: asdict(question) for name, question in poll.questions.items()},
        "totals": poll.totals,
        "accuracy": poll.accuracy.model_dump(),
        "provenance": poll.provenance,
    }
    data = xr.Dataset(
        {
            "id": ("respondent", people.table.index.to_numpy(object)),
            "weight": ("respondent", people.weights),
            "cell": (("respondent", "column"), people.table.to_numpy(object)),
        }
    )
    for number, chances in enumerate(poll.chances.values()):
        data[f"chance_{number}"] = ("respondent", f"option_{number}"), chances
    if isinstance(result, Pretest):
        about |= {"conditions": result.conditions, "pilot": None if result.pilot is None else result.pilot.tolist()}
        data["effect"] = ("respondent", "condition"), result.effects
    return {ROOT: data.assign_attrs(kind=type(result).__name__.lower(), about=json.dumps(about))}


def from_groups(groups: dict[str, xr.Dataset]) -> Poll | Pretest:
    data = groups[ROOT]
    about = json.loads(data.attrs["about"])
    table = pd.DataFrame(data["cell"].values, pd.Index(data["id"].values, name="id"), about["columns"], object)
    described: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in about["people"].items()
    }
    people = Respondents(table, data["weight"].values, **described)
    questions = {name: Question(**parts) for name, parts in about["questions"].items()}
    chances = {name: data[f"chance_{number}"].values for number, name in enumerate(questions)}
    poll = Poll(people, questions, about["totals"], chances, Accuracy(**about["accuracy"]), about["provenance"])
    if data.attrs["kind"] == "poll":
        return poll
    pilot = None if about["pilot"] is None else np.array(about["pilot"])
    return Pretest(about["conditions"], poll, data["effect"].values, pilot)


def tidy(result: Poll | Pretest, by: str | None) -> pd.DataFrame:
    """Each row carries the caveat, so that it stays with any part that is copied."""
    if isinstance(result, Pretest):
        return result.summary(by).reset_index().assign(caveat=result.caveat(by))
    by = by or "group"
    tables = {name: result.table(name, by).assign(caveat=result.caveat(name, by)) for name in result.questions}
    return pd.concat(tables, names=["question"]).reset_index()


def difference(saved: Poll | Pretest) -> float:
    """The most by which a replay's chances or effects differ from the saved ones."""
    ours, theirs = (to_groups(each)[ROOT].drop_vars(["id", "cell"]) for each in (saved, saved.replay()))
    return max(float(values.max()) for values in abs(ours - theirs).data_vars.values())
