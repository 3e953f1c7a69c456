"""Counterfactuals from a study, a saved run or a fit."""

from workbench.engine.study import Study
from workbench.experiments.counterfactual import Plan, paired
from workbench.experiments.effect import Effect


def counterfactual(source: Study, intervention: Plan, *, replicates: int | None = None) -> Effect:
    """Run a society with and without an intervention, with the same luck in both arms."""
    return paired(source, intervention, replicates)
