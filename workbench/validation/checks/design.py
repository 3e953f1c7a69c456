"""Does the result rest on choices that no one tested?"""

from typing import Any

import numpy as np

from workbench.engine import dotted
from workbench.experiments.replay import first_difference
from workbench.language.protocol import Choosing, Scoring
from workbench.language.reader import reader_of
from workbench.validation.candidate import correlation_of_readings
from workbench.validation.case import Case
from workbench.validation.finding import Checklist, Finding, Uncheckable

CHECKS = Checklist("Design")
_QUICK_CHOICES = 4


@CHECKS.add(
    "untested choices",
    "Does the result survive other design choices?",
    "Justify the choices that matter, or fit them, and report the range. See wb.sensitivity.",
)
def untested_choices(case: Case) -> Finding:
    study, variants = case.study, {}
    choices = case.world.alternatives
    if choices is None:
        numbers = {f"environment.{name}": value for name, value in study.environment if isinstance(value, float)}
        choices = {
            key: (value / 2, value) for key, value in numbers.items() if value and key not in study.evaluation.priors
        }
    for key, values in list(choices.items())[: None if case.thorough else _QUICK_CHOICES]:
        if study.environment.reads(key):
            value = next(value for value in values if value != dotted.get(study, key))
            variants[f"{key.partition('.')[2]} {value}"] = study.replace({key: value})
    if not variants:
        raise Uncheckable("This world has no design settings that the audit knows how to vary. Use wb.sweep.")
    return case.survives(variants)


@CHECKS.add(
    "prompt sensitivity",
    "Does the result survive rewording the prompts?",
    "Report the result under each wording, and claim only what they share.",
)
def prompt_sensitivity(case: Case) -> Finding:
    case.needs_language()
    changes = list(case.paraphrases)
    if not changes and case.world.opinions:
        changes = list(case.candidate.paraphrases()[: None if case.thorough else 1])
    if not changes:
        raise Uncheckable(
            "Only you can reword this study's goal, rules or personas. Pass such overrides as `paraphrases`."
        )
    variants = {f"paraphrase {n}": case.study.replace(change) for n, change in enumerate(changes, 1)}
    reworded = {name: study for name, study in variants.items() if study != case.study}
    if not reworded:
        raise Uncheckable("Each paraphrase leaves the study as it is. Pass `paraphrases` that change its words.")
    return case.survives(reworded)


@CHECKS.add(
    "black box",
    "Do the views that agents state predict how they act?",
    "Do not quote agents' answers or reasons as explanations of what they do.",
)
def black_box(case: Case) -> Finding:
    candidate = case.candidate
    case.needs_opinions("one question on which agents both state a view and act")
    alike = correlation_of_readings(candidate.stated @ candidate.topic.points, candidate.leans(candidate.personas))
    detail = (
        f"The correlation, over {len(candidate.personas)} personas, between the answer that each gives when asked and "
        "the model's reading of them, which drives their choices. 0.5 or more passes."
    )
    return Finding(alike, alike >= 0.5, detail)


@CHECKS.add(
    "reproducibility",
    "Does the study give the same result again?",
    "Take every random draw from the world's self.noise, run the model on the CPU, and publish an answer pack.",
)
def reproducibility(case: Case) -> Finding:
    first, again = (case.run_of(case.study, "everything", 1) for _ in range(2))
    difference, moved = first_difference(first, again, exactly=True), 0.0
    detail = f"A rerun differs: {difference}." if difference else "A rerun is identical, bit for bit."
    if case.given_run is not None and not difference:
        replay = case.run_of(case.study, case.study.simulator.record, int(case.given_run["replicate"].max()) + 1)
        shared = [str(name) for name, array in case.given_run.data_vars.items() if "step" in array.dims]
        if difference := first_difference(case.given_run, replay, names=shared):
            detail = f"The run that was given is not what its study gives: {difference}."
    if case.asks_model:
        model = case.candidate.model
        personas = case.candidate.personas[:4]
        asking: tuple[Any, Any] = reader_of(model).pick(
            chat=(model.choose, [Choosing(f"Does {each} vote? Answer yes or no.", ("yes", "no")) for each in personas]),
            plain=(model.score, [Scoring(f"As {each}, I wrote:", (" yes", " no")) for each in personas]),
        )
        ask, requests = asking
        # A rerun replays stored answers, so ask the model itself too, alone where it first had company.
        moved = max(
            np.nanmax(np.abs(old - model.score_afresh(new))) for old, new in zip(ask(requests), requests, strict=True)
        )
        detail += f" Asked afresh, the model's scores move by {moved:g} (in log-probability)."
    failures = bool(difference) + bool(moved)
    return Finding(failures, not failures, f"The number of repeats that differ. {detail}")
