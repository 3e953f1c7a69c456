"""The ordered answers of a question, and which values are no answer."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench.errors import Setting, WorkbenchError, suggest
from workbench.files.surveys.cells import NO_VALUE, at, clean, key, mapped
from workbench.files.surveys.missing import likely_missing, sounds_like_no_answer
from workbench.files.surveys.options import Options

MAX_ANSWERS = 101
_LOOKS_LIKE_A_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{1,2}-(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")


class LikelyMissingError(WorkbenchError):
    codes: Sequence[str] = ()


@dataclass(frozen=True)
class Scale:
    codes: list[int]
    labels: list[str]
    codes_are_the_files: bool
    """False where the answers were words, or unevenly spaced, and are numbered from 1 here."""


def scale_of(names: Sequence[Any], labels: dict[str, str] | None = None) -> Scale:
    keys = [key(name) for name in names]
    if len(set(keys)) < len(keys) or not 2 <= len(keys) <= MAX_ANSWERS:
        raise WorkbenchError(
            f"A scale needs 2 to {MAX_ANSWERS} different answers, and this has {', '.join(keys[:12]) or 'none'}. "
            f"List them all, in order, with {Setting('scale')}."
        )
    counted = all(map(_is_whole, keys)) and keys == [str(int(keys[0]) + step) for step in range(len(keys))]
    words = [
        (labels or {}).get(code) or (code if _is_whole(code) else clean(name))
        for code, name in zip(keys, names, strict=True)
    ]
    return Scale([int(code) for code in keys] if counted else list(range(1, len(keys) + 1)), words, counted)


def code_answers(
    column: pd.Series, options: Options, labels: dict[str, str], declared: set[str]
) -> tuple[pd.Series, Scale, dict[str, pd.Series]]:
    """Each row's code (NaN for no answer), the scale, and a mask of rows for each kind of no answer."""
    keys, labels = mapped(column, key), {key(code): label for code, label in labels.items()}
    listed = [key(name) for name in options.scale]

    def named_in(code: str, names: Sequence[str]) -> str | None:
        return code if code in names else key(labels[code]) if code in labels and key(labels[code]) in names else None

    unwanted = [key(name) for name in options.missing]
    every = list(dict.fromkeys([*keys.unique(), *labels]))
    absent = {
        code
        for code in every
        if named_in(code, unwanted) is not None
        or (named_in(code, listed) is None and (code in NO_VALUE or code in set(map(key, declared))))
    }
    valid = [code for code in every if code not in absent]
    if listed:
        scale, place = scale_of(options.scale, labels), {code: named_in(code, listed) for code in valid}
        for code in keys.unique():
            if code not in absent and place[code] is None:
                raise _off_scale(column, column[keys == code].iloc[0], options.scale)
    else:
        listed = _inferred(column, keys, valid, labels)
        scale, place = scale_of(listed, labels), {code: code if code in listed else None for code in valid}
    codes = keys.map({code: scale.codes[listed.index(name)] for code, name in place.items() if name is not None})
    kinds = {
        f"{labels[code]} ({code})" if code in labels else code or "blank": keys == code
        for code in keys.unique()
        if code in absent
    }
    return codes.astype(float), scale, kinds


def _is_whole(code: str) -> bool:
    return re.fullmatch(r"-?\d{1,18}", code) is not None


def _off_scale(column: pd.Series, cell: str, scale: Sequence[Any]) -> WorkbenchError:
    if _LOOKS_LIKE_A_DATE.fullmatch(key(cell)):
        remedy = "Excel turns ranges such as 1-2 into dates. Format the column as text and enter them again."
    elif re.fullmatch(r"\d+([,;] ?\d+)+", cell):
        remedy = "That looks like several choices, or a fraction. A history needs one whole answer from each person."
    elif scale:
        remedy = f"{suggest(cell, scale)} Add it to {Setting('scale')}, or to {Setting('missing')} if it is no answer."
    else:
        remedy = (
            f"If it is no answer, add it to {Setting('missing')}. "
            f"Otherwise list the answers in order with {Setting('scale')}."
        )
    return WorkbenchError(f"{at(column, cell)}, which is not on the scale. {remedy}")


def _inferred(column: pd.Series, keys: pd.Series, valid: list[str], labels: dict[str, str]) -> list[str]:
    is_first = ~keys.duplicated()
    seen = dict(zip(keys[is_first], column[is_first], strict=True))
    words = [seen[code] for code in valid[:200] if not _is_whole(code) and code in seen]
    odd = [word for word in words if _LOOKS_LIKE_A_DATE.fullmatch(key(word)) or re.fullmatch(r"\d+([,;] ?\d+)+", word)]
    if odd or (words and any(map(_is_whole, valid))):
        raise _off_scale(column, (odd or words)[0], ())
    if words:
        raise WorkbenchError(
            f"The answers in {column.name!r} have no order that can be told: {', '.join(words[:12])}. "
            f"List them from low to high with {Setting('scale')}, and any that are no answer with {Setting('missing')}."
        )
    sounds = {code for code in valid if code in labels and sounds_like_no_answer(labels[code])}
    codes = sorted(int(code) for code in valid if _is_whole(code) and code not in sounds)
    suspects = sorted({*likely_missing(codes), *(int(code) for code in sounds if _is_whole(code))})
    if used := [str(code) for code in suspects if str(code) in seen]:
        described = [f"{code} ({labels[code]})" if code in labels else code for code in used]
        error = LikelyMissingError(
            f"The column {column.name!r} has {' and '.join(described)}: likely missing codes. If so, use "
            f"{Setting('missing', _as_typed(used))}. If they are real answers, list the whole scale with "
            f"{Setting('scale')}."
        )
        error.codes = used
        raise error
    codes = [code for code in codes if code not in suspects]
    if codes and codes[-1] - codes[0] >= MAX_ANSWERS:
        raise WorkbenchError(
            f"The answers in {column.name!r} run from {codes[0]} to {codes[-1]}, and a scale can have {MAX_ANSWERS} "
            f"points. Put them in bins first, or name stray codes with {Setting('missing')}."
        )
    if not codes:
        return []
    if _skips_codes(codes, labels, answered=keys.isin(list(map(str, codes))).sum()):
        raise WorkbenchError(
            f"The codes in {column.name!r} have gaps. If these are all the answers, use "
            f"{Setting('scale', _as_typed(codes))}. If no one chose those between, list them there too."
        )
    return [str(code) for code in range(codes[0], codes[-1] + 1)]


def _skips_codes(codes: list[int], labels: dict[str, str], answered: int) -> bool:
    """Whether the gaps between these codes may be answers that were never offered."""
    points = codes[-1] - codes[0] + 1
    if points == len(codes):
        return False
    if len(codes) > 2 and all(str(code) in labels for code in codes):
        return True
    if len(codes) > 10:
        return False
    # A few people leave gaps on any scale, and above all on a thermometer.
    if points > 50:
        return answered >= 30
    is_sparse = points > 11 and len(codes) < points / 2
    return is_sparse or (len(codes) <= points * 2 / 3 and answered >= 20 * points)


def _as_typed(codes: Iterable[Any]) -> list[Any]:
    return [int(code) if re.fullmatch(r"-?\d+", str(code)) else str(code) for code in codes]
