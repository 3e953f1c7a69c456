"""Put a study's probes to one replicate, and keep the answers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import softmax

from workbench.engine.probe import Probe
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.language.model import LanguageModel
from workbench.language.reader import ANSWER_FRAMES, reader_of

MAX_REQUESTS = 200_000
_COLUMNS: dict[str, Any] = {
    "name": object,
    "step": np.int32,
    "agent": np.int32,
    "answer": object,
    "value": np.float32,
    "chance": np.float32,
    "drawn": bool,
    "wobble": np.float32,
}


def balanced_chances(model: LanguageModel, probe: Probe, contexts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Chances over (context, answer); and for each context, the most that one variant's differ from them."""
    variants = list(probe.variants())
    logs = reader_of(model).answer(contexts, [(each.question, each.order) for each in variants], probe.answers)
    is_reversed = np.array([variant.is_reversed for variant in variants])[:, None, None]
    logs = np.where(is_reversed, logs[..., ::-1], logs).reshape(len(contexts), -1, len(probe.answers))
    # Averaged as logarithms, in which a bias for a place or for agreeing cancels exactly.
    chances = softmax(logs.mean(axis=1), axis=1)
    return chances, np.abs(np.exp(logs) - chances[:, None]).sum(axis=2).max(axis=1) / 2


class Prober:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._tables: list[pd.DataFrame] = []

    def ask(self, world: Any, step: int) -> None:
        for name, probe in self._study.evaluation.probes.items():
            if step in (probe.steps or (self._study.simulator.steps,)):
                everyone = np.arange(self._study.scenario.agents)
                agents = np.sort(np.argsort(world.noise_at(0).uniform("probed", everyone))[: probe.sample])
                contexts = world.recollections(agents, probe.question)
                answer = _in_words if probe.kind == "text" else _by_score
                table = answer(self._model, probe, contexts, agents, world.noise_at(step), f"probe {name}")
                self._tables.append(table.assign(name=name, step=step))

    @property
    def _model(self) -> LanguageModel:
        return self._study.model.loaded()

    def added_to(self, dataset: xr.Dataset) -> xr.Dataset:
        if not self._study.evaluation.probes:
            return dataset
        table = pd.concat(self._tables or [pd.DataFrame()]).reindex(columns=list(_COLUMNS))
        columns = {f"probe_{name}": ("probe", table[name].to_numpy(kind)) for name, kind in _COLUMNS.items()}
        return dataset.assign(columns).assign_attrs(self._model.provenance())


def _by_score(
    model: LanguageModel, probe: Probe, contexts: list[str], agents: np.ndarray, noise: Any, purpose: str
) -> pd.DataFrame:
    chances, wobble = balanced_chances(model, probe, contexts)
    count = len(probe.answers)
    drawn = noise.choice(purpose, agents, chances)
    values = {"yes-no": np.arange(2), "scale": np.arange(count) + 1}.get(probe.kind, np.full(count, np.nan))
    return pd.DataFrame(
        {
            "agent": np.repeat(agents, count),
            "answer": np.tile(np.array(probe.answers, object), len(agents)),
            "value": np.tile(values, len(agents)),
            "chance": chances.ravel(),
            "drawn": (drawn[:, None] == np.arange(count)).ravel(),
            "wobble": np.repeat(wobble, count),
        }
    )


def _in_words(
    model: LanguageModel, probe: Probe, contexts: list[str], agents: np.ndarray, noise: Any, purpose: str
) -> pd.DataFrame:
    seeds = noise.integers(purpose, agents, 2**31).tolist()
    lines = reader_of(model).answer_in_words(contexts, probe.question, seeds)
    return pd.DataFrame({"agent": agents, "answer": lines, "drawn": True})


def requests_of(study: Study) -> int:
    """The most that its probes can ask of the model."""
    return study.simulator.replicates * sum(
        min(probe.sample, study.scenario.agents)
        * max(len(probe.steps), 1)
        * (len(list(probe.variants())) * len(ANSWER_FRAMES) if probe.answers else 1)
        for probe in study.evaluation.probes.values()
    )


def check_probes(study: Study) -> None:
    for name, probe in study.evaluation.probes.items():
        if name in study.environment.outcomes or "=" in name:
            raise WorkbenchError(f"The probe {name!r} has an outcome's name, or an = in it. Give it another.")
        if max(probe.steps, default=0) > study.simulator.steps:
            raise WorkbenchError(
                f"The probe {name!r} is asked after step {max(probe.steps)}, and the run has "
                f"{study.simulator.steps}. Change its steps, or raise simulator.steps."
            )
    if (requests := requests_of(study)) > MAX_REQUESTS:
        raise WorkbenchError(
            f"The probes would ask the model {requests:,} times, and the limit is {MAX_REQUESTS:,}. Lower their "
            "`sample`, or ask at fewer steps."
        )
