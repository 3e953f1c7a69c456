"""Effects in survey experiments that the model's sizes were not fitted to, alone and with a pilot."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.language.model import LanguageModel
from workbench.people import pilots, reading
from workbench.people.accuracy import Size
from workbench.people.learning.features import centred
from workbench.statistics import correlation
from workbench.validation.records.scoring import Findings, margin_of, read_record, study_weights, training_part
from workbench.validation.records.surveys import PARTIES

PILOT_SIZES, _PILOTS = (10, 30, 100), 200
_SHOWN = ("preamble", "text", "question")
_FORECASTS = {"pred_gpt4": "GPT-4", "pred_lay": "lay people"}


def read(path: Path, quick: bool) -> pd.DataFrame:
    table = read_record(path, ["study", "outcome", *_SHOWN, "low", "high", "low_label", "high_label", "effect"])
    table = table.astype(dict.fromkeys(_SHOWN, object) | {"study": str}).fillna(dict.fromkeys(_SHOWN, ""))
    table["held_out"] = ~table["study"].isin(training_part(table["study"]))
    table["design"] = table.groupby(["study", "outcome"]).ngroup()
    if quick:
        table = table[table["design"] == table.groupby("study")["design"].transform("min")].groupby("design").head(2)
    table = table[table.groupby("design")["design"].transform("size") > 1].reset_index(drop=True)
    return table.assign(effect=centred(table["effect"], table["design"]))


def score(model: LanguageModel, table: pd.DataFrame, findings: Findings) -> None:
    pages = [
        (reading.page_of(*(row[name] for name in _SHOWN)), (str(row["low_label"]), str(row["high_label"])))
        for row in table.to_dict("records")
    ]
    has_parties = {"mean_dem", "mean_rep"} <= set(table.columns)
    pushes = centred(reading.pushes(model, pages, list(PARTIES.values()) if has_parties else []), table["design"])
    table = table.assign(reading=pushes[:, 0], real=table["effect"])
    conditions, contrasts, findings.sizes["effect"] = tested(table)
    findings.add("effects in survey experiments", "r", conditions, _r, 0)
    for column in (column for column in _FORECASTS if column in table):
        theirs = conditions.dropna(subset=column)
        theirs = theirs.assign(predicted=centred(theirs[column], theirs["design"]))
        findings.add(f"the same, forecast by {_FORECASTS[column]}", "r", theirs, _r, 0)
    findings.add("effects' sizes", "root mean square error", contrasts, _error, findings.sizes["effect"].blind_error)
    findings.add("pretest's 90% intervals", "coverage", contrasts, _mean_of("covered"))
    if has_parties:
        # Half the gap is how far each party's effect lies from that of the two together.
        gaps = (table["mean_rep"] - table["mean_dem"]) / (table["high"] - table["low"]) / 2
        by_party = table.assign(reading=np.diff(pushes[:, 1:])[:, 0] / 2, real=centred(gaps, table["design"]))
        conditions, gap_contrasts, findings.sizes["subgroup"] = tested(by_party.dropna(subset="real"))
        findings.add("how effects differ by party", "r", conditions, _r, 0)
        findings.add("pretest's 90% intervals: by party", "coverage", gap_contrasts, _mean_of("covered"))
    if "shares" in table:
        _score_pilots(table, contrasts, findings)


def tested(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, Size]:
    """Held-out conditions, and each pair of them, predicted and given intervals by the other studies alone."""
    weights = study_weights(table["study"])
    sums = pd.DataFrame({"xy": table["reading"] * table["real"], "xx": table["reading"] ** 2})
    sums = sums.mul(weights, axis=0).groupby(table["study"]).sum()
    held_out = table[table["held_out"]]
    pairs = held_out[["study", "design", "reading", "real"]].reset_index(names="row")
    pairs = pairs.merge(pairs, on=["study", "design"], suffixes=("", "_first")).query("row > row_first")
    for name in ("reading", "real"):
        pairs[name] -= pairs.pop(f"{name}_first")
    pairs["weight"] = study_weights(pairs["study"])

    def slopes_without(*left_out: str) -> pd.Series:
        """For each study, the slope without it too. A model that reads backward gets none."""
        rest = sums.drop(list(left_out)).sum() - sums
        return (rest["xy"] / rest["xx"]).fillna(0).clip(lower=0)

    def size_without(*left_out: str) -> Size:
        rest, total = pairs[~pairs["study"].isin(left_out)], sums.drop(list(left_out)).sum()
        errors = (rest["real"] - rest["study"].map(slopes_without(*left_out)) * rest["reading"]).to_numpy()
        return Size(
            slope=max(total["xy"] / total["xx"], 0) if total["xx"] else 0,
            margin=margin_of(errors, rest["weight"].to_numpy()),
            error=np.sqrt(np.average(errors**2, weights=rest["weight"])),
            blind_error=np.sqrt(np.average(rest["real"] ** 2, weights=rest["weight"])),
            cases=rest["study"].nunique(),
        )

    sizes = pd.DataFrame({study: dict(size_without(study)) for study in pairs["study"].unique()}).T
    pairs = pairs.join(sizes[["slope", "margin", "error", "blind_error"]], on="study")
    pairs["predicted"] = pairs["slope"] * pairs["reading"]
    pairs["covered"] = (pairs["real"] - pairs["predicted"]).abs() <= pairs["margin"]
    return held_out.assign(predicted=held_out["study"].map(sizes["slope"]) * held_out["reading"]), pairs, size_without()


def _score_pilots(table: pd.DataFrame, contrasts: pd.DataFrame, findings: Findings) -> None:
    """Pilots are drawn from each condition's real answers, and the whole experiment is taken for the truth."""
    random, shares = np.random.default_rng(0), table["shares"].dropna().map(json.loads)
    usable = contrasts[contrasts["row"].isin(shares.index) & contrasts["row_first"].isin(shares.index)]
    if usable.empty:
        return
    usable = usable.assign(weight=study_weights(usable["study"]))
    for people in PILOT_SIZES:
        rows = [
            piloted(np.array([shares[pair["row_first"]], shares[pair["row"]]]), pair, people, random)
            for pair in usable.to_dict("records")
        ]
        cases = pd.DataFrame(rows, usable.index).join(usable[["study", "weight"]])

        def saved(c: Any, method: str = "with_model", people: int = people) -> float:
            """How many more people a pilot alone would need for as small an error."""
            return float(people * (c["weight"] @ c["alone"] / (c["weight"] @ c[method]) - 1))

        findings.add(f"with a pilot of {people} a condition", "coverage", cases, _mean_of("covered"))
        findings.add(f"what that saves a pilot of {people}", "people a condition", cases, saved, saved(cases, "blind"))


