"""Measures that average a value for each person, and so can be taken among any people, such as the treated."""

import json
from collections.abc import Iterable
from typing import cast

import numpy as np
import xarray as xr

from workbench.engine.run import require, study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, check_known, suggest

OF_STORIES = {
    "belief_time": "mean time spent believing {}",
    "belief": "share who believe {}",
    "reach": "share who have seen {}",
    "shares": "number of shares of {} per person",
}
OF_PEOPLE = {
    "issue_polarization": "lasting opinion toward one's own group's end of the scale",
    "other_group_warmth": "warmth toward other groups, of 100",
    "like_minded_seen": "share of posts read so far that were by one's own group",
    "reposts_seen": "share of posts read so far that were reposts",
    "hostility_seen": "mean hostility of posts read so far",
}
SPREAD_IS_UNTESTED = "No real story's spread has been used as a test, so do not read the reach as a forecast."
AIM = "experiment_aims_at"
_ELSEWHERE = "stories_elsewhere"


def stories_of(study: Study) -> dict[str, str]:
    return {name: text for plan in study.scenario.interventions for name, text in plan.stories().items()}


def stories_for(run: xr.Dataset) -> dict[str, str]:
    """Its own, and those of the arms that it is compared with, which no one in it has seen."""
    return json.loads(run.attrs.get(_ELSEWHERE, "{}")) | (stories_of(study_of(run)) if "study" in run.attrs else {})


def story_title(name: str, text: str, study: Study) -> str:
    """Rule-based agents read no words, so there it goes by its name."""
    return f"How a story spreads: “{text if study.model.uses_language else name}”"


def side_by_side(*runs: xr.Dataset) -> list[xr.Dataset]:
    """The arms of an experiment, each knowing of the others' stories, and of what their differences aim at."""
    every = {name: text for run in runs for name, text in stories_for(run).items()}
    studies = [study_of(run) for run in runs if "study" in run.attrs]
    plans = [(plan, study) for study in studies for plan in study.scenario.interventions]
    differing = [(plan, study) for plan, study in plans if any(plan not in s.scenario.interventions for s in studies)]
    aim = next(filter(None, (plan.aims_at(study) for plan, study in reversed(differing))), "")
    runs = tuple(run if run.attrs.get(AIM, "") == aim else run.assign_attrs({AIM: aim}) for run in runs)
    return [knowing_of(run, every) for run in runs]


def knowing_of(run: xr.Dataset, stories: dict[str, str]) -> xr.Dataset:
    """So that a story which was never planted in it measures as zero."""
    return run if stories.keys() <= stories_for(run).keys() else run.assign_attrs({_ELSEWHERE: json.dumps(stories)})


def story_measures(stories: Iterable[str]) -> dict[str, str]:
    names = [f"{kind}:{story}" for story in stories for kind in OF_STORIES]
    return {name: story_measure_in_words(name) for name in names}


def story_measure_in_words(name: str) -> str:
    """The name is KIND:STORY, or KIND:STORY:GROUP."""
    kind, story, *group = name.split(":", 2)
    return ", in the group ".join([OF_STORIES[kind].format(f"“{story}”"), *group])


def is_of_story(name: str) -> bool:
    return ":" in name and name.partition(":")[0] in OF_STORIES


def story_named_in(name: str) -> str:
    """Empty if the measure names none."""
    return name.split(":")[1] if ":" in name else ""


def check_story(name: str, stories: Iterable[str]) -> None:
    story, stories = story_named_in(name), list(stories)
    if story not in stories:
        advice = suggest(story, stories) if stories else "Plant one with wb.interventions.Plant(name, text)."
        raise WorkbenchError(f"There is no story {story!r}, and so no {name}. {advice}")


def personal_values(run: xr.Dataset, name: str) -> xr.DataArray | None:
    """Over (replicate, step, agent), with NaN for bots; or None if the measure is not of this kind."""
    if is_of_story(name):
        check_story(name, stories_for(run))
        require(run, name, "opinion")
        kind, story, *group = name.split(":", 2)
        if kind == "belief_time":
            belief = cast(xr.DataArray, personal_values(run, name.replace(kind, "belief", 1)))
            total = belief.cumsum("step", skipna=False) * study_of(run).simulator.step_length
            return total.assign_coords(belief.coords).assign_attrs(long_name=story_measure_in_words(name))
        check_known("group", group, run["group_name"].values.tolist())
        counted = ~run["bot"] & (run["group"] == group[0]) if group else ~run["bot"]
        is_here = "story" in run.coords and story in run["story"].values
        values = run[f"story_{kind}"].sel(story=story, drop=True) if is_here else xr.zeros_like(run["opinion"])
        return values.astype(float).where(counted).assign_attrs(long_name=story_measure_in_words(name))
    if name == "mean" and "membership" in run:
        return _lasting(run)
    if name == "affective_polarization":
        require(run, name, "own_group_warmth")
        return (run["own_group_warmth"] - run["other_group_warmth"]).astype(float)
    if name not in OF_PEOPLE:
        return None
    if name.endswith("_seen") and "opinion" in run and name not in run:
        raise WorkbenchError(f"{name} is kept only in studies with lasting opinions, such as public-square.")
    require(run, name, "membership" if name == "issue_polarization" else name)
    values = _toward_own_end(run) if name == "issue_polarization" else run[name].astype(float)
    return values.assign_attrs(long_name=OF_PEOPLE[name])


def _lasting(run: xr.Dataset) -> xr.DataArray:
    return run["lasting_opinion" if "lasting_opinion" in run else "opinion"].astype(float)


def _toward_own_end(run: xr.Dataset) -> xr.DataArray:
    """From the middle of the scale, in the two groups that start furthest apart. NaN for the rest."""
    starts = {name: np.average(run["answer"], weights=g.start) for name, g in study_of(run).scenario.groups.items()}
    side = (run["group"] == max(starts, key=starts.__getitem__)) * 1.0 - (
        run["group"] == min(starts, key=starts.__getitem__)
    )
    return (_lasting(run) - run["answer"].mean().item()) * side.where(side != 0)
