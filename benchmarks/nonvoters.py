"""`wb.ask` from end to end, on a survey that set none of its sizes, with respondents described by five traits.

python benchmarks/nonvoters.py nonvoters-2020.csv [MODEL]

The file is FiveThirtyEight and Ipsos's survey of 2020. Its questions are put here in our own words.
"""

import sys

import pandas as pd

import workbench as wb

VIEWS = {
    "systemic_racism": "racism is built into the systems of the United States",
    "society_too_soft": "society has grown too soft and feminine",
    "media_money_over_truth": "the mainstream media care more for money than for truth",
    "parties_dont_care": "the parties and politicians do not care about people like you",
}
BODIES = {
    "presidency": "the presidency",
    "congress": "Congress",
    "cdc": "the CDC",
    "media": "the news media",
    "police": "the police",
}
AGREEING = ["strongly agree", "somewhat agree", "somewhat disagree", "strongly disagree"]
TRUSTING = ["a lot", "some", "not much", "not at all"]


def check(path: str, model: str = "smollm3-3b") -> None:
    describe = "a {age}-year-old {race} {sex} {party} whose education is {education}"
    people = wb.respondents(path, describe, group="party", weight="weight", id="id")
    questions = {name: wb.Question(f"Do you agree that {view}?", AGREEING) for name, view in VIEWS.items()}
    questions |= {
        f"trust_{name}": wb.Question(f"How much do you trust {body}?", TRUSTING) for name, body in BODIES.items()
    }
    poll, rows = wb.ask(people, questions, model=model), []
    for by in ("party", "race", "age", "sex", "education"):
        for name in questions:
            table, whole = poll.table(name, by), poll.table(name, None)["real"].droplevel(0)
            errors = {"error": table["predicted"] - table["real"], "blind": table["real"].sub(whole, level=1)}
            distances = {kind: values.abs().groupby(level=0).sum().mean() / 2 for kind, values in errors.items()}
            rows.append({"by": by, "covered": table["real"].between(table["low"], table["high"]).mean(), **distances})
    print(people, pd.DataFrame(rows).groupby("by", sort=False).mean().round(3), sep="\n")


if __name__ == "__main__":
    check(*sys.argv[1:])
