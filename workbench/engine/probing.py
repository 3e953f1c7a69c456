"""Put a study's probes to one replicate, and keep the answers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import softmax

from workbench.engine.probe import Probe, Variant
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.language.asking import line_request, listed, log_chances, tidy
from workbench.language.chatting import letter_logs, lettered, reply_lines
from workbench.language.model import LanguageModel

MAX_REQUESTS = 200_000
_FRAMES = (
    'Question: {question}\nOptions: {options}.\nMy answer: "',
    'Someone asked me: {question} I could say {options}. I said: "',
)
_WHICH = "What would this person answer?"
_IN_WORDS = "Answer as this person would, in under 25 words. Give only the answer."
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
    logs = (_in_chat if model.chats else _in_plain_text)(model, probe.answers, variants, contexts)
    is_reversed = np.array([variant.is_reversed for variant in variants])[:, None, None]
    logs = np.where(is_reversed, logs[..., ::-1], logs).reshape(len(contexts), -1, len(probe.answers))
    # Averaged as logarithms, in which a bias for a place or for agreeing cancels exactly.
    chances = softmax(logs.mean(axis=1), axis=1)
    return chances, np.abs(np.exp(logs) - chances[:, None]).sum(axis=2).max(axis=1) / 2


def _in_plain_text(
    model: LanguageModel, answers: Sequence[str], variants: Sequence[Variant], contexts: Sequence[str]
) -> np.ndarray:
    """Log-probabilities over (context, variant, frame, answer)."""
    questions = [
        frame.format(question=variant.question, options=listed([f'"{answers[row]}"' for row in variant.order]))
        for variant in variants
        for frame in _FRAMES
    ]
    prompts = [context + question for context in contexts for question in questions]
    logs = log_chances(model, prompts, [f'{answer}"' for answer in answers])
    return logs.reshape(len(contexts), len(variants), len(_FRAMES), len(answers))


def _in_chat(
    model: LanguageModel, answers: Sequence[str], variants: Sequence[Variant], contexts: Sequence[str]
) -> np.ndarray:
    """The same, with one frame."""
    messages = [
        lettered("Possible answers:", answers, variant.order, f"\n{context}\n{variant.question}\n{_WHICH}")
        for context in contexts
        for variant in variants
    ]
    orders = [variant.order for variant in variants]
    return letter_logs(model, messages, orders)[:, :, None]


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
    if model.chats:
        lines = reply_lines(model, [f"{context}\n{probe.question}\n{_IN_WORDS}" for context in contexts], seeds)
        return pd.DataFrame({"agent": agents, "answer": lines, "drawn": True})
    prompts = [f'{context}Question: {probe.question}\nMy answer: "' for context in contexts]
    written = model.write([line_request(prompt, seed) for prompt, seed in zip(prompts, seeds, strict=True)])
    return pd.DataFrame({"agent": agents, "answer": list(map(tidy, written)), "drawn": True})


def requests_of(study: Study) -> int:
    """The most that its probes can ask of the model."""
    return study.simulator.replicates * sum(
        min(probe.sample, study.scenario.agents)
        * max(len(probe.steps), 1)
        * (len(list(probe.variants())) * len(_FRAMES) if probe.answers else 1)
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
