"""How long a study will take on this machine, roughly, before it starts."""

from contextlib import suppress
from typing import NamedTuple

from workbench.engine.loop import Replicate
from workbench.engine.probing import requests_of
from workbench.engine.registry import lookup
from workbench.engine.study import Study
from workbench.language.catalogue import SERVER, present_file
from workbench.language.model import guessed_pace, not_shipped
from workbench.language.packs import SHIPPED_MODEL
from workbench.language.sources import NotStored, Sources, stored_only
from workbench.progress import announce, roughly


class Estimate(NamedTuple):
    seconds: float
    model_seconds: float
    """The part that the model takes, which a rerun does not."""
    download: bool

    def __str__(self) -> str:
        text = f"This should take {roughly(self.seconds)}"
        if self.model_seconds > self.seconds / 2:
            text += ", mostly for the model's answers, which are kept for next time"
        return f"{text}{', after downloading the model once' if self.download else ''}."


def estimate(study: Study) -> Estimate:
    seconds, requests = lookup("world", study.environment.world).target.work_left(study)
    name = study.model.language
    model_seconds = sum(count * _pace(study, method) for method, count in requests.items() if count)
    if probing := requests_of(study):
        model_seconds += probing * _pace(study, "score")
    is_here = name.startswith(SERVER) or present_file(name)
    return Estimate(seconds + model_seconds, model_seconds, bool(model_seconds) and not is_here)


def _pace(study: Study, method: str) -> float:
    with suppress(NotStored), stored_only():
        if measured := study.model.loaded().pace(method):
            return measured
    return guessed_pace(study.model.language, method)


def warn_of_the_wait(study: Study) -> None:
    """For the large bundled model: say how long its new answers will take, or refuse if it is not yet fetched."""
    sources = Sources.now()
    is_asked = study.model.language == SHIPPED_MODEL and study.needs_model and sources.local and sources.may_ask
    if not is_asked or not (expected := estimate(study)).model_seconds:
        return
    with suppress(NotStored), stored_only():  # An estimate takes every probe to be new.
        Replicate(study, study.simulator.replicates - 1).finished()
        return
    if expected.download:
        raise not_shipped(f"One run of this study should then take {roughly(expected.seconds)}.")
    announce(str(expected))
