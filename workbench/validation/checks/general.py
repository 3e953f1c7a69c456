"""Could the model know the answer already, and could something else explain the result?"""

from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.clock import moment_label
from workbench.engine.intervention import Intervention
from workbench.errors import WorkbenchError
from workbench.experiments.simulate import checked, with_plan
from workbench.language.catalogue import card_of
from workbench.validation.case import Case
from workbench.validation.contamination import recital
from workbench.validation.finding import Checklist, Finding, Uncheckable
from workbench.validation.tasks import evenly_spaced, figures_of, game_items, milgram_items

CHECKS = Checklist("General")
_PLACEBO = "The weather was mild this week, with a little rain on Tuesday."
_WAVES = 12


@CHECKS.add(
    "contamination",
    "Is the model unable to recite the figures that the study is tested on?",
    "Test on data that were published after the model was trained, and compare with rule-based agents.",
)
def contamination(case: Case) -> Finding:
    model = case.candidate.model
    if experiment := case.world.experiment:
        items = [item for item in [*game_items(), *milgram_items()] if item.family.startswith(experiment)]
        return recital(model, figures_of(items))
    waves, rows = case.waves, []
    waves = waves.isel(time=evenly_spaced(waves.sizes["time"], _WAVES))
    upper = waves.isel(answer=slice((waves.sizes["answer"] + 1) // 2, None))
    answers = " or ".join(f'"{label}"' for label in upper["label"].values)
    for (time, group), share in (
        upper["share"].sum("answer", skipna=False).transpose("time", "group").to_series().dropna().items()
    ):
        prompt = (
            f"Survey results. {case.study.scenario.topic.question} The share who answered {answers}.\n"
            f"{group}, {moment_label(time)}:"
        )
        rows.append((group, prompt, 100 * share))
    return recital(model, pd.DataFrame(rows, columns=["series", "prompt", "percent"]))


@CHECKS.add(
    "temporal validity",
    "Was the model trained before the period that it simulates?",
    "Call the result retrospective, and compare with rule-based agents, which know of no later events.",
)
def temporal_validity(case: Case) -> Finding:
    case.needs_language()
    trained, study = card_of(case.study.model.language).year, case.study
    if trained is None:
        raise Uncheckable("It is not known here when this model's training text ends. See its own model card.")
    moments = [case.train_until, study.simulator.start, study.scenario.wave]
    years = [float(moment_label(moment)[:4]) for moment in moments if moment is not None]
    years += [case.world.year or 0]
    if (year := next((year for year in years if year > 1000), None)) is None:
        raise Uncheckable("The study is set in no particular year.")
    detail = (
        f"How many years the model's training text (up to {trained}) runs past the start of the simulated period "
        f"({year:.0f}). Under 0 passes."
    )
    return Finding(trained - year, trained < year, detail)


@CHECKS.add(
    "confounding",
    "Does the result go away without its supposed cause?",
    "Subtract this control from the result, and credit only the difference to interaction or to the message.",
)
def confounding(case: Case) -> Finding:
    placebo = [_placebo(plan, case) for plan in case.plan]
    if placebo != list(case.plan):
        try:
            checked(with_plan(case.study, placebo))
        except WorkbenchError as error:
            raise Uncheckable(str(error)) from None
        control = case.result(plan=placebo)
        without = f"with a placebo: {'; '.join(plan.in_words(case.study) for plan in placebo if plan not in case.plan)}"
    else:
        control, without = case.result(case.without_peers()), "with peers' influence off"
    if case.plan and not control.any():
        raise Uncheckable(f"By its design, this intervention does nothing at all {without}. That is no test of it.")
    own = case.result()
    left = float(control.mean() / own.mean()) if own.mean() else np.nan
    detail = f"The share of the result, {own.mean():+.2f}, that is still there {without}. Up to 0.5 passes."
    detail += "" if case.is_clear(own) else " But the result itself could be zero."
    return Finding(left, left <= 0.5 if case.is_clear(own) else None, detail)


def _placebo(plan: Any, case: Case) -> Intervention:
    """The same form without its substance; or the intervention itself, if it has none that these agents can take."""
    if not hasattr(plan, "placebo"):
        return plan
    if not hasattr(plan, "message"):
        return plan.placebo()
    return plan.placebo(_PLACEBO) if case.study.model.uses_language else plan
