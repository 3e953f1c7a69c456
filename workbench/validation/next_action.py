"""Predict what real people did next."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import jensenshannon
from scipy.special import log_softmax
from sklearn.metrics import f1_score

from workbench.errors import WorkbenchError
from workbench.language.embeddings import embed
from workbench.language.model import LanguageModel
from workbench.language.reader import log_chances, write_lines
from workbench.metrics.words import words_of

GAINS = np.concatenate([[0], np.geomspace(0.02, 5, 25)])
PEOPLE, FEWEST_ACTIONS, _TEXTS = 30, 8, 30
_TUNED, _TESTED, _CONDENSED = 2, 4, 5
_LONGEST_ITEM = 200


def next_action(
    model: LanguageModel, log: pd.DataFrame, examples: int, personas: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores of the model and the baselines, and each held-out choice's log loss.

    The first half of each person's choices is their past, the next quarter tunes the gain, and the last is held out.
    """
    choices = log[log["text"] == ""]
    by_person = choices.groupby("person")
    size, options = by_person["action"].transform("size"), sorted(choices["action"].unique())
    part = np.digitize((by_person.cumcount() + 1) / size, [0.5, 0.75], right=True)
    people = choices.loc[size >= FEWEST_ACTIONS, "person"].drop_duplicates()
    if len(people) < 2 or len(options) < 2:
        raise WorkbenchError(
            f"A log needs two people with at least {FEWEST_ACTIONS} choices each, and two kinds of action. "
            f"This has {len(people)} and {len(options)}."
        )
    asked = choices["person"].isin(people.sample(min(PEOPLE, len(people)), random_state=0))
    past, known = choices[part == 0], choices[part < 2]
    tuned, tested = (
        choices[asked & (part == n)].groupby("person").head(most) for n, most in ((1, _TUNED), (2, _TESTED))
    )
    rows = pd.concat([tuned, tested])
    contexts = _contexts(
        model, {person: past[past["person"] == person] for person in rows["person"].unique()}, examples, personas
    )
    prompts = [contexts[person] + _asked(item) for person, item in zip(rows["person"], rows["item"], strict=True)]
    logs = log_chances(model, prompts, [f" {option}\n" for option in options])
    logs -= logs[: len(tuned)].mean(axis=0)

    overall = _rates(known["action"], options, 1 / len(options))
    by_gain = log_softmax(np.log(overall) + GAINS[:, None, None] * logs, axis=-1)
    truth = pd.Index(options).get_indexer(rows["action"])
    best = by_gain[:, np.arange(len(tuned)), truth[: len(tuned)]].sum(axis=1).round(9).argmax()
    forecasts = {"model": np.exp(by_gain[best, len(tuned) :]), "overall rates": np.tile(overall, (len(tested), 1))}
    for column in ("item", "person"):
        own = [_rates(known.loc[known[column] == value, "action"], options, overall) for value in tested[column]]
        forecasts[f"{column}'s rates"] = np.array(own)
    truth = truth[len(tuned) :]
    scores = pd.DataFrame({name: _scores(chances, truth, tested["item"]) for name, chances in forecasts.items()}).T
    losses = {name: -np.log(forecasts[name][np.arange(len(truth)), truth]) for name in ("model", "overall rates")}
    errors = {
        "item": tested.index,
        "error": losses["model"],
        "baseline": losses["overall rates"],
        "task": "next action",
    }
    table = pd.concat([scores, _of_texts(model, log, examples, personas)], axis=1).rename_axis("forecast")
    return table, pd.DataFrame(errors).assign(cluster=tested["person"].to_numpy())


def _rates(actions: pd.Series, options: list[str], prior: float | np.ndarray) -> np.ndarray:
    counts = actions.value_counts().reindex(options, fill_value=0).to_numpy() + 2 * prior
    return counts / counts.sum()


def _scores(chances: np.ndarray, truth: np.ndarray, items: pd.Series) -> dict[str, float]:
    """The divergence is between each item's predicted and real shares, in bits, weighted by its choices."""
    real, predicted = (
        pd.DataFrame(v).groupby(items.to_numpy()).transform("mean") for v in (np.eye(chances.shape[1])[truth], chances)
    )
    return {
        "log_loss": float(-np.log(chances[np.arange(len(truth)), truth]).mean()),
        "f1": f1_score(truth, chances.argmax(axis=1), average="macro"),
        "js_divergence": float((jensenshannon(real, predicted, base=2, axis=1) ** 2).mean()),
    }


def _asked(item: str) -> str:
    return f'"{" ".join(item.split())[:_LONGEST_ITEM]}"\nMy response:'


def _recounted(actions: pd.DataFrame) -> str:
    return "".join(
        f"{_asked(item)} {action}\n\n" for item, action in zip(actions["item"], actions["action"], strict=True)
    )


def _contexts(model: LanguageModel, pasts: dict[str, pd.DataFrame], examples: int, personas: bool) -> dict[str, str]:
    about = dict.fromkeys(pasts, "")
    if personas:
        known = [person for person, past in pasts.items() if len(past)]
        prompts = [f'{_recounted(pasts[person].tail(_CONDENSED))}My views, in one sentence: "' for person in known]
        about |= {
            p: f"My views: {line}\n\n"
            for p, line in zip(known, write_lines(model, prompts, [0] * len(known)), strict=True)
        }
    return {person: about[person] + _recounted(past.tail(examples)) for person, past in pasts.items()}


def _of_texts(model: LanguageModel, log: pd.DataFrame, examples: int, personas: bool) -> pd.DataFrame:
    """The later half of what people wrote is held out. The baseline repeats the text that came before each."""
    written = log[log["text"] != ""]
    held = written.assign(before=written["text"].shift()).iloc[max(len(written) // 2, 1) :].head(_TEXTS)
    if held.empty:
        return pd.DataFrame()
    choices = log[log["text"] == ""]
    pasts = {
        str(row): choices[(choices["person"] == person) & (choices.index < row)]
        for row, person in held["person"].items()
    }
    contexts = _contexts(model, pasts, examples, personas).values()
    cues = held["item"].where(held["item"] != "", held["before"])
    prompts = [f'{context}{_asked(cue)} "' for context, cue in zip(contexts, cues, strict=True)]
    guesses = {"model": write_lines(model, prompts, [0] * len(prompts)), "previous text": held["before"].tolist()}
    texts = pd.concat([written["text"], log["item"]]).drop_duplicates()
    counts = pd.Series([word for text in texts for word in set(words_of(text))]).value_counts()
    common, real = set(counts.index[counts > max(1, len(texts) / 10)]), held["text"].tolist()
    return pd.DataFrame(
        {
            name: {
                "cosine": float((embed(own) * embed(real)).sum(axis=1).mean()),
                "high_idf_jaccard": np.mean([rare_jaccard(a, b, common) for a, b in zip(own, real, strict=True)]),
            }
            for name, own in guesses.items()
        }
    ).T


def rare_jaccard(first: str, second: str, common: set[str]) -> float:
    """The overlap of two texts' words, leaving out the common ones.

    Examples
    --------
    >>> rare_jaccard("the wage is low", "the wage is high", {"the", "is"})
    0.3333333333333333
    """
    ours, theirs = (set(words_of(text)) - common for text in (first, second))
    return len(ours & theirs) / max(len(ours | theirs), 1)
