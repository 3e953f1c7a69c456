"""From a study and a history to a fit."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from workbench.calibration import align, nuts
from workbench.calibration.bank import build_bank
from workbench.calibration.fit import Fit
from workbench.calibration.problem import Problem, Source
from workbench.calibration.space import Space
from workbench.calibration.target import Series
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.simulate import checked


def calibrate(
    study: Study, history: xr.Dataset, *, train_until: Any = None, priors: Mapping[str, Any] | None = None
) -> Fit:
    """Fit a study to a history's waves up to `train_until`, and forecast the rest."""
    problem = Problem([source_for(study, history, train_until, priors)])
    return Fit(problem, problem.priors, nuts.sample(problem, problem.priors))


def source_for(study: Study, history: xr.Dataset, train_until: Any, priors: Mapping[str, Any] | None) -> Source:
    waves = align.training_waves(history, train_until)
    history = align.usable(history, waves)
    study = study.replace({f"evaluation.priors.{key}": prior for key, prior in (priors or {}).items()})
    if study.model.mind == "live":
        raise WorkbenchError("A live bank would take weeks. Calibrate with model.mind=distilled.")
    study = checked(align.aligned(study, history, waves))
    Space(study.evaluation.priors).check(study)
    return Source(history.attrs.get("name", "history"), Series(study, history, waves), build_bank(study))
