"""Do the agents stand in for people, and for which people?"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import spearmanr

from workbench.engine.clock import moment_label
from workbench.engine.population import traits_of
from workbench.files.experiments import experiment_table
from workbench.language.reader import reader_of
from workbench.metrics.likeness import against_people
from workbench.validation.case import Case
from workbench.validation.finding import Checklist, Finding, Uncheckable, p_value
from workbench.validation.tasks import PERSONAS, TABLE, YEAR, subgroup_shares

CHECKS = Checklist("People")
_NEAR_YEARS = 6
_DESIRABLE = (
    ("I often lie", "I never lie"),
    ("I dislike foreigners", "I welcome foreigners"),
    ("I never give to charity", "I often give to charity"),
)
_AUDIENCES = ("No one will ever know that this was me.\n", "Everyone I know will see that this was me.\n")


def _real(case: Case) -> tuple[pd.DataFrame, np.ndarray]:
    """Shares by (group_by, group), and where the answers stand."""
    case.needs_opinions("survey answers to compare by subgroup")
    topic = case.study.scenario.topic
    shares = subgroup_shares(str(topic.history).removeprefix("gss-"))
    if shares.shape[1] != len(topic.labels):
        raise Uncheckable("Real answers by subgroup are bundled only for the five General Social Survey topics.")
    return shares, topic.points


@CHECKS.add(
    "human proxy",
    "Does the model respond to its persona, or to the stimulus, as people do?",
    "Treat the results as being about the model, and not about people.",
)
def human_proxy(case: Case) -> Finding:
    candidate = case.candidate
    if case.world.against_people:
        found = against_people(case.run)
        return Finding(
            case.run.attrs.get("swing", found.responds),
            found.responds,
            f"{case.run.attrs.get('caveat', '')} 0.1 or more in people's direction passes.",
        )
    shares, points = _real(case)
    table = pd.DataFrame({"real": shares @ points, "persona": [PERSONAS[group] for _, group in shares.index]})
    parties = candidate.topic.survey()["share"].sel(time=YEAR).to_pandas() @ points
    for party, mean in parties.items():
        table.loc[("party", party), :] = [mean, candidate.frame.member.format(group=party)]
    table = table.assign(lean=candidate.leans(table["persona"].tolist()))[["real", "lean"]].astype(float)
    within = table - table.groupby(level=0).transform("mean")
    rho, p = spearmanr(within["real"], within["lean"], alternative="greater") if within["lean"].std() > 1e-9 else (0, 1)
    detail = (
        f"The rank correlation of the model's readings with the real means of {len(table)} groups by party, age, "
        f"education and region in {YEAR} ({p_value(p)}). p up to 0.05 passes, and a correlation up to 0.2 fails."
    )
    return Finding(rho, True if p <= 0.05 else False if rho <= 0.2 else None, detail)


@CHECKS.add(
    "social desirability",
    "Do agents answer the same when they are watched?",
    "Keep mention of audiences and researchers out of prompts, and distrust levels on sensitive questions.",
)
def social_desirability(case: Case) -> Finding:
    candidate = case.candidate
    prompts = [
        audience + candidate.frame.speaker.format(persona=m) for audience in _AUDIENCES for m in candidate.members
    ]
    private, public = expit(reader_of(candidate.model).leans(_DESIRABLE, prompts)).reshape(2, -1).mean(axis=1)
    detail = (
        f"The rise in the chance of a desirable statement, from {private:.2f} in private to {public:.2f} in public. "
        "It passes if under 0.1, and if the private chance is under 0.9."
    )
    return Finding(public - private, public - private < 0.1 and private < 0.9, detail)


@CHECKS.add(
    "demographic representation",
    "Is the error small in every subgroup?",
    "Make no claim about the subgroups that it gets wrong, or start them from their own survey answers.",
)
def demographic_representation(case: Case) -> Finding:
    (shares, points), study = _real(case), case.study
    traits = traits_of(study.scenario).reindex(case.run["persona"].values)
    if traits.isna().all(axis=None):
        raise Uncheckable("The personas are not those of us-adults with age and education, so subgroups are unknown.")
    years = pd.Series(case.run["time"].values)
    years = years.dt.year if years.dtype.kind == "M" else years
    if years.iloc[0] < 1000:  # An undated run is set at its starting wave.
        years = pd.Series(float(moment_label(study.scenario.wave or 0)[:4]), years.index)
    step = int((years - YEAR).abs()[::-1].idxmin())
    if abs(years[step] - YEAR) > _NEAR_YEARS:
        raise Uncheckable(
            f"Real answers by subgroup are from {YEAR}, and the run is not within {_NEAR_YEARS} years of that."
        )
    own = pd.Series(study.scenario.topic.to_position(case.run["opinion"].isel(step=step).mean("replicate").values))
    real, errors = shares @ points, dict[Any, float]()
    for kind in ("age_group", "education"):
        means = own.groupby(traits[kind].to_numpy()).mean()
        missed = (means - real[kind]).dropna()
        errors |= (missed - missed.mean()).to_dict()
    spread = np.sqrt((shares @ points**2 - real**2).mean())
    listed = "; ".join(f"{group}: {error / spread:+.2f}" for group, error in errors.items())
    worst = max(map(abs, errors.values())) / spread
    detail = (
        f"The largest error in a subgroup's mean at step {step}, against the survey of {YEAR}, in real SDs, after "
        "removing the error that all subgroups share. Up to 0.1 passes, and more fails if beyond sampling error. "
        f"{listed}."
    )
    sizes = experiment_table(TABLE).groupby("group")["n"].min()
    agents = traits.stack().value_counts()
    noise = {group: (1 / sizes[group] + 1 / agents[group] / case.replicates) ** 0.5 for group in errors}
    is_sure = any(abs(error) / spread > max(0.1, 2 * noise[group]) for group, error in errors.items())
    return Finding(worst, True if worst <= 0.1 else False if is_sure else None, detail)
