"""Run a study with and without an intervention, on the same keyed noise."""

from collections.abc import Sequence

from workbench.engine.intervention import Intervention, as_intervention
from workbench.engine.study import Study
from workbench.experiments.effect import Effect
from workbench.experiments.simulate import checked, simulate

DEFAULT_PAIRS = 20
Plan = Intervention | Sequence[Intervention]


def with_plan(study: Study, plan: Plan) -> Study:
    """The study with these interventions after any of its own."""
    added = [as_intervention(each) for each in (plan if isinstance(plan, list | tuple) else [plan])]
    return study.replace({"scenario.interventions": [*study.scenario.interventions, *added]})


def pairs_for(study: Study, replicates: int | None) -> int:
    if replicates is not None:
        return replicates
    return study.simulator.replicates if study.simulator.replicates > 1 else DEFAULT_PAIRS


def paired(study: Study, plan: Plan, replicates: int | None) -> Effect:
    study = checked(study)
    treated = checked(with_plan(study, plan), pairs_for(study, replicates), arms=2)
    return Effect(simulate(study, replicates=treated.simulator.replicates), simulate(treated))
