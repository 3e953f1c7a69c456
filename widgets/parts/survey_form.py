"""The questions that turn a survey file into a history."""

import re
from collections.abc import Sequence

from widgets.parts.form import Field, Form, choices
from workbench.files.surveys.options import CHOICES

_COLUMNS = {
    "time": ("Time column", "The year or date of each wave.", ("time", "year", "wave", "date")),
    "group": ("Group column", "Party, or any other group.", ("group", "party")),
    "answer": ("Answer column", "Leave it if each answer has a column, and list those as the scale.", ("answer",)),
    "weight": ("Weight column", "If each row is a respondent.", ("weight",)),
    "share": ("Share column", "If each row is a summary.", ("share",)),
    "n": ("Sample size column", "If each row is a summary.", ("n",)),
    "id": ("Person column", "If the same people answer in several waves.", ()),
}
_TEXTS = {
    "scale": ("Scale", "The answers from low to high, with commas between. Numbers need none."),
    "missing": (
        "Missing",
        "Codes or labels that are no answer, such as 98, 99. Put a label with a comma in double quotes.",
    ),
    "sheet": ("Sheet", "Of a workbook with several."),
    "encoding": ("Encoding", "Such as utf-8 or cp1252, if letters look wrong."),
}
_HELP = {
    "unit": "What a summary's figures are.",
    "decimal": "The decimal mark.",
    "dates": "How dates are written.",
    "period": "Pool dates into waves this long.",
}
FIRST = ("time", "group", "answer", "weight", "scale", "missing")


def survey_fields(columns: Sequence[str]) -> dict[str, Field]:
    names = [name for name in dict.fromkeys(columns) if name]
    offered = {"(none)": None} | {name if name != "(none)" else f"{name} ": name for name in names}
    fields = {}
    for key, (label, help_text, usual) in _COLUMNS.items():
        guess = next((name for wanted in usual for name in names if name.casefold() == wanted), None)
        fields[key] = Field(label, help_text, offered, guess)
    fields |= {key: Field(label, help_text, str, None, optional=True) for key, (label, help_text) in _TEXTS.items()}
    for key, help_text in _HELP.items():
        fields[key] = Field(key.capitalize(), help_text, choices([None, *CHOICES[key]], "work it out"), None)
    return fields


def in_the_forms_words(message: str, form: Form) -> str:
    """The reader's messages name the command's options."""
    names = "|".join(form.fields) or "(?!)"
    return re.sub(rf"--({names})\b", lambda match: f"the {form.fields[match[1]].label} field", message)
