"""The two things that worlds ask of a model: choices, which are scored and never parsed, and short quoted lines."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from workbench.language.chatting import option_logs, reply_lines
from workbench.language.model import LanguageModel
from workbench.language.protocol import Scoring, Writing

_MAX_TOKENS = 30
_TRIES = 3
_HOW_IT_GOES_ON = "How does this text most likely end?"
_WORDS_ONLY = " ...\n\nWrite what is said next, in character and in one short sentence. Give only those words."


def log_chances(model: LanguageModel, prompts: Sequence[str], options: Sequence[str]) -> np.ndarray:
    """The logarithms of what a world's `ask` gives, with prompts and options taken exactly as they are.

    Parameters
    ----------
    model
        A world's `model`.
    prompts, options
        Each option continues each prompt, so begin it with a space. A chat model is asked which does.

    Returns
    -------
    numpy.ndarray
        Over (prompt, option): the log-probability of each continuation, given that it is one of them.

    Examples
    --------
    >>> import workbench as wb
    >>> world = wb.extend.World(wb.study("forum", {"scenario.agents": 2, "model.language": "smollm2-135m"}), 0)
    >>> wb.extend.log_chances(world.model, ["Grass is"], [" green", " white"]).argmax().item()
    0
    """
    if model.chats:
        bare = [option.strip().strip('"') for option in options]
        questions = [("Possible endings:", f"\n{prompt.rstrip()} ...\n\n{_HOW_IT_GOES_ON}") for prompt in prompts]
        return option_logs(model, questions, bare)
    scores = model.score([Scoring(prompt, tuple(options)) for prompt in prompts])
    return log_softmax(np.reshape(scores, (len(prompts), len(options))), axis=1)


def listed(options: Sequence[str], last: str = "or") -> str:
    """Options as running text.

    Parameters
    ----------
    options
        The items.
    last
        The word before the last.

    Returns
    -------
    str
        The list in words.

    Examples
    --------
    >>> listed(["red", "green", "blue"]), listed(["red"])
    ('red, green or blue', 'red')
    """
    return f"{', '.join(options[:-1])} {last} {options[-1]}" if options[1:] else "".join(options)


def line_request(prompt: str, seed: int, temperature: float = 0.8) -> Writing:
    """For a prompt that ends in an opening quotation mark."""
    return Writing(prompt, seed, _MAX_TOKENS, temperature, stops=("\n", '"', "“", "”"))


def write_lines(model: LanguageModel, prompts: Sequence[str], seeds: Sequence[int]) -> list[str]:
    """What a world's `write` does, with seeds of your own.

    A line that comes out blank, or copies its prompt, is drafted again, twice at most.

    Parameters
    ----------
    model
        A world's `model`.
    prompts
        Each ends in an opening quotation mark.
    seeds
        One for each prompt.

    Returns
    -------
    list of str
        A line for each prompt.

    Examples
    --------
    >>> import workbench as wb
    >>> world = wb.extend.World(wb.study("forum", {"scenario.agents": 2, "model.language": "smollm2-135m"}), 0)
    >>> [line] = wb.extend.write_lines(world.model, ['A nurse says: "'], [1])
    """
    if model.chats:
        return reply_lines(model, [prompt.removesuffix('"').rstrip() + _WORDS_ONLY for prompt in prompts], seeds)
    lines, waiting = [""] * len(prompts), list(range(len(prompts)))
    for attempt in range(_TRIES):
        written = model.write([line_request(prompts[row], int(seeds[row]) + attempt) for row in waiting])
        for row, text in zip(waiting, written, strict=True):
            lines[row] = tidy(text) or lines[row]
        waiting = [row for row in waiting if lines[row] in prompts[row]]
    return lines


def tidy(text: str) -> str:
    """Drop a last sentence that the length limit cut off, or else mark the cut.

    Examples
    --------
    >>> tidy(" Taxes are too high.  And they"), tidy("Taxes are too high and they")
    ('Taxes are too high.', 'Taxes are too high and they')
    """
    text = " ".join(text.split())
    whole = re.match(r".{15,}[.!?](?=\s|$)", text)
    if whole:
        return whole[0]
    return f"{text}…" if len(text.split()) > _MAX_TOKENS * 0.6 else text


def pair_leans(model: LanguageModel, pairs: Sequence[tuple[str, str]], prompts: Sequence[str]) -> np.ndarray:
    """log P(high) - log P(low), over (prompt, pair)."""
    if model.chats:
        return np.hstack([np.diff(log_chances(model, prompts, pair)) for pair in pairs])
    statements = tuple(statement for pair in pairs for statement in pair)
    scores = np.reshape(model.score([Scoring(prompt, statements) for prompt in prompts]), (len(prompts), len(pairs), 2))
    return scores[..., 1] - scores[..., 0]
