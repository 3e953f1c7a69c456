"""Learn from a user's examples, and test on groups that were held out."""

import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import stats

from workbench.errors import WorkbenchError, check_known
from workbench.files.atomic import check_writable
from workbench.language.catalogue import SERVER, lessons_in
from workbench.language.embeddings import DEFAULT_EMBEDDER
from workbench.people.accuracy import COVERAGE, Size
from workbench.people.learning import features, methods
from workbench.people.learning.examples import read_examples, split
from workbench.people.learning.lesson import Learned, Lesson, Method, bare_name
from workbench.people.questions import LONGEST_QUESTION, checked_text
from workbench.progress import caution

MAX_PROMPTS = 20
_BLIND = "ignoring the text"


def learn(
    model: str,
    examples: Any,
    *,
    method: Method = "readout",
    question: str | Sequence[str] | None = None,
    within: bool = False,
    path: str | os.PathLike[str] | None = None,
    held_out: Sequence[Any] | None = None,
    embedder: str = DEFAULT_EMBEDDER,
    seed: int = 0,
) -> Learned:
    """Teach an agent to predict what people did with a text, and test whether that helped.

    Parameters
    ----------
    model
        As in `model.language`.
    examples
        A file or DataFrame with `text`, `outcome` (a number, or yes or no) and `group`, and optionally `person`.
        A group is what belongs together, such as a study or a topic. A quarter of the groups are held out.
    method
        "readout" weighs the text's embedding, its words and the model's answers. "prompts" searches the questions and
        their combinations. "personas" sums up each `person`. "steering" and "lora" change the model itself; "lora"
        needs the `train` extra.
    question
        A yes-no question about a text, whose yes should go with a high outcome; or several. The first is what the
        untaught model is tested on. Only a read-out can do without, and then needs no language model.
    within
        True to compare texts only within their group, as in A/B tests. Predictions then mean only their differences.
    path
        The .json file to write or replace; by default a new one named after the method.
        Any weights go in a .gguf file beside it.
    held_out
        The groups to test on, in place of a random quarter.
    embedder
        For a read-out, as in `evaluation.embedder`.
    seed
        Change it for other random draws.

    Returns
    -------
    Learned
        A name that works wherever a model is named. Its `table` has the held-out scores, `helped` the verdict, and
        `predict` takes new texts. `wb.load` reads its file back.

    Examples
    --------
    >>> import workbench as wb
    >>> import pandas as pd
    >>> things = ["bus", "park", "school", "clinic", "library", "market", "pool", "museum"]
    >>> rows = [(f"The {x} is {word}.", y, x) for x in things for word, y in (("awful", 0), ("great", 1))]
    >>> better = wb.learn("smollm3-3b", pd.DataFrame(rows, columns=["text", "outcome", "group"]), method="readout")
    >>> str(better), better.helped
    ('smollm3-3b + readout.json', True)
    """
    check_known("method", [method], get_args(Method))
    base, prompts = lessons_in(str(os.fspath(model)))[0], _prompts(question, method)
    train, test = split(read_examples(examples), held_out, seed)
    if within and not all(part["group"].duplicated().any() for part in (train, test)):
        raise WorkbenchError("within=True compares texts in one group, and each group has only one. Leave it out.")
    file = _file(path, method)
    _check_method(method, base, train, file)
    task = methods.Task(base, train, prompts, within, embedder, file.with_suffix(".gguf"), seed)
    rules = {_BLIND: (base, methods.blind(task))}
    if prompts:
        rules["before"] = base, task.asking(base)[0]
    rules["after"] = taught, rule = getattr(methods, method)(task)
    texts, people = list(test["text"]), list(test["person"])
    found = pd.DataFrame({name: each.predict(by, texts, people) for name, (by, each) in rules.items()})
    found["real"] = test["outcome"].to_numpy()
    if within:
        found[:] = features.centred(found, test["group"])
    lesson = Lesson(
        method=method,
        model=bare_name(taught),
        question=prompts[0] if prompts else "",
        rule=rule,
        differences=_differences(found, test["group"].to_numpy(), within=within),
        **_judged(found, test["group"].to_numpy()),
    )
    lesson.write(file)
    if not lesson.helped:
        caution(lesson.verdict)
    return Learned(f"{taught} + {file}")


