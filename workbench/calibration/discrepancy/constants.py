"""What many histories taught about opinion change, as it could have been known in each of several years."""

import functools
import json
from typing import Annotated

from pydantic import BeforeValidator

from workbench.calibration.discrepancy.components import CLUSTERING, LASTING, OF_A_WAVE, name_of
from workbench.engine.clock import DAYS
from workbench.engine.priors import Prior, as_prior
from workbench.engine.study import Study
from workbench.files.places import bundled
from workbench.section import Section
from workbench.worlds.base import opinions_of

VERSION = 1
DISCREPANCY = "discrepancy"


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
    priors = {DISCREPANCY: {"family": "LogNormal", "mu": 0, "sigma": 0.7}}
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


def is_learned(study: Study, key: str, prior: Prior) -> bool:
    """Whether an earlier fit put this prior in a study, so that a new one must not keep it."""
    return any(prior == prior_for(each, study, key) for each in (guessed(tables=True), *shipped()))


def prior_for(constants: Constants, study: Study, key: str) -> Prior | None:
    """In the study's unit of time. None if they have none for this setting."""
    if (mechanism := opinions_of(study).mechanisms.get(key)) is None:
        return None
    prior = mechanism.first_guess if constants.until is None else constants.priors.get(key)
    return prior and prior.times(DAYS[study.simulator.time_unit] / DAYS["year"] if mechanism.is_a_rate else 1)
