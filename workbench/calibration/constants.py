"""What many histories taught about opinion change, as it could have been known in each of several years."""

import functools
import json
from typing import Annotated

from pydantic import BeforeValidator

from workbench.calibration.wander import CLUSTERING, LASTING, OF_A_WAVE, name_of
from workbench.engine.priors import Prior, as_prior
from workbench.engine.section import Section
from workbench.files.places import bundled

VERSION = 1
DISCREPANCY = "discrepancy"
COHORT_WEIGHT, ALIGNMENT, PERSONA_GROWTH = "scenario.cohort_weight", "scenario.alignment", "model.persona_growth"


class Constants(Section):
    until: int | None
    """The year of the last wave that went into them, or None if they are guesses."""
    tables: bool
    """Whether they are for a society with cohorts and ideologies, which leaves less to be explained."""
    sizes: dict[str, float]
    """Of each part of the discrepancy, in probits."""
    priors: dict[str, Annotated[Prior, BeforeValidator(as_prior)]]
    """Of the society's settings, with rates by the year; and of the discrepancy, a multiple of `sizes`."""


def guessed(*, tables: bool) -> Constants:
    """Round numbers that rest on no survey: where learning starts, and what serves before any had enough waves."""
    sizes = {name_of(part): 0.05 if part[0] in ("everyone", "gap") else 0.02 for part in (*LASTING, *OF_A_WAVE)}
    priors = {
        DISCREPANCY: {"family": "LogNormal", "mu": 0, "sigma": 0.7},
        COHORT_WEIGHT: {"family": "Normal", "mu": 0.5, "sigma": 0.5},
        ALIGNMENT: {"family": "Normal", "mu": 0, "sigma": 0.02},
        PERSONA_GROWTH: {"family": "Normal", "mu": 0, "sigma": 0.005},
    }
    return Constants.model_validate(
        {"until": None, "tables": tables, "sizes": sizes | {CLUSTERING: 0.5}, "priors": priors}
    )


@functools.cache
def shipped() -> list[Constants]:
    stored = json.loads(bundled("datasets", "catalogue", "constants.json").read_text(encoding="utf-8"))
    return [Constants.model_validate(each) for each in stored["constants"]]


def known_in(year: float | None, *, tables: bool) -> Constants:
    """The latest that rest on no wave after this year. Waves that are only numbered have no year, and get the last."""
    known = [each for each in shipped() if each.tables == tables and (year is None or (each.until or 0) <= year)]
    return max(known, key=lambda each: each.until or 0, default=guessed(tables=tables))


def is_learned(key: str, prior: Prior, years_in_a_unit: float) -> bool:
    """Whether an earlier fit put this prior in a study, so that a new one must not keep it."""
    every = [each for each in (guessed(tables=True), *shipped()) if key in each.priors]
    return any(prior == prior_for(each, key, years_in_a_unit) for each in every)


def prior_for(constants: Constants, key: str, years_in_a_unit: float) -> Prior:
    return constants.priors[key].times(1 if key == COHORT_WEIGHT else years_in_a_unit)
