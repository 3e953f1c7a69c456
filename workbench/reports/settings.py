"""A study's settings and a fit's parameters as tables that say what each means, and hold nothing private."""

import os
from pathlib import PurePath
from typing import Any

import pandas as pd

from workbench.calibration.fit import Fit
from workbench.engine.study import Study
from workbench.experiments.fitted import LEAST_CONTRACTION
from workbench.worlds.base import described
from workbench.worlds.presets import study as named_study

_MOST_TEXTS = 20


def agents_in_words(study: Study) -> str:
    if not study.model.uses_language or not study.environment.reads("model.language"):
        return "rule-based agents"
    return "live language-model agents" if study.model.needs.fresh_answers else "language-model agents"


def settings_table(study: Study, *, without: Any = ()) -> pd.DataFrame:
    """Numbers, choices and the world's own words. The rest can hold respondents' details, or a path."""
    rows = {}
    for part, section in study:
        for name, value in section:
            key = f"{part}.{name}"
            if key in without or not study.environment.reads(key):
                continue
            if key == "model.language":
                value = PurePath(value).name if study.needs_model else None
            elif isinstance(value, tuple) and part == "environment" and 0 < len(value) <= _MOST_TEXTS:
                value = "; ".join(value) if all(isinstance(each, str) for each in value) else None
            if isinstance(value, int | float) or (isinstance(value, str) and not os.path.exists(value)):  # noqa: PTH110 - unlike Path.exists, it takes overlong names
                rows[key] = {"Value": f"{value:g}" if isinstance(value, float) else str(value)}
                rows[key]["Meaning"] = meaning_of(study, key)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Setting")


def meaning_of(study: Study, key: str) -> str:
    """The help of the innermost setting that has any."""
    section: Any = study
    meaning = ""
    for name in key.partition("[")[0].split("."):
        if (field := getattr(type(section), "model_fields", {}).get(name)) is None:
            break
        meaning, section = field.description or "", getattr(section, name)
    if "." not in key:
        return "How far the real data may stray from the society."
    return " ".join(meaning.replace("`", "").split())


def parameter_table(fit: Fit) -> pd.DataFrame:
    summary = fit.summary()
    table = summary[["mean", "low", "high"]].set_axis(["Estimate", "90% from", "to"], axis=1)
    narrowed = summary["contraction"] >= LEAST_CONTRACTION
    found = narrowed.map({True: "narrowed it", False: "said little: it is assumed"})
    meanings = [meaning_of(fit.study, str(name)) for name in table.index]
    return table.assign(**{"The data": found, "Meaning": meanings}).rename_axis("Parameter")


def holds_people(study: Study) -> bool:
    """Whether its agents are described by the user, and so perhaps from respondents."""
    casting = described(study).casting
    if casting is None or study.scenario.personas:
        return bool(study.scenario.personas)
    usual = named_study(study.environment.world)
    places = (key.split(".") for key in casting(pd.DataFrame({"group": [], "description": []})))
    return any(getattr(getattr(study, part), name) != getattr(getattr(usual, part), name) for part, name in places)
