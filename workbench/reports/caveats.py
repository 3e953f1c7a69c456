"""What a reader of a result should know, and whom to credit."""

from typing import Any

from workbench.calibration.fit import Fit
from workbench.engine.clock import moment_label
from workbench.engine.run import study_of
from workbench.engine.study import Study
from workbench.experiments.comparison import Comparison, clear_in_words
from workbench.experiments.effect import Effect, reach_in_words
from workbench.experiments.fitted import FittedEffect
from workbench.files.experiments import experiment_credit
from workbench.metrics.named import headline, meanings
from workbench.metrics.personal import SPREAD_IS_UNTESTED, stories_for
from workbench.reports.storage import runs_in
from workbench.worlds.base import described


def caveats(result: Any) -> list[str]:
    if isinstance(result, Fit):
        notes = ["A good forecast of one history does not show that the mechanism is right.", *result.warnings]
        return notes + [text for name in ("credit", "cautions") if (text := result.history.attrs.get(name))]
    runs = list(runs_in(result).values())
    study, notes = study_of(runs[0]), ["These are simulated agents. What they do is not evidence about people."]
    if isinstance(result, FittedEffect):
        name = headline(runs[0])[0]
        verdict = next(iter(result.summary([name]).get("verdict", ["not set beside the prior's"])))
        meaning = meanings(runs[0]).get(name, name)
        notes.append(f"The parameters come from a fit to real data. The effect on the {meaning} is {verdict}.")
    elif not study.drawn:
        notes.append(
            "Its settings are taken as given, so intervals cover chance alone, and not doubt about the settings."
        )
    if len(runs) == 1:
        notes.append("A change over time does not show what caused it. For that, test an intervention.")
    if stories_for(runs[0]):
        notes.append(SPREAD_IS_UNTESTED)
    plans = [plan for run in runs for plan in study_of(run).scenario.interventions]
    if sizes := [words.format_map(dict(plan)) for plan in plans if (words := getattr(plan, "size_in_words", ""))]:
        notes.append(
            f"What a response does to one person is an input, and no finding: {'; '.join(dict.fromkeys(sizes))}. Sizes "
            "from experiments are upper limits, since their participants were made to look."
        )
    if isinstance(result, Effect) and (reach := reach_in_words(result)):
        notes.append(reach)
    if isinstance(result, Comparison) and (clear := clear_in_words(result)):
        notes.append(clear.replace("`clear`", "The column clear"))
    if len(runs) > 1 and study.intervention_caveat:
        notes.append(study.intervention_caveat)
    notes += dict.fromkeys(caveat for run in runs if (caveat := run.attrs.get("caveat")))
    return notes + credits(study)


def credits(study: Study) -> list[str]:
    world, topic = described(study), study.scenario.topic
    if world.experiment:
        return [f"Figures from people: {experiment_credit(world.experiment)}"]
    if world.opinions and isinstance(topic.history, str):
        wave = "" if study.scenario.wave is None else f", from the wave of {moment_label(study.scenario.wave)}"
        return [f"Bundled opinions on this topic{wave}: {topic.survey().attrs['credit']}"]
    return ["Starting opinions: the authors' own survey."] if world.opinions and topic.history else []