def _prompts(question: Any, method: str) -> list[str]:
    given = [] if question is None else [question] if isinstance(question, str) or not np.ndim(question) else question
    if len(given) > MAX_PROMPTS or (method != "readout" and not len(given)):
        raise WorkbenchError(
            f'Give 1 to {MAX_PROMPTS} yes-no questions, as in question="Would many people share this text?".'
        )
    return list(dict.fromkeys(checked_text(text, "A question", LONGEST_QUESTION) for text in given))


def _file(path: str | os.PathLike[str] | None, method: str) -> Path:
    if path is None:
        path, number = Path(f"{method}.json"), 1
        while path.exists() or path.with_suffix(".gguf").exists():
            path = Path(f"{method}-{(number := number + 1)}.json")
    if Path(path).suffix != ".json" or " + " in str(path):
        raise WorkbenchError(f"What is learned is a JSON file. End {path} in .json, and leave out any ' + '.")
    check_writable(Path(path))
    return Path(path).expanduser()


def _check_method(method: str, model: str, train: pd.DataFrame, file: Path) -> None:
    if method == "personas" and not (train["person"] != "").any():
        raise WorkbenchError("Personas are condensed from each person's history. Add a column named person.")
    if method not in ("steering", "lora"):
        return
    if model.startswith(SERVER):
        raise WorkbenchError(f"{method} changes a model's file, and {model} is on a server. Use another method.")
    if file.with_suffix(".gguf").exists() and (not file.exists() or file.with_suffix(".gguf").name in model):
        raise WorkbenchError(f"The weights would replace {file.with_suffix('.gguf')}. Choose another path.")
    if method == "lora" and importlib.util.find_spec("torch") is None:
        raise WorkbenchError("A LoRA adapter needs PyTorch. In the workbench's folder, run: pip install '.[train]'")


def _differences(found: pd.DataFrame, groups: np.ndarray, *, within: bool) -> Size:
    """Between each held-out text and the next, in a shuffled order."""
    shuffled = found.assign(group=groups if within else "").sample(frac=1, random_state=0)
    pairs = shuffled.groupby("group")[["real", "after"]].diff().dropna()
    errors = (pairs["real"] - pairs["after"]).abs()
    return Size(
        slope=1,
        margin=errors.quantile(COVERAGE, interpolation="higher"),
        error=np.sqrt((errors**2).mean()),
        blind_error=np.sqrt((pairs["real"] ** 2).mean()),
        cases=len(set(groups)),
    )


def _judged(found: pd.DataFrame, groups: np.ndarray) -> dict[str, Any]:
    """It helped if its squared error is below each rival's by a 95% interval in which a group is one observation."""
    real = found.pop("real")
    squares = found.sub(real, axis=0) ** 2
    scores = {
        name: {"error": np.sqrt(squares[name].mean()), "r": values.corr(real) if values.std() > 1e-9 else None}
        for name, values in found.items()
    }
    gains = squares.drop(columns="after").sub(squares["after"], axis=0).groupby(groups).sum()
    least = gains.mean() - stats.t.ppf(0.975, len(gains) - 1) * gains.sem()
    unbeaten = [{"before": "the untaught model"}.get(str(name), name) for name in least.index[~(least > 0)]]
    tested = (
        f"On {len(real):,} examples from {len(gains):,} held-out groups, its error was {scores['after']['error']:.3g}"
    )
    if unbeaten:
        rivals = " or ".join(map(str, unbeaten))
        verdict = f"It did not help, or the groups are too few to tell. {tested}: not clearly better than {rivals}."
    else:
        verdict = f"It helped. {tested}, against {scores[_BLIND]['error']:.3g} when {_BLIND}."
    if "before" not in found:
        verdict += " The untaught model was not tested, since it was given no question."
    return {"scores": scores, "verdict": verdict, "helped": not unbeaten}
