"""Make a steering vector from the difference between two kinds of text."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from workbench.errors import WorkbenchError
from workbench.files.atomic import check_writable
from workbench.language.adapters import attach, write_direction
from workbench.language.catalogue import model_file, parts_of
from workbench.language.native import Context, Token, Weights
from workbench.machine import cpu_threads
from workbench.progress import progress

_LONGEST = 250


def steering_vector(model: str, *, toward: Sequence[str], away: Sequence[str], path: str | os.PathLike[str]) -> str:
    """Steer a model toward some texts and away from others. Returns the `model.language` value that does so.

    It writes a control vector: the mean activation of the model's middle layer on the first texts, minus that on the
    second. Make them alike in all but what you want to steer. To scale it, add a factor, as in `f"{name} * 0.5"`.

    Parameters
    ----------
    model
        As in `model.language`. Vectors and adapters that it already has are applied while it reads.
    toward, away
        Lists of sentences.
    path
        The .gguf file to write.

    Returns
    -------
    str
        The model with the vector added, for `model.language`.

    Examples
    --------
    >>> import workbench as wb
    >>> glad, glum = ["I feel wonderful today."], ["I feel miserable today."]
    >>> wb.steering_vector("smollm2-135m", toward=glad, away=glum, path="mood.gguf")
    'smollm2-135m + mood.gguf'
    """
    if Path(path).suffix != ".gguf":
        raise WorkbenchError(f"A control vector is a GGUF file, so end {path} in .gguf.")
    for texts in (toward, away):
        if (
            isinstance(texts, str)
            or not len(texts)
            or not all(isinstance(t, str) and len(t.split()) > 1 for t in texts)
        ):
            raise WorkbenchError("Give `toward` and `away` each a list of sentences of two words or more.")
    if sorted(toward) == sorted(away):
        raise WorkbenchError("`toward` and `away` are the same, so there is no direction. Make them differ.")
    check_writable(Path(path))
    add_ons = parts_of(model)[1]
    if Path(path).resolve() in [file.resolve() for file in (model_file(model), *(each.path for each in add_ons))]:
        raise WorkbenchError(f"{path} is the model itself, or a part of it. Give the vector another name.")
    write_direction(Path(path), *contrast(model, toward, away))
    return f"{model} + {os.fspath(path)}"


def contrast(model: str, toward: Sequence[str], away: Sequence[str]) -> tuple[int, np.ndarray]:
    """The middle layer's number, and the difference in its mean activation."""
    weights = Weights(model_file(model))
    layer = weights.shape.layers // 2
    with closing(weights):
        attach(weights, parts_of(model)[1])
        return layer, _mean_activation(weights, layer, toward) - _mean_activation(weights, layer, away)


def _mean_activation(weights: Weights, layer: int, texts: Sequence[str]) -> np.ndarray:
    rows: list[np.ndarray] = []

    means = []

    def observe(number: int, output: np.ndarray) -> None:
        if number == layer:
            rows.extend(output)

    context = Context(weights, length=256, sequences=1, shared=True, threads=cpu_threads(), observer=observe)
    with closing(context), progress("The model is reading", len(texts)) as advance:
        for text in texts:
            tokens = weights.vocabulary.text(text, first=True)[:_LONGEST]
            context.clear()
            rows.clear()
            context.decode([Token(token, at, (0,), at == len(tokens) - 1) for at, token in enumerate(tokens)])
            if len(rows) != len(tokens):
                raise WorkbenchError(
                    "This model's layers cannot be read here. Make the vector with llama.cpp's own tool."
                )
            means.append(np.mean(rows[1:], axis=0))  # The first token's activations are huge, whatever it is.
            advance(1)
    return np.mean(means, axis=0)
