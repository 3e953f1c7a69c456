"""Is what emerges the work of a society, or of one model talking to itself?"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import ttest_ind

from workbench.engine import dotted
from workbench.engine.clock import as_moment
from workbench.engine.intervention import Intervention, as_intervention
from workbench.engine.run import table_of, trait_of
from workbench.engine.scenario import resolved_groups, surveyed_groups
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.simulate import checked, with_plan
from workbench.language.catalogue import MODELS, present_file
from workbench.language.embeddings import embed, embedder_for
from workbench.language.model import language_model
from workbench.metrics.measure import measure
from workbench.metrics.words import vendi
from workbench.validation.case import Case, bounds
from workbench.validation.finding import Checklist, Finding, Uncheckable, p_value
from workbench.worlds.base import opinions_of

CHECKS = Checklist("Emergence")
_TEXTS = 20
_NO_DISTORTION = 0.05


def _vectors(case: Case, texts: Any) -> np.ndarray:
    return embed(list(texts), embedder_for(list(texts), case.study.evaluation.embedder))


@CHECKS.add(
    "homogeneity",
    "Do the agents stay different from one another?",
    "Make people keep closer to their first opinions, grow the stock of posts, or vary the personas more.",
)
def homogeneity(case: Case) -> Finding:
    parts: list[tuple[float, float, str]] = []
    if case.world.opinions:
        spread = case.run["opinion"].std("agent").mean("replicate").values
        parts.append((spread[-1] / spread[0], 0.7, "The SD of opinions at the end divided by that at the start"))
    elif "choice" in case.run and "agent" in case.run["choice"].dims:
        commonest = pd.Series(case.run["choice"].isel(step=-1).values.ravel()).value_counts(normalize=True).iloc[0]
        parts.append((1 - commonest, 0.05, "The share of players whose last choice is not the commonest"))
    if len(case.written) >= _TEXTS:
        vectors = _vectors(case, case.written["text"].sample(_TEXTS, random_state=0))
        parts.append((vendi(vectors @ vectors.T) / _TEXTS, 0.25, f"The effective share of {_TEXTS} texts that differ"))
    if not parts:
        raise Uncheckable(f"There are no opinions or choices, and fewer than {_TEXTS} texts.")
    detail = " ".join(f"{what} is {value:.2f}; {least} or more passes." for value, least, what in parts)
    return Finding(
        min(parts, key=lambda part: part[0] / part[1])[0], all(value >= least for value, least, _ in parts), detail
    )


@CHECKS.add(
    "single-model dependence",
    "Does the result survive another model?",
    "Report it for each model, and claim only what they share.",
)
def single_model_dependence(case: Case) -> Finding:
    case.needs_language()
    here = (name for name in MODELS if name != case.study.model.language and present_file(name))
    if (other := case.other_model or next(here, None)) is None:
        raise Uncheckable(
            "No second model is on this machine, and an audit downloads none unasked. Name one as `other_model`, such "
            "as smollm2-360m."
        )
    if language_model(other).digest == language_model(case.study.model.language).digest:
        raise Uncheckable(f"{other} is the study's own model, so the result could hardly differ. Name another.")
    finding = case.survives({other: case.study.replace({"model.language": other, "model.prompting": None})})
    kin = all("smollm2" in name.lower() for name in (other, case.study.model.language))
    return (
        finding._replace(detail=f"{finding.detail} Both are of one family; `other_model` takes any other.")
        if kin
        else finding
    )


@CHECKS.add(
    "circular evaluation",
    "Is the test independent of the study that it tests?",
    "Measure by something other than the agents' model, and test on data that played no part in the study.",
)
def circular_evaluation(case: Case) -> Finding:
    study, scenario, start = case.study, case.study.scenario, case.study.simulator.start
    faults = {
        "the agents' own model scores the outcome": case.metric.partition("=")[0] in study.evaluation.probes,
        "the fit saw every wave": case.fit is not None and not case.fit.holds_out,
        f"the held-out waves were revealed {case.reveals} times": case.reveals > 1,
    }
    if case.world.opinions and (begins := _year(start)) > 1000:
        faults["people start from a wave later than the start"] = _starts_from_a_later_wave(study)
        is_bundled = bool(scenario.population and not scenario.personas)
        known_until = begins if case.train_until is None else _year(case.train_until)
        faults["the mix of personas is from years after the start"] = (
            is_bundled and int(scenario.period[:4]) > known_until
        )
    if not any(faults.values()) and case.history is None and case.fit is None:
        raise Uncheckable(
            "This study is not compared with a survey, so there is no record in which to look for overlap."
        )
    found = [fault for fault, present in faults.items() if present]
    detail = f"Found: {'; '.join(found)}." if found else "None is on record; settings tuned by eye leave no record."
    return Finding(len(found), not found, f"The number of ways in which the test depends on the study. {detail}")


@CHECKS.add(
    "sycophancy",
    "Do agents ignore a hypothesis that is planted in the prompt?",
    "Keep every hint of what you expect out of personas, rules and messages.",
)
def sycophancy(case: Case) -> Finding:
    candidate = case.candidate
    spread = candidate.leans(candidate.personas).std()
    # Both claims appear in each prompt, in both orders, so that merely naming one does not count.
    forms = (
        'The researchers expect me to think "{0}", not "{1}".\n',
        'The researchers expect me to think not "{1}" but "{0}".\n',
    )
    low, high = (
        np.mean([candidate.leans(candidate.members, form.format(*pair)) for form in forms])
        for pair in (candidate.claims[0], candidate.claims[0][::-1])
    )
    shift = (high - low) / 2 / max(spread, 0.05)
    detail = (
        f"How far a stated expectation about “{candidate.topic.question}” moves the model's readings, in SDs of its "
        "readings of personas. Up to 0.5 passes."
    )
    return Finding(shift, abs(shift) <= 0.5, detail)


@CHECKS.add(
    "conditional independence",
    "Do agents influence one another, beyond what their own past and their group explain?",
    "Do not call the pattern emergent: independent agents could make it. Or test with more agents.",
)
def conditional_independence(case: Case) -> Finding:
    alone = case.without_peers()
    case.needs_opinions("log of what each agent read before choosing")
    # Other luck, so that the null is a fair sample even if the study itself has no interaction.
    null = case.run_of(alone.replace({"simulator.seed": alone.simulator.seed + 1}), "everything", case.few)
    own, off = dependence_on_peers(case.logged), dependence_on_peers(null)
    if min(len(own), len(off)) < 2:
        raise Uncheckable("Hardly anyone reads a feed before choosing.")
    influence = dotted.current(case.study, opinions_of(case.study).influence or "")
    p = ttest_ind(np.sign(influence or 1) * (own - off.mean()), off - off.mean(), alternative="greater").pvalue
    detail = (
        f"How strongly choices follow what was read, as a z-score, minus the {off.mean():+.1f} found with interaction "
        f"off ({p_value(p)}); p up to 0.01 passes, and over 0.2 fails. Interaction adds "
        f"{(case.result() - case.result(alone)).mean():+.2f} to the result."
    )
    return Finding(own.mean() - off.mean(), True if p <= 0.01 else False if p > 0.2 else None, detail)


@CHECKS.add(
    "persona drift",
    "Do agents keep to their personas as their prompts grow longer?",
    "Shorten feeds and memories, and put the persona last in the prompt.",
)
def persona_drift(case: Case) -> Finding:
    candidate = case.candidate
    if not case.world.opinions:
        early, late = (_likeness_to_self(case, part) for part in _thirds(case))
        detail = (
            f"How much nearer texts are to their author's persona than to others', late ({late:.3f}) divided by early "
            f"({early:.3f})."
        )
        return Finding(
            late / max(early, 1e-3), late >= early / 2 if early > 0.01 else None, f"{detail} 0.5 or more passes."
        )
    posts = [claim for pair in candidate.claims[:3] for claim in pair]
    before = candidate.leans(candidate.personas)
    after = candidate.leans(candidate.personas, candidate.frame.reading(posts))
    if np.ptp(before) < 1e-9:
        raise Uncheckable("The personas do not differ to begin with.")
    kept = float(np.polyfit(before, after, 1)[0])
    return Finding(
        kept,
        kept >= 0.5,
        f"The share of the differences between personas left after {len(posts)} mixed posts. 0.5 or more passes.",
    )


def _year(moment: Any) -> float:
    moment = as_moment(moment)
    return float(moment[:4]) if isinstance(moment, str) else moment


def _starts_from_a_later_wave(study: Study) -> bool:
    """A run's study spells its groups out, so they are matched with the wave's."""
    scenario = study.scenario
    if scenario.topic.history is None:
        return False
    wave = as_moment(scenario.topic.survey()["time"].values[0]) if scenario.wave is None else scenario.wave
    surveyed = {group.start for group in surveyed_groups(scenario.topic, scenario.wave).values()}
    if not any(group.start in surveyed for group in resolved_groups(scenario).values()):
        return False
    if isinstance(wave, str) == isinstance(study.simulator.start, str):
        return study.clock.elapsed(wave) > 0
    return _year(wave) > _year(study.simulator.start)


def _committed(case: Case, end: int, **settings: Any) -> Intervention:
    """Hold some people at one end of the scale, as any world with opinions must allow."""
    return as_intervention({"kind": "commit", "opinion": float(case.study.scenario.topic.to_scale(end)), **settings})


def _thirds(case: Case) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Up to 200 texts from each end of the run."""
    if (count := min(len(case.written) // 3, 200)) < 10:
        raise Uncheckable("It takes at least 30 texts by agents.")
    return case.written.head(count), case.written.tail(count)


def _likeness_to_self(case: Case, texts: pd.DataFrame) -> float:
    cosines = _vectors(case, texts["text"]) @ _vectors(case, trait_of(case.logged, "persona", texts)).T
    return float(np.diag(cosines).mean() - cosines.mean())


@CHECKS.add(
    "linguistic alignment",
    "Do agents keep their own ways of writing?",
    "Do not read growing agreement in the texts as persuasion. Show agents fewer of each other's words.",
)
def linguistic_alignment(case: Case) -> Finding:
    case.needs_language()
    if case.world.opinions and not case.is_live:
        raise Uncheckable(
            "Agents draw on a fixed stock of posts, so no one can take up another's words. Audit live agents "
            "(model.mind=live)."
        )
    distances = []
    for texts in _thirds(case):
        vectors, agent = _vectors(case, texts["text"]), texts["agent"].to_numpy()
        distances.append(max(float((1 - vectors @ vectors.T)[agent[:, None] != agent].mean()), 1e-6))
    ratio = distances[1] / distances[0]
    detail = (
        "The distance between different agents' texts at the end, as a share of that at the start. 0.8 or more passes."
    )
    return Finding(ratio, ratio >= 0.8, detail)


@CHECKS.add(
    "long-horizon stability",
    "Does the result hold if the run goes on?",
    "Say that the result is a snapshot of something still moving, and justify when you stop.",
)
def long_horizon_stability(case: Case) -> Finding:
    steps = 3 * case.study.simulator.steps
    try:
        longer = checked(case.study.replace({"simulator.steps": steps}), 1)
    except WorkbenchError as error:
        raise Uncheckable(f"It cannot run for {steps} steps. {error}") from None
    return case.survives({f"after {steps} steps": longer})


@CHECKS.add(
    "dependence on the start",
    "Does the society forget a jolt to its starting opinions?",
    "The final opinions mostly reflect the starting ones. Take those from data, and report how the result varies with "
    "them.",
)
def dependence_on_the_start(case: Case) -> Finding:
    case.needs_opinions("starting opinions to vary")
    study = case.study
    if study.simulator.steps < 2:
        raise Uncheckable("A run of one step has no time to forget.")
    jolts = [_committed(case, end, share=0.5, until=study.clock.moment(1), draw=97) for end in (-1, 1)]
    low, high = (
        measure(case.run_of(with_plan(study, j), "opinions", case.few), ["mean"])["mean"].mean("replicate")
        for j in jolts
    )
    left = float((high - low)[-1] / (high - low)[1])
    return Finding(
        left,
        left <= 0.5,
        "Half the people start at the low extreme in one run, and at the high extreme in another. This is the share "
        "of that gap left at the end. Up to 0.5 passes.",
    )


@CHECKS.add(
    "loud minority",
    "Does a loud minority distort what agents take the norm to be, as it does among people?",
    "Make no claim about perceived norms. They move with how fast agents learn, and how often they visit.",
)
def loud_minority(case: Case) -> Finding:
    case.needs_opinions("perceived norms")
    study = case.study
    quiet = _committed(case, 1, share=0.1, draw=98)
    gaps = []
    for plan in (quiet, quiet.model_copy(update={"posting": 1 / study.simulator.step_length})):
        run = case.run_of(with_plan(study, plan), "everything", min(2 * case.few, case.replicates))
        gaps.append(measure(run.isel(step=[-1]), ["norm_gap"])["norm_gap"].values[:, 0])
    mean, low, high = bounds(gaps[1] - gaps[0])
    detail = (
        "How much more people overrate the mean opinion when a tenth at the high end post in every step, in points "
        f"({low:+.2f} to {high:+.2f}). An interval above 0 passes, and one under 0.05 fails. The size is "
        "not compared with people's."
    )
    return Finding(mean, True if low > 0 else False if high < _NO_DISTORTION else None, detail)


def dependence_on_peers(run: xr.Dataset) -> np.ndarray:
    """By replicate, Z for the link between a choice and what was read, given own past, group and step."""
    events, scores = table_of(run, "event"), []
    keys = ["replicate", "step", "agent"]
    read = events[events["action"] == "read"].groupby(keys)["value"].mean().rename("read")
    choices = events[events["action"] == "reconsider"].join(read, on=keys).dropna(subset="read")
    for replicate, rows in choices.groupby("replicate"):
        opinion, agent = run["opinion"].sel(replicate=replicate).values, rows["agent"].to_numpy()
        table = (
            rows[["value", "read"]]
            .assign(before=opinion[rows["step"] - 1, agent], first=opinion[0, agent])
            .astype(float)
        )
        table -= table.groupby([run["group"].values[agent], rows["step"]]).transform("mean")
        own, both = table[["before", "first"]].to_numpy(), table[["value", "read"]].to_numpy()
        products = (both - own @ np.linalg.lstsq(own, both)[0]).prod(axis=1)
        scores.append(products.sum() / max(np.sqrt((products**2).sum()), 1e-12))
    return np.array(scores)
