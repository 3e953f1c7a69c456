"""Codes and labels that surveys customarily use for no answer."""

import re

from workbench.files.surveys.cells import NO_VALUE, key, without_point

_USUAL_CODES = {7, 8, 9, 66, 77, 88, 95, 96, 97, 98, 99, 666, 777, 888, 997, 998, 999, 9997, 9998, 9999, 99999}
_SHORT_SCALE, _FAR = 11, 15
_WORDINGS = (
    r"(i )?(don'?t|do not) know|(not|un) ?sure|can(')?t (choose|say)|cannot (choose|say)|no opinion",
    r"refus(ed|al|e)?( to (answer|say))?|declined?( to (answer|say|state))?|(i )?prefer not to (say|answer)",
    r"no (answer|response|reply|data)|not (answered|asked|stated|ascertained|available)|skipped( on web)?",
    r"((system|user)[ -])?missing( (data|values?))?|not in universe|not applicable|inapplicable|does not apply",
    r"dk|dk na|iap|niu|na|n\.a",
    r"keine angabe|weiss nicht|verweigert|nicht erhoben",
    r"ns|nc|ns nc|no sabe|no contesta|no responde|nsp|ne sait pas|sans (réponse|opinion)|ne se prononce pas",
    r"non sa|non risponde|não sabe|não responde|weet niet",
)
_WHOLE_LABEL = re.compile("|".join(_WORDINGS))
_CODE_OR_ASIDE = re.compile(r"^-?\d+[.:)]? |\(.*?\)|\[.*?\]")
# In an answer's label these are enough. In a trait they are not: someone may be a refuse collector.
_WITHIN_AN_ANSWER = re.compile(r"don'?t know|do not know|refus|no answer|(not |in)applicable|keine angabe|weiss nicht")


def sounds_missing(label: str) -> bool:
    """Whether the label says nothing but that there is no answer.

    Examples
    --------
    >>> [sounds_missing(label) for label in ("9. Don't know / Refused", "N/A", "Refuse collector", "None")]
    [True, True, False, False]
    """
    text = _CODE_OR_ASIDE.sub("", key(label)).replace("n/a", "na")
    return all(_WHOLE_LABEL.fullmatch(part.strip(" .")) for part in re.split(r"[/,;]| - | or ", text))


def as_trait(cell: str) -> str:
    """A cell as it would stand in a description of someone, and blank if it says nothing of them."""
    # Two or three letters may be a state, a country or a party: NC, DK, NSP.
    is_missing = key(cell) in NO_VALUE or (len(cell) > 3 and sounds_missing(cell))
    return "" if is_missing else without_point(cell)


def sounds_like_no_answer(label: str) -> bool:
    return sounds_missing(label) or _WITHIN_AN_ANSWER.search(key(label)) is not None


def likely_missing(codes: list[int]) -> list[int]:
    """Of these sorted codes, those that stand apart at the top, and negative ones that are no half of a scale."""
    high = max(_customary(codes), _far_above(codes), key=len)
    rest = codes[: len(codes) - len(high)]
    is_bipolar = 0 in rest and rest[0] == -rest[-1]
    return [code for code in rest if code < 0 and not is_bipolar] + high


def _customary(codes: list[int]) -> list[int]:
    # The European Social Survey's run from 6 to 9. With no 8 or 9, a 6 is more likely a point of seven.
    usual = _USUAL_CODES | {6} if {8, 9} & set(codes) else _USUAL_CODES
    high: list[int] = []
    for index in range(len(codes) - 1, 0, -1):
        if codes[index] not in usual:
            break
        if codes[index] - codes[index - 1] > (1 if codes[index] < 10 else _FAR):
            high = codes[index:]
    return high


def _far_above(codes: list[int]) -> list[int]:
    """Any few codes far above a short scale. On a thermometer, people choose round numbers."""
    low = [code for code in codes if code <= _SHORT_SCALE]
    high = codes[len(low) :]
    is_scale = len(low) > 1 and any(code % 5 for code in low)
    return high if is_scale and 0 < len(high) <= 8 and high[0] - low[-1] > _FAR else []
