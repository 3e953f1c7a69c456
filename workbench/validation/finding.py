"""What a check finds, and how checks are run."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.language.sources import NotStored
from workbench.progress import OutOfTime

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
NOT_CHECKED, CANNOT = "not checked", "cannot be checked"
VERDICTS = (PASS, FAIL, INCONCLUSIVE, NOT_CHECKED, CANNOT)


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


def in_lines(table: pd.DataFrame) -> str:
    """For a terminal, where a wide table would wrap."""
    lines = []
    for row in sorted(table.to_dict("records"), key=lambda row: row["verdict"] == CANNOT):
        figure = "" if math.isnan(row["figure"]) else f" ({row['figure']:z.2f})"
        lines += [f"{row['verdict'].upper():<18}{row['check']}{figure}", f"    {row['detail']}"]
        if row["remedy"] and row["verdict"] != CANNOT:
            lines.append(f"    Remedy: {row['remedy']}")
    return "\n".join(lines)
