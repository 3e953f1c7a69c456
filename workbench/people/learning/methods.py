"""The five ways to learn. Each sees only the training examples."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.ownership import exporting
from workbench.language.adapters import write_direction
from workbench.language.chatting import reply_lines
from workbench.language.steering import contrast
from workbench.people import reading
from workbench.people.learning import features
from workbench.people.learning.lesson import Rule

# Beside an embedding of length 1. Chosen on the training part of the Upworthy tests.
_SIZE_OF_A_WORD, _SIZE_OF_AN_ANSWER = 0.14, 0.5
_REWORDINGS, _SHOWN, _LONGEST_SHOWN = 3, 3, 300
_STEERING_EXAMPLES, _STEERING_SCALES = 32, (-1.0, 0.5, 1.0)


@dataclass(frozen=True)
class Task:
    model: str
    train: pd.DataFrame
    prompts: Sequence[str]
    within: bool
    embedder: str
    weights_file: Path
    seed: int

    @property
    def texts(self) -> list[str]:
        return list(self.train["text"])

    @property
    def offsets(self) -> dict[str, float]:
        """How much higher than everyone's each person's outcomes are, shrunk as if by two average ones."""
        known = self.train[self.train["person"] != ""]
        excess = pd.Series(self.compared(self.train["outcome"]), self.train.index)
        by_person = (excess - excess.mean())[known.index].groupby(known["person"])
        return {str(name): float(value) for name, value in (by_person.sum() / (by_person.size() + 2)).items()}

    @property
    def outcome(self) -> np.ndarray:
        """What is left for the text to explain."""
        return self.compared(self.train["outcome"] - self.train["person"].map(self.offsets).astype(float).fillna(0))

    def compared(self, values: np.ndarray | pd.Series) -> np.ndarray:
        return features.centred(values, self.train["group"]) if self.within else np.asarray(values)

    def weigh(self, columns: np.ndarray) -> tuple[np.ndarray, float, float]:
        return features.ridge(self.compared(columns), self.outcome, self.train["group"])

    def from_answers(self, prompts: Sequence[str], answers: np.ndarray) -> tuple[Rule, float]:
        """The rule that weighs these answers, and its cross-validated error."""
        scales = _scales(self.compared(answers))
        weights, intercept, error = self.weigh(answers * scales)
        weighed = dict(zip(prompts, (weights * scales).tolist(), strict=True))
        return Rule(intercept=intercept, prompts=weighed, person_offsets=self.offsets), error

    def asking(self, model: str, personas: Sequence[str] = ()) -> tuple[Rule, float]:
        """The first prompt alone, with a straight line from its answers to the outcome."""
        return self.from_answers(self.prompts[:1], features.answers(model, self.texts, self.prompts[:1], personas))


def _scales(answers: np.ndarray) -> np.ndarray:
    return _SIZE_OF_AN_ANSWER / np.maximum(answers.std(axis=0), 1e-6)


def blind(task: Task) -> Rule:
    return Rule(intercept=float(task.outcome.mean()), person_offsets=task.offsets)


def readout(task: Task) -> tuple[str, Rule]:
    texts, vocabulary = task.texts, features.common_words(task.texts)
    answers = features.answers(task.model, texts, task.prompts) if task.prompts else np.empty((len(texts), 0))
    scales, vectors = _scales(task.compared(answers)), features.embed(texts, task.embedder)
    counts = features.words(texts, vocabulary).toarray() if vocabulary else np.empty((len(texts), 0))
    weights, intercept, _ = task.weigh(np.hstack([answers * scales, vectors, counts * _SIZE_OF_A_WORD]))
    of_answers, of_vectors, of_words = np.split(weights, np.cumsum([len(scales), vectors.shape[1]]))
    return task.model, Rule(
        intercept=intercept,
        prompts=dict(zip(task.prompts, (of_answers * scales).tolist(), strict=True)),
        embedder=task.embedder,
        embedding=of_vectors.round(6).tolist(),
        words=dict(zip(vocabulary, (of_words * _SIZE_OF_A_WORD).round(6).tolist(), strict=True)),
        person_offsets=task.offsets,
    )


def prompts(task: Task) -> tuple[str, Rule]:
    """Add whichever prompt most lowers the cross-validated error, until none does."""
    candidates = list(task.prompts) if len(task.prompts) > 1 else _with_rewordings(task)
    answers = features.answers(task.model, task.texts, candidates)
    chosen: list[int] = []
    best, least = blind(task), np.inf
    while left := [column for column in range(len(candidates)) if column not in chosen]:
        tried = [task.from_answers([candidates[c] for c in (*chosen, new)], answers[:, [*chosen, new]]) for new in left]
        winner = int(np.argmin([error for _, error in tried]))
        if tried[winner][1] >= least:
            break
        chosen, (best, least) = [*chosen, left[winner]], tried[winner]
    return task.model, best


def _with_rewordings(task: Task) -> list[str]:
    request = f'Question: "{task.prompts[0]}"\nAsk the same yes-no question in other words. Give only the question.'
    seeds = [task.seed + 10 * number for number in range(_REWORDINGS)]
    written = reply_lines(reading.chat_model(task.model), [request] * _REWORDINGS, seeds, temperature=1.0)
    return list(dict.fromkeys([task.prompts[0], *filter(None, written)]))


def personas(task: Task) -> tuple[str, Rule]:
    """The model sums up each person from the texts that they rated highest and lowest."""
    histories = dict(list(task.train[task.train["person"] != ""].groupby("person")))
    requests = [_summing_up(task.prompts[0], rows) for rows in histories.values()]
    written = reply_lines(reading.chat_model(task.model), requests, [task.seed] * len(requests), temperature=0)
    found = {str(person): line for person, line in zip(histories, written, strict=True) if line}
    rule, _ = task.asking(task.model, [found.get(person, "") for person in task.train["person"]])
    return task.model, rule.model_copy(update={"personas": found})


def _summing_up(prompt: str, history: pd.DataFrame) -> str:
    ranked, middle = history.sort_values("outcome", kind="stable"), history["outcome"].mean()
    parts = {
        "yes": ranked[ranked["outcome"] >= middle].tail(_SHOWN),
        "no": ranked[ranked["outcome"] < middle].head(_SHOWN),
    }
    lines = [f'"{text[:_LONGEST_SHOWN]}": {answer}' for answer, rows in parts.items() for text in rows["text"]]
    ending = "As this reader, state your own views in one sentence of under 25 words, beginning with I."
    return "\n".join([f"For one reader, the answers to this were as follows. {prompt}", *lines, ending])


def steering(task: Task) -> tuple[str, Rule]:
    """The direction from the lowest texts to the highest, at the scale with the least cross-validated error."""
    ranked = [task.texts[row] for row in np.argsort(task.outcome, kind="stable") if len(task.texts[row].split()) > 1]
    count = min(_STEERING_EXAMPLES, len(ranked) // 3)
    if not count:
        raise WorkbenchError("Steering needs texts of two words or more. Use another method.")
    layer, direction = contrast(task.model, ranked[-count:], ranked[:count])
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"{number}.gguf" for number in range(len(_STEERING_SCALES))]
        for file, scale in zip(files, _STEERING_SCALES, strict=True):
            write_direction(file, layer, scale * direction)
        tried = [task.asking(f"{task.model} + {file}") for file in files]
        best = int(np.argmin([error for _, error in tried]))
        with exporting(task.weights_file) as temporary:
            shutil.copyfile(files[best], temporary)
    return f"{task.model} + {task.weights_file}", tried[best][0]


def lora(task: Task) -> tuple[str, Rule]:
    """Train the chance of yes toward each outcome's rank, from 0 to 1."""
    from workbench.language.training import train_adapter

    ranks = pd.Series(task.outcome).rank().to_numpy()
    messages = [features.message(text, task.prompts[0]) for text in task.texts]
    train_adapter(task.model, messages, (ranks - ranks.min()) / np.ptp(ranks), task.weights_file, task.seed)
    adapted = f"{task.model} + {task.weights_file}"
    return adapted, task.asking(adapted)[0]
