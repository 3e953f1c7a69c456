"""Fit the constants of the `-people` presets, and test them on what was left out.

python benchmarks/games_from_people.py FOLDER shift [MODEL]
python benchmarks/games_from_people.py FOLDER crowds

FOLDER holds games_moblab.csv and influence_becker2017.csv.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import workbench as wb
from workbench.files.experiments import experiment_table
from workbench.people import reading
from workbench.worlds.games import bargaining
from workbench.worlds.games.game import ANYONE, Vignette

MEASURES = ["error", "crowd_error", "diversity"]
DILEMMA = Vignette(
    "In a game, Sam and Mr. Lee each choose to cooperate or defect. If both cooperate, each gets 400 dollars. If both "
    "defect, each gets 300. If only one defects, they get 700 and the other nothing.\nSam is {persona}.{before}",
    "Does Sam defect now?",
    "Does Sam cooperate now?",
)
ONE_SHOT = {
    ("dictator", "dictator"): bargaining._GIVE.story,
    ("ultimatum", "proposer"): bargaining._PROPOSE.story,
    ("trust", "investor"): Vignette(
        "In a game, Sam has 100 dollars and may send a part to another player. It is tripled, and they may return "
        "any of it.\nSam is {persona}.",
        "Does Sam send little?",
        "Does Sam send a lot?",
    ),
    ("trust", "banker"): Vignette(
        "In a game, another player sent Sam 50 dollars, which were tripled to 150. Sam may return any of it.\n"
        "Sam is {persona}.",
        "Does Sam return little?",
        "Does Sam return a lot?",
    ),
    ("public_goods", "contributor"): Vignette(
        "In a game, four players each get 20 tokens and may put some into a pot, which is doubled and shared "
        "equally.\nSam is {persona}.",
        "Does Sam put in little?",
        "Does Sam put in a lot?",
    ),
    ("bomb_risk", "player"): Vignette(
        "In a game, Sam earns a dollar for each of 100 boxes opened, but one holds a bomb that takes it all away.\n"
        "Sam is {persona}.",
        "Does Sam open few boxes?",
        "Does Sam open many boxes?",
    ),
}


def lean(model: str, story: Vignette, **blanks) -> float:
    """As the games read it: the log-odds of the mean choice."""
    text = story.text.format(persona=ANYONE, **blanks)
    return (
        np.diff(reading.odds(reading.chat_model(model), [f"{text} {asked} Answer yes or no." for asked in story[1:]]))[
            0
        ]
        / 2
    )


def shift(folder: Path, model: str = "smollm3-3b") -> None:
    records = pd.read_csv(folder / "games_moblab.csv").fillna({"condition": ""})
    means = (
        (records["choice"] * records["share"] / records["max"])
        .groupby([records["game"], records["role"], records["condition"]])
        .sum()
    )
    rows = []
    for condition, real in means["prisoners_dilemma", "player"].items():
        past = condition.removeprefix("round 2; ").replace("self", "Sam").replace(", other", " and Mr. Lee")
        rows.append(("dilemma", condition, real, lean(model, DILEMMA, before=f" Last round, {past}." if past else "")))
    least = records[records["role"] == "responder"]
    for offer in range(0, 51, 10):
        real = least.loc[least["choice"] <= offer, "share"].sum()
        rows.append(("ultimatum", offer, real, lean(model, bargaining._RESPOND.story, offer=offer, kept=100 - offer)))
    for key, story in ONE_SHOT.items():
        rows.append(("one-shot", key, means[key].iloc[0], lean(model, story, other="a stranger")))
    table = pd.DataFrame(rows, columns=["family", "case", "real", "lean"])
    table["odds"] = logit(table["real"])

    def gain(cases: pd.DataFrame) -> float:
        x, y = (cases[name] - cases.groupby("family")[name].transform("mean") for name in ("lean", "odds"))
        return max((x * y).sum() / (x * x).sum(), 0)

    # Each case is predicted from the rest of its family, with a gain that comes from the other families alone.
    for row, case in table.iterrows():
        rest = table[table["family"] == case["family"]].drop(row)
        moved = gain(table[table["family"] != case["family"]]) * (case["lean"] - rest["lean"].mean())
        table.loc[row, ["predicted", "blind"]] = expit(rest["odds"].mean() + np.array([moved, 0]))
    print(table.round(2).to_string(), f"shift: {gain(table):.2f}", sep="\n")
    print({family: round(gain(cases), 2) for family, cases in table.groupby("family")})
    print(table[["predicted", "blind"]].sub(table["real"], axis=0).abs().groupby(table["family"]).mean().round(3))


def revising(folder: Path) -> dict[str, float]:
    """From the networks of 2017 in which everyone had as many neighbours."""
    records = pd.read_csv(folder / "influence_becker2017.csv").query("condition == 'Decentralized'")
    rounds = [
        records.assign(
            round=n,
            own=records[f"response_{n}"],
            shown=records[f"neighbours_mean_{n}"],
            new=records[f"response_{n + 1}"],
        )
        for n in (1, 2)
    ]
    moves = pd.concat(rounds, ignore_index=True).dropna(subset=["own", "shown", "new"]).query("own != shown")
    part = ((moves["new"] - moves["own"]) / (moves["shown"] - moves["own"])).clip(0, 1)
    distance = (moves["shown"] - moves["own"]).abs()
    rooms = [moves["group"], moves["question"], moves["round"]]
    distance /= distance.groupby(rooms).transform("median")
    doubt = 2 * np.log(moves["response_1"].clip(lower=1) / moves["truth"]).abs().groupby(rooms).rank(pct=True) - 1
    movers = (part > 0) & doubt.notna()
    slope, deference = np.polyfit(doubt[movers], part[movers], 1)
    fitted = LogisticRegression(C=1e6).fit(np.log(distance).to_frame(), part == 0)
    found = {
        "staying": expit(fitted.intercept_[0]),
        "surprise": -fitted.coef_[0, 0],
        "deference": deference,
        "insight": slope / deference,
    }
    return {f"environment.{name}": round(float(value), 2) for name, value in found.items()}


def trials(settings: dict, rooms: int, replicates: int):
    study = wb.study("partisan-crowds-people", {"model.mind": "coded", "scenario.agents": 35 * rooms} | settings)
    return wb.simulate(study.replace({"simulator.record": "shares"}), replicates=replicates)[MEASURES]


def crowds(folder: Path) -> None:
    real, rule = experiment_table("partisan-crowds").set_index(["experiment", "condition"]), revising(folder)
    print(rule)
    for number in (1, 2):
        social, control = real.loc[number, "social"], real.loc[number, "control"]
        settings = rule | {"environment.experiment": number}
        # Fitted to the spread of first answers, which came before any treatment.
        grid = np.arange(0, 3.1, 0.25)
        spreads = [
            trials(settings | {"environment.wild_guesses": wild}, 24, 8)["diversity"][:, 0].mean() for wild in grid
        ]
        wild = float(grid[np.abs(np.array(spreads) - social["diversity_1"]).argmin()])
        print(f"\nExperiment {number}: wild_guesses {wild}; first SD {np.round(spreads, 2)}")
        variants = {
            "the 2017 rule": {"environment.wild_guesses": 0},
            "with wild guesses": {"environment.wild_guesses": wild},
            "and insight at 1": {"environment.wild_guesses": wild, "environment.insight": 1},
            "and no surprise": {"environment.wild_guesses": wild, "environment.insight": 1, "environment.surprise": 0},
            "and no one stays": {
                "environment.wild_guesses": wild,
                "environment.insight": 1,
                "environment.surprise": 0,
                "environment.staying": 0.01,
            },
        }
        true = {m: social[f"{m}_change"] - control[f"{m}_change"] for m in MEASURES}
        print("true", {m: round(value, 2) for m, value in true.items()})
        for name, variant in variants.items():
            runs, results = trials(settings | variant, 24, 200), {}
            for measure in MEASURES:
                changes = (runs[measure][:, -1] / runs[measure][:, 0] - 1).values * social[f"{measure}_1"]
                # Alone, these players never move. Real ones do, so the real control's noise is added.
                noisy = changes + np.random.default_rng(0).normal(0, control[f"{measure}_change_se"], len(changes))
                results[measure] = [changes.mean(), *np.quantile([changes, noisy], [0.025, 0.975], axis=1).T.ravel()]
            print(
                name, pd.DataFrame(results, ["mean", "low", "high", "low, noisy", "high, noisy"]).T.round(2), sep="\n"
            )


if __name__ == "__main__":
    {"shift": shift, "crowds": crowds}[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])