def piloted(shares: np.ndarray, pair: dict[Any, Any], people: int, random: np.random.Generator) -> dict[str, float]:
    """Coverage; and mean squared errors with the prediction as prior, with "no effect" as prior, and with none."""
    shares, places = shares / shares.sum(axis=1, keepdims=True), np.linspace(0, 1, shares.shape[1])
    counts, truth = random.multinomial(people, shares, (_PILOTS, 2)), np.diff(shares @ places)[0]
    priors = {"alone": (0, np.inf), "blind": (0, pair["blind_error"]), "with_model": (pair["predicted"], pair["error"])}
    found = {name: pilots.combined(counts, places, *prior) for name, prior in priors.items()}
    effects, margins, _ = found["with_model"]
    squares = {name: np.mean((each[0][:, 1] - truth) ** 2) for name, each in found.items()}
    return squares | {"covered": np.mean(np.abs(effects[:, 1] - truth) <= margins[:, 1])}


def _r(cases: Any) -> float:
    return correlation(cases["predicted"], cases["real"])


def _error(cases: Any) -> float:
    return float(np.sqrt(np.average((cases["predicted"] - cases["real"]) ** 2, weights=cases["weight"])))


def _mean_of(name: str) -> Any:
    return lambda cases: np.average(cases[name], weights=cases["weight"])
