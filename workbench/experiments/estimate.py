"""How long a study will take on this machine, roughly, before it starts."""

from contextlib import suppress
from typing import NamedTuple

from workbench.engine.probing import requests_of
from workbench.engine.registry import lookup
from workbench.engine.study import Study
from workbench.language.catalogue import approximate_bytes, present_file
from workbench.language.model import language_model
from workbench.language.sources import NotStored, stored_only
from workbench.machine import cpu_threads

# Core-seconds for one request and each 100 MB of weights, until the model has been timed here.
_GUESSED_PACE = {"score": 0.3, "write": 0.3}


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


def roughly(seconds: float) -> str:
    """A length of time, no more exact than an estimate is.

    Examples
    --------
    >>> roughly(0.4), roughly(43), roughly(200)
    ('a second or two', 'about 45 seconds', 'about 3 minutes')
    """
    if seconds < 3:
        return "a second or two"
    if seconds < 90:
        return f"about {5 * round(seconds / 5)} seconds"
    return f"about {seconds / 60:.0f} minutes" if seconds < 5400 else f"about {seconds / 3600:.0f} hours"


def estimate(study: Study) -> Estimate:
    seconds, requests = lookup("world", study.environment.world).target.work_left(study)
    name = study.model.language
    model_seconds = sum(count * _pace(name, method) for method, count in requests.items() if count)
    if probing := requests_of(study):
        model_seconds += probing * _pace(name, "score")
    return Estimate(seconds + model_seconds, model_seconds, bool(model_seconds) and not present_file(name))


def _pace(name: str, method: str) -> float:
    with suppress(NotStored), stored_only():
        if measured := language_model(name).pace(method):
            return measured
    return _GUESSED_PACE[method] * approximate_bytes(name) / 1e8 / min(cpu_threads(), 8)
