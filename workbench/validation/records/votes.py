"""The next vote in a log: do the statements' words add to what a person's and an item's rates tell?"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from workbench.errors import WorkbenchError
from workbench.language.model import LanguageModel
from workbench.people import reading
from workbench.people.questions import LONGEST_QUESTION
from workbench.validation.next_action import FEWEST_ACTIONS
from workbench.validation.records.scoring import Findings

_LONGEST = LONGEST_QUESTION // 4
_MOST_ITEMS, _FEWEST_PEOPLE = 300, 10


def prepared(log: pd.DataFrame) -> pd.DataFrame:
    """Half of each person's votes are their past, the next quarter fits the weights, and the last is scored."""
    votes = log[log["text"] == ""]
    votes = votes[votes["item"].isin(votes["item"].value_counts().index[:_MOST_ITEMS])]
    votes = votes[votes.groupby("person")["item"].transform("size") >= FEWEST_ACTIONS]
    if votes["person"].nunique() < _FEWEST_PEOPLE or not {"agree", "disagree"} <= set(votes["action"]):
        raise WorkbenchError(
            f"With --people, a log needs {_FEWEST_PEOPLE} people with {FEWEST_ACTIONS} votes each, and the actions "
            "agree and disagree. Leave out --people to score another kind of log."
        )
    by_person = votes.groupby("person")
    part = np.digitize((by_person.cumcount() + 1) / by_person["item"].transform("size"), [0.5, 0.75], right=True)
    return votes.assign(part=part, assent=votes["action"].map({"agree": 1, "disagree": -1}).fillna(0))


def score(model: LanguageModel, votes: pd.DataFrame, findings: Findings) -> None:
    """The model places each statement for or against the most divisive one, and past votes then place each person."""
    items = pd.Index(votes["item"].unique())
    from_votes = _main_division(votes[votes["part"] == 0]).reindex(items, fill_value=0)
    texts = [item[:_LONGEST] for item in items]
    sides = reading.camps(model, texts[int(from_votes.abs().argmax())])
    from_words = pd.Series(np.diff(reading.belonging(model, texts, sides))[:, 0], items)
    cases = pd.DataFrame(
        {
            "study": votes.loc[votes["part"] == 2, "person"].to_numpy(),
            "rates": _losses(votes, None),
            "words": _losses(votes, from_words),
            "votes": _losses(votes, from_votes),
        }
    )
    findings.add("next vote", "log loss", cases, lambda c: c["words"].mean(), cases["rates"].mean())
    findings.add("next vote, less that of the rates", "log loss", cases, lambda c: np.mean(c["words"] - c["rates"]), 0)
    findings.add(
        "next vote, placed by votes alone", "log loss", cases, lambda c: c["votes"].mean(), cases["rates"].mean()
    )


def _surprises(past: pd.DataFrame) -> pd.Series:
    return past["assent"] - past.groupby("item")["assent"].transform("mean")


def _main_division(past: pd.DataFrame) -> pd.Series:
    """Each item's place on the first principal axis of the votes."""
    table = past.assign(surprise=_surprises(past)).pivot_table("surprise", "person", "item", fill_value=0)
    return pd.Series(np.linalg.svd(table.to_numpy(), full_matrices=False)[2][0], table.columns)


def _losses(votes: pd.DataFrame, places: pd.Series | None) -> np.ndarray:
    tuned, tested = (votes[votes["part"] == part] for part in (1, 2))
    fitted = LogisticRegression(max_iter=1000).fit(_columns(votes, 1, places), tuned["action"])
    chances = pd.DataFrame(fitted.predict_proba(_columns(votes, 2, places)), columns=fitted.classes_)
    chances = chances.reindex(columns=votes["action"].unique(), fill_value=1e-3)
    return -np.log(chances.to_numpy()[np.arange(len(tested)), chances.columns.get_indexer(tested["action"])])


def _columns(votes: pd.DataFrame, part: int, places: pd.Series | None) -> np.ndarray:
    """What the earlier parts tell of each vote in this one."""
    past, rows = votes[votes["part"] < part], votes[votes["part"] == part]
    overall = (past["action"].value_counts().reindex(votes["action"].unique(), fill_value=0) + 1) / len(past)
    columns = []
    for name in ("person", "item"):
        counts = pd.crosstab(past[name], past["action"]).reindex(columns=overall.index, fill_value=0)
        counts = counts.reindex(rows[name], fill_value=0) + 2 * overall
        columns.append(np.log(counts.div(counts.sum(axis=1), axis=0)).to_numpy())
    if places is not None:
        places = (places - places.mean()) / max(places.std(), 1e-9)
        seen = past["item"].map(places).astype(float)
        sums = pd.DataFrame({"xy": seen * _surprises(past), "xx": seen**2}).groupby(past["person"]).sum()
        positions = sums["xy"] / (sums["xx"] + 4)
        columns.append((rows["person"].map(positions) * rows["item"].map(places)).to_numpy(float)[:, None])
    return np.hstack(columns)
