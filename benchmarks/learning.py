"""Learn the read-out that comes with the workbench, or try each of `wb.learn`'s methods on real records.

python benchmarks/learning.py attention FOLDER
python benchmarks/learning.py methods FOLDER POLIS_FOLDER MODEL [METHOD...]
"""

import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import workbench as wb
from workbench.files.actions import read_actions
from workbench.validation.records import headlines

CREDIT = (
    "Predicts differences in the log of the click rate. Learned from the Upworthy Research Archive's tests of "
    "2013-2015 (Matias, Munger, Aubin Le Quere and Ebersole 2021; CC BY 4.0)."
)
QUESTIONS = ["Is this statement uncontroversial?", "Is this statement kind?", "Is this statement a practical proposal?"]


def attention(folder: str) -> None:
    rows = headlines.read(Path(folder) / "messages_upworthy.csv.gz", quick=False)
    path = Path(__file__).parents[1] / "datasets" / "lessons" / "attention.json"
    learned = wb.learn("smollm3-3b", rows, within=True, held_out=rows.loc[rows["held_out"], "group"], path=path)
    learned.lesson.model_copy(update={"credit": CREDIT}).write(path)
    print(repr(wb.load("attention")))


def methods(folder: str, polis: str, model: str, *names: str) -> None:
    """The share who agree with a Polis statement, holding out conversations; and for personas, people's own votes."""
    statements = pd.read_csv(Path(folder) / "polis_statements.csv.gz").query(
        "language == 'en' and text.str.len() < 150"
    )
    statements = statements.sample(frac=1, random_state=0).groupby("conversation").head(20)
    agreeing = statements["agrees"] / (statements["agrees"] + statements["disagrees"])
    shares = statements.assign(outcome=agreeing, group=statements["conversation"])
    votes = read_actions(polis).query("action in ('agree', 'disagree')")
    votes = votes[votes["person"].isin(votes["person"].value_counts().index[:10])]
    votes = votes.assign(text=votes["item"], group=votes["item"], outcome=votes["action"] == "agree")
    for method in names or ("readout", "prompts", "personas", "steering", "lora"):
        examples, question = shares, ["Would most people agree with this?", *QUESTIONS * (method == "prompts")]
        if method == "personas":
            examples, question = votes, ["Would the reader agree with this?"]
        with tempfile.TemporaryDirectory() as scratch:
            started = time.monotonic()
            learned = wb.learn(model, examples, method=method, question=question, path=f"{scratch}/{method}.json")
            print(f"{method}: {len(examples)} examples, {time.monotonic() - started:.0f} s", repr(learned), sep="\n")
            print(learned.lesson.rule.prompts, learned.lesson.rule.personas, flush=True)


if __name__ == "__main__":
    {"attention": attention, "methods": methods}[sys.argv[1]](*sys.argv[2:])
