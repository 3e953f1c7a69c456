"""What a check finds, and how checks are run."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.markup import with_format
from workbench.language.sources import NotStored
from workbench.progress import OutOfTime

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
NOT_CHECKED, CANNOT = "not checked", "cannot be checked"
VERDICTS = (PASS, FAIL, INCONCLUSIVE, NOT_CHECKED, CANNOT)

_ALWAYS_ASK = (
    "Which settings, prompts and seeds were tried before these, and against what data?",
    "Does any claim about people rest on the agents alone?",
)

_FOLLOW_UPS = {
    FAIL: "The audit says no. Does the paper's claim depend on it?",
    INCONCLUSIVE: "The audit could not tell. Can it be settled with more runs?",
    NOT_CHECKED: "This was not checked. Why not?",
    CANNOT: "This cannot be checked here. What other evidence is there?",
}


class Finding(NamedTuple):
    figure: float
    passed: bool | None
    """None where the evidence allows either."""
    detail: str
    """What the figure is, and what passes."""


class Uncheckable(Exception):
    """The check has nothing to work on. The message says why, and what would help."""


class Check(NamedTuple):
    name: str
    family: str
    question: str
    remedy: str
    measure: Callable[[Any], Finding]

    def row(self, case: Any) -> dict[str, Any]:
        """Only a measured finding can pass."""
        try:
            figure, passed, detail = self.measure(case)
        except Uncheckable as reason:
            return self.unmeasured(CANNOT, str(reason), "Say so in the paper.")
        except OutOfTime:
            return self.unmeasured(
                NOT_CHECKED, "The time ran out.", "Run it again, or raise the budget. Answers are kept."
            )
        except NotStored:
            return self.unmeasured(
                NOT_CHECKED,
                "This check needs answers from the model that are not stored here.",
                "Run the audit on your own machine.",
            )
        except WorkbenchError as error:
            return self.unmeasured(NOT_CHECKED, str(error), "Fix that, and run it again.")
        verdict = INCONCLUSIVE if passed is None or math.isnan(figure) else PASS if passed else FAIL
        return self.unmeasured(verdict, detail, "" if verdict == PASS else self.remedy) | {"figure": float(figure)}

    def unmeasured(self, verdict: str, detail: str, remedy: str) -> dict[str, Any]:
        detail, remedy = (text.replace("`", "") for text in (detail, remedy))
        row = {"check": self.name, "figure": math.nan, "verdict": verdict, "remedy": remedy, "detail": detail}
        return row | {"family": self.family, "question": self.question}


class Checklist(list[Check]):
    def __init__(self, family: str) -> None:
        self.family = family

    def add(self, name: str, question: str, remedy: str) -> Callable[[Any], Any]:
        def decorate(measure: Callable[[Any], Finding]) -> Callable[[Any], Finding]:
            self.append(Check(name, self.family, question, remedy, measure))
            return measure

        return decorate


def p_value(p: float) -> str:
    return f"p = {p:.3f}" if p >= 0.0005 else "p under 0.001"


def tally(table: pd.DataFrame) -> str:
    counts = table["verdict"].value_counts()
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if verdict in counts)


def as_shown(table: pd.DataFrame) -> pd.DataFrame:
    """Rows of checks, for a report."""
    remedies = (" Remedy: " + table["remedy"]).where((table["remedy"] != "") & (table["verdict"] != CANNOT), "")
    found = table["question"] + " " + table["detail"] + remedies
    shown = table.assign(found=found).set_index("check")[["verdict", "figure", "found"]].rename_axis("Check")
    return with_format(shown.set_axis(["Verdict", "Figure", "What was found"], axis=1), "{:z.2f}")


def to_do(table: pd.DataFrame) -> list[str]:
    """For a paper's author."""
    mendable = table[~table["verdict"].isin([PASS, CANNOT])].to_dict("records")
    items = [f"{row['check'].capitalize()} ({row['verdict']}): {row['remedy']}" for row in mendable]
    if unknown := table.loc[table["verdict"] == CANNOT, "check"].tolist():
        items.append(f"Say that these cannot be checked: {', '.join(unknown)}.")
    return [*items, "Publish the study's file, its seed and an answer pack, and say what else you tried."]


def questions_about(table: pd.DataFrame) -> list[str]:
    """For its reviewer."""
    open_ones = table[table["verdict"] != PASS].to_dict("records")
    return [*(f"{row['question']} {_FOLLOW_UPS[row['verdict']]}" for row in open_ones), *_ALWAYS_ASK]
