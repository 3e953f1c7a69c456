"""Any measure of a run by its name: built in, a world's outcome, a probe, or registered by the user."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from workbench.engine import registry
from workbench.engine.intervention import Intervention
from workbench.engine.run import require, study_of, trait_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, suggest
from workbench.metrics.incivility import incivility
from workbench.metrics.language import OF_TEXTS, language
from workbench.metrics.narratives import OF_NARRATIVES, narrative_measure
from workbench.metrics.network import OF_ATTENTION, OF_TIES, network
from workbench.metrics.personal import (
    AIM,
    OF_PEOPLE,
    check_story,
    is_of_story,
    personal_values,
    stories_for,
    stories_of,
    story_measure_in_words,
    story_measures,
)
from workbench.metrics.polarization import OF_EVERYONE, OF_FEELINGS, OF_GROUPS, polarization
from workbench.metrics.probes import probe_metric
from workbench.worlds.base import described

_OF_OPINIONS = ("group_gap", "variance", "bimodality", "mean")
_FAMILIES: list[tuple[Any, list[str]]] = [
    (polarization, [*OF_EVERYONE, *OF_GROUPS, *OF_FEELINGS]),
    (network, [*OF_TIES, *OF_ATTENTION]),
    (language, list(OF_TEXTS)),
    (lambda run, measures: incivility(run).to_dataset(name="incivility"), ["incivility"]),
]
BUILT_IN = [name for _, names in _FAMILIES for name in names]


def headline(source: Any, names: Sequence[str] | None = None) -> list[str]:
    """The names as a list; or without any, the measures of any stories and the world's outcomes, the foremost first."""
    if names is not None:
        return [names] if isinstance(names, str) else list(names)
    if _is_run(source):
        return list(meanings(source)) or _noted(source)
    return list((meanings(source) if isinstance(source, Study) else ()) or _OF_OPINIONS)


def meanings(source: xr.Dataset | Study) -> dict[str, str]:
    """What each of the headline measures is, in words."""
    study = source if isinstance(source, Study) else study_of(source)
    found = story_measures(stories_of(source) if isinstance(source, Study) else stories_for(source))
    lacks = described(study).lacks
    found |= {name: meaning for name, meaning in study.environment.outcomes.items() if name not in lacks}
    first = None if isinstance(source, Study) else source.attrs.get(AIM)
    return {first: found[first]} | found if first in found else found


def headline_for(study: Study, plans: Sequence[Intervention]) -> list[str]:
    """The headline measures of a study that has these interventions, led by what the last of them aims at."""
    names, aims = headline(study), [plan.aims_at(study) for plan in reversed(plans)]
    return list(dict.fromkeys([*[aim for aim in aims if aim in names][:1], *names]))


def _is_run(data: Any) -> bool:
    return isinstance(data, xr.Dataset) and data.attrs.get("kind") == "run"


def _noted(run: xr.Dataset) -> list[str]:
    """The numbers that its world noted at each step."""
    return [str(name) for name, values in run.data_vars.items() if set(values.dims) <= {"replicate", "step"}]


def outcomes(run: xr.Dataset, names: Sequence[str] | None = None) -> xr.Dataset:
    """A run's main measures over (replicate, step), in any world; or any others, probes included, by name.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.
    names
        The measures wanted. By default, the world's outcomes.

    Returns
    -------
    xarray.Dataset
        Each measure, over (replicate, step).

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> list(wb.measures.outcomes(wb.simulate(study)))
    ['knowledge', 'ai_quality', 'readers', 'writers']
    """
    require(run, "Measuring outcomes")
    return measure(run, headline(run, names))


def measure(run: xr.Dataset, names: Sequence[str]) -> xr.Dataset:
    """The named measures over (replicate, step). What a world noted comes before a built-in measure of that name."""
    noted = _noted(run) if _is_run(run) else []
    result = xr.Dataset({name: run[name] for name in names if name in noted})
    left = [name for name in names if name not in noted]
    study = study_of(run) if _is_run(run) and set(left) - set(BUILT_IN) else None
    check_names(left, study, stories_for(run) if study else ())
    for family, known in _FAMILIES:
        if wanted := [name for name in left if name in known]:
            result = result.assign(family(run, measures=wanted)[wanted].data_vars)
    for name in (name for name in left if name not in BUILT_IN):
        if study and name in study.environment.outcomes:
            raise WorkbenchError(
                f"This world lists the outcome {name!r}, and never noted it. Call self.note({name}=...)."
            )
        is_probe = study and name.partition("=")[0] in study.evaluation.probes
        if is_probe:
            result[name] = probe_metric(run, name)
        elif name in registry.names("metric"):
            result[name] = _users_own(run, name)
        elif (values := personal_values(run, name)) is not None:
            result[name] = values.mean("agent", keep_attrs=True)
        else:
            result[name] = narrative_measure(run, name)
    return result[list(names)]


