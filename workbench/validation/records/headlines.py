"""Which headline wins, in tests later than those that a read-out was learned from."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from workbench.errors import WorkbenchError
from workbench.language.embeddings import DEFAULT_EMBEDDER
from workbench.language.model import LanguageModel
from workbench.people.learning import features, methods
from workbench.statistics import correlation
from workbench.validation.records.scoring import Findings, read_record

QUESTION = "Would this headline make many people curious enough to click?"
_TUNED, _READ, _QUICK, _FEWEST = 60, 120, 150, 20


def read(path: Path, quick: bool) -> pd.DataFrame:
    """Examples for `wb.learn`: a group is a test and image, and the outcome the log of the click rate."""
    table = read_record(path, ["test_id", "image", "headline", "impressions", "clicks", "week", "doubtful"])
    table = table[table["doubtful"] == 0].sort_values("week", kind="stable")
    rows = pd.DataFrame(
        {
            "text": table["headline"].str.split().str.join(" "),
            "outcome": np.log((table["clicks"] + 0.5) / table["impressions"]),
            "group": table["test_id"].astype(str) + "/" + table["image"].astype(str),
            "study": table["test_id"],
            "person": "",
        }
    )
    rows = rows[rows.groupby("group")["group"].transform("size") > 1]
    tests = rows["study"].unique()[-_QUICK if quick else 0 :]
    if len(tests) < _FEWEST:
        raise WorkbenchError(f"{path.name} needs {_FEWEST} tests of two headlines or more, and has {len(tests)}.")
    rows = rows[rows["study"].isin(tests)].reset_index(drop=True)
    return rows.assign(held_out=rows["study"].isin(tests[-len(tests) // 5 :]))


def score(model: LanguageModel, rows: pd.DataFrame, findings: Findings) -> None:
    """The model reads only a sample. Its answer is weighed against the read-out on the last of the training tests."""
    test = rows[rows["held_out"]]
    train = rows[~rows["held_out"] & ~rows["text"].isin(test["text"])]
    tests = train["study"].unique()
    tuning = train[train["study"].isin(tests[-min(_TUNED, len(tests) // 8 + 1) :])]
    train = train[~train["study"].isin(tuning["study"]) & ~train["text"].isin(tuning["text"])]
    _, rule = methods.readout(methods.Task(model.name, train, (), True, DEFAULT_EMBEDDER, Path(), 0))

    def cases(part: pd.DataFrame, *, asked: bool) -> pd.DataFrame:
        texts = list(part["text"])
        columns = {
            "real": part["outcome"],
            "readout": rule.predict(model.name, texts),
            "length": part["text"].str.len(),
        }
        columns |= {"answer": features.answers(model.name, texts, [QUESTION])[:, 0]} if asked else {}
        centred = {name: features.centred(values, part["group"]) for name, values in columns.items()}
        return pd.DataFrame(centred | {"study": part["study"].to_numpy()})

    tuned, whole = cases(tuning, asked=True), cases(test, asked=False)
    weights, _ = nnls(tuned[["readout", "answer"]].to_numpy(), tuned["real"].to_numpy())
    studies = test["study"].drop_duplicates()
    sample = cases(test[test["study"].isin(studies.sample(min(_READ, len(studies)), random_state=0))], asked=True)
    sample["both"] = sample[["readout", "answer"]] @ weights
    findings.add("headlines: read-out with the model's answer", "r", sample, _r("both"), _r("readout")(sample))
    findings.add("headlines: the model's answer alone", "r", sample, _r("answer"), 0)
    findings.add("headlines: read-out alone", "r", whole, _r("readout"), _r("length")(whole))


def _r(name: str) -> Any:
    return lambda cases: correlation(np.asarray(cases[name]), np.asarray(cases["real"]))
