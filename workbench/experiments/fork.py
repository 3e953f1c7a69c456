"""Branch from a finished run."""

import json

import xarray as xr

from workbench.engine.run import study_of
from workbench.errors import WorkbenchError
from workbench.experiments.counterfactual import Plan, with_plan
from workbench.experiments.effect import Effect
from workbench.experiments.simulate import checked, simulate


def fork(parent: xr.Dataset, plan: Plan, replicates: int | None) -> Effect:
    """Replay the parent as the control, and refuse if the replay is not the parent."""
    study = checked(study_of(parent), replicates)
    treated = checked(with_plan(study, plan))
    changed = [
        name for name, digest in json.loads(parent.attrs["extensions"]).items() if study.extensions()[name] != digest
    ]
    control = simulate(study)
    for name in {"opinion", "expected_share"} & set(parent.data_vars):
        kept = parent[name].expand_dims([dim for dim in control[name].dims if dim not in parent[name].dims])
        before, again = xr.align(kept.transpose(*control[name].dims), control[name])
        differs = (before != again) & (before.notnull() | again.notnull())
        if name == "expected_share":  # Sums of floats may differ in their last digit between machines.
            differs &= ~(abs(before - again) < 1e-9)
        if differs.any():
            step = differs["step"][differs.any([dim for dim in differs.dims if dim != "step"])][0].item()
            cause = (
                f"{' and '.join(changed)} has changed since"
                if changed
                else "it was edited, or made with another model, build or release"
            )
            raise WorkbenchError(
                f"This run cannot be forked: its replay differs at step {step}, perhaps because {cause}. "
                "To start afresh from its settings, pass wb.study(run)."
            )
    return Effect(control, simulate(treated))