def measure_within(run: xr.Dataset, metric: str, group: str) -> xr.DataArray:
    """A measure of opinion, a probe or the mean of a noted array, among one group as each replicate cast it."""
    inside, probed = run["group"] == group, study_of(run).evaluation.probes
    arrays = {
        str(name): values
        for name, values in run.data_vars.items()
        if set(values.dims) - {"replicate"} == {"step", "agent"} and values.dtype.kind in "biuf"
    }
    arrays.pop("membership", None)
    if metric in arrays:
        return arrays[metric].where(inside).mean("agent")
    if metric.partition("=")[0] in probed:
        asked = pd.DataFrame({key: run[f"probe_{key}"] for key in ("replicate", "agent")})
        return probe_metric(run.isel(probe=trait_of(run, "group", asked) == group), metric)
    if (is_of_story(metric) or metric in OF_PEOPLE) and (values := personal_values(run, metric)) is not None:
        return values.where(inside).mean("agent", keep_attrs=True)
    known = [*OF_EVERYONE, *OF_FEELINGS] if "membership" in run else []
    if metric not in known:
        raise WorkbenchError(
            f"{metric!r} is not a measure within one group. {suggest(metric, [*arrays, *probed, *known])}"
        )
    return measure(run.assign({name: values.where(inside) for name, values in arrays.items()}), [metric])[metric]


def _users_own(run: xr.Dataset, name: str) -> xr.DataArray:
    values = registry.lookup("metric", name).target(run)
    if not isinstance(values, xr.DataArray) or set(values.dims) != {"replicate", "step"}:
        raise WorkbenchError(
            f"The metric {name!r} must return a DataArray over (replicate, step), such as run.opinion.std('agent')."
        )
    return values.transpose("replicate", "step")


def check_names(names: Sequence[str], study: Study | None = None, other_stories: Iterable[str] = ()) -> None:
    outcomes, probes = (list(study.environment.outcomes), list(study.evaluation.probes)) if study else ([], [])
    for name in set(names) & {*BUILT_IN, *outcomes} & {*registry.names("metric"), *probes}:
        raise WorkbenchError(f"{name!r} is a built-in metric. Give your metric or probe another name.")
    known = list(dict.fromkeys([*outcomes, *probes, *BUILT_IN, *registry.names("metric")]))
    has_opinions = study is None or described(study).opinions
    if study and has_opinions:
        known += OF_PEOPLE
    offered = known if has_opinions else [*outcomes, *probes, *registry.names("metric")]
    for name in (name for name in names if name not in known and name.partition("=")[0] not in probes):
        if is_of_story(name):
            check_story(name, {*other_stories, *(stories_of(study) if study else ())})
        elif not (":" in name and name.partition(":")[0] in OF_NARRATIVES):
            advice = suggest(name, offered) if offered else "List what the world notes in its settings' `outcomes`."
            raise WorkbenchError(f"There is no metric {name!r}. {advice}")


def record_for(names: Sequence[str], study: Study) -> str:
    """The least that a run must record for these measures."""
    noted = set(study.environment.outcomes) - set(BUILT_IN)
    if getattr(study.environment, "lasting", None) and not study.model.needs.positions:
        noted |= {*OF_PEOPLE, *OF_FEELINGS}
    needs_no_log = {*OF_EVERYONE, *OF_GROUPS, "issue_polarization", *noted, *filter(is_of_story, names)}
    needs_no_log -= {*registry.names("metric"), *study.evaluation.probes} - set(BUILT_IN)  # The user's own come first.
    return "opinions" if set(names) <= needs_no_log else "everything"


def name_in_words(run: xr.Dataset, metric: str) -> str:
    """What its world says that it means, if the world noted it."""
    if is_of_story(metric):
        return story_measure_in_words(metric)
    meaning = run[metric].attrs.get("long_name", metric) if metric in _noted(run) else metric
    return str(meaning).replace("_", " ")
