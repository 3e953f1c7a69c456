"""Fit `public-square` to field experiments, and test it.

Name any of `fit`, `unseen`, `everyone`, `years`, `decay` and `speed`.
`fit` rewrites the fit that comes with the package. docs/public-square.md gives the source of each figure.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb
from workbench.calibration.checks.crosschecks import scored
from workbench.calibration.emulator.bank import Runs
from workbench.calibration.evidence.experiments import Trial
from workbench.engine import dotted
from workbench.interventions import Broadcast, Deactivate, HideReposts, Plant, Rerank, Rewire

AGENTS, FEW = 2000, 0.1
AFFECT, ISSUES, WARMTH = "affective_polarization", "issue_polarization", "other_group_warmth"
ON_X = {"environment.words.hostile": 0.13}
# The first figure of each of these is its headline.
FIVE = ("Guess", "Nyhan", "Piccardi", "Levy", "Allcott")
SDS = {WARMTH: 23, "mean": 1.1}


def experiments(days_in_a_step: float = 1) -> list[wb.Experiment]:
    def result(name, plan, day, metric, **figures):
        standardised = metric in (AFFECT, ISSUES)
        design = {"measured_at": day / days_in_a_step, "among": "treated", "standardised": standardised}
        return wb.Experiment(name=name, intervention=plan, metric=metric, **design, **figures)

    def null(name, plan):
        return [
            result(name, plan, 45, AFFECT, bound=0.03, se=0.015),
            result(name, plan, 45, ISSUES, bound=0.05, se=0.02),
        ]

    chronological, away = Rerank("chronological", share=FEW), Deactivate(share=FEW)
    fewer, more = (Rerank("demote-hostile", options={"strength": strength}, share=FEW) for strength in (4, -1.2))
    a_week_away = Deactivate(7 / days_in_a_step, share=FEW)
    other_side, own_side = (Rewire(0.1, toward=side, share=FEW) for side in ("other", "own"))
    return [
        *null("Guess", chronological),
        result("Guess", chronological, 45, "like_minded_seen", estimate=-0.056, se=0.02),
        *null("Guess", HideReposts(share=FEW)),
        *null("Nyhan", Rerank("demote-like-minded", options={"strength": 1.2}, share=FEW)),
        result("Piccardi", fewer, 7, WARMTH, estimate=2.11, se=1.2, overrides=ON_X),
        result("Piccardi", more, 7, WARMTH, estimate=-2.48, se=1.8, overrides=ON_X),
        result("Levy", other_side, 45, AFFECT, estimate=-0.03, se=0.02, against=own_side),
        result("Allcott", away, 42, AFFECT, estimate=-0.031, se=0.016, against=a_week_away),
        result("Allcott", away, 42, ISSUES, bound=0.04, se=0.016, against=a_week_away),
        result("Allcott", away, 28, AFFECT, estimate=-0.06, se=0.05),
        result("Allcott", away, 28, ISSUES, estimate=-0.10, se=0.05),
        result("Bail", Rewire(0.1, group="Republican", share=2 * FEW), 28, "mean", estimate=0.12, se=0.09),
    ]


def fit() -> None:
    study = wb.study("public-square", {"scenario.agents": AGENTS, "simulator.steps": 20})
    seen = pd.DataFrame({"metric": ["like_minded_seen"], "time": 20, "estimate": 0.537, "se": 0.01})
    observed = wb.Observed(seen, name="Facebook feeds in 2020")
    for workers in (2, 1):  # The second fit reuses the first one's runs, and starts no processes for its users.
        found = wb.calibrate(study.replace({"simulator.workers": workers}), observed, experiments=experiments())
    wb.save(found, Path(__file__).parents[1] / "datasets" / "fits" / "public-square.nc")
    print(found, found.figures, found.posterior.median().to_pandas(), sep="\n")


def draws(count: int = 20) -> None:
    """Print the preset's `evaluation.posterior`: its medians, then draws in an order whose every start is typical."""
    study, posterior = wb.study("public-square"), wb.load("public-square").posterior
    table = posterior[list(study.evaluation.priors)].to_dataframe()[list(study.evaluation.priors)]
    chosen = [np.array([dotted.get(study, key) for key in table])]
    centre, scale, correlation = table.mean().to_numpy(), table.std().to_numpy(), table.corr().to_numpy()

    def misfit(candidate: np.ndarray) -> float:
        z = (np.array([*chosen, candidate]) - centre) / scale
        return (z.mean(axis=0) ** 2).sum() + ((z.T @ z / len(z) - correlation) ** 2).sum() / 2

    while len(chosen) < count:
        chosen.append(min(table.to_numpy(), key=misfit))
    for key, values in zip(table, np.transpose(chosen), strict=True):
        print(f"    {key}: [{', '.join(np.format_float_positional(value, 3, fractional=False) for value in values)}]")


def effect(experiment: wb.Experiment, study, replicate: int, runs: Runs) -> float:
    trial = Trial(0, experiment)
    return trial.read(study, replicate, runs)[trial.variable].item()


def effects(experiment: wb.Experiment, study, replicates: int) -> np.ndarray:
    return np.array([effect(experiment, study, replicate, Runs()) for replicate in range(replicates)])


def unseen() -> None:
    """Only attitudes are scored. Errors are in standard deviations."""
    rows = wb.load("public-square").leave_one_out().reset_index()
    print(rows.round(3).to_string())
    rival = wb.study("echo-chamber", {"scenario.agents": AGENTS})
    of_rival = {}
    for row, experiment in enumerate(experiments(days_in_a_step=7)):
        if experiment.metric != "like_minded_seen":
            is_about_hostility = rows.loc[row, "study"] == "Piccardi"  # Of which echo-chamber has none.
            unfitted = experiment.model_copy(update={"overrides": {}})
            found = np.zeros(8) if is_about_hostility else effects(unfitted, rival, 8)
            half = 1.645 * np.hypot(experiment.se, found.std(ddof=1))
            of_rival[row] = scored(experiment, found.mean(), found.mean() - half, found.mean() + half)
    rival = pd.DataFrame(of_rival).T.infer_objects()
    print("echo-chamber", rival[["predicted", "low", "high", "held"]].round(3).to_string(), sep="\n")
    rows = rows.loc[rival.index]
    errors = pd.DataFrame({"public-square": rows["error"], "echo-chamber": rival["error"]})
    errors = errors.assign(none=rows["error_of_no_effect"]).div(rows["metric"].map(SDS).fillna(1), axis=0)
    held = pd.DataFrame({"public-square": rows["held"], "echo-chamber": rival["held"]})
    held["none"] = rows["error_of_no_effect"] <= 1.645 * rows["se"]
    headlines = rows[rows["study"].isin(FIVE)].drop_duplicates("study").index
    for name, kept in {"Five headlines": headlines, "All attitudes": rows.index}.items():
        summary = {"held": held.loc[kept].sum(), "of": len(kept), "mean error": errors.loc[kept].mean()}
        print(name, pd.DataFrame(summary).round(4), sep="\n")


def everyone(draws: int = 20) -> None:
    """The effect on the treated after 45 days, when they are a twentieth of the society and when they are all of it."""
    found, plans = wb.load("public-square"), {}
    for share in (0.05, 1):
        plans["chronological", share] = Rerank("chronological", share=share)
        plans["no reposts", share] = HideReposts(share=share)
        plans["demote hostile", share] = Rerank("demote-hostile", share=share)
        plans["demote like-minded", share] = Rerank("demote-like-minded", options={"strength": 1.2}, share=share)
    points, rows = found.posterior.to_dataframe()[list(found.study.evaluation.priors)], []
    for replicate, point in enumerate(points.sample(draws, random_state=0).to_dict("records")):
        study, runs = found.study.replace(point), Runs()
        for (name, share), plan in plans.items():
            for metric in (AFFECT, ISSUES, "hostility_seen", "like_minded_seen"):
                design = {"among": "treated", "standardised": metric in (AFFECT, ISSUES), "estimate": 0, "se": 1}
                experiment = wb.Experiment(intervention=plan, metric=metric, measured_at=45, **design)
                rows.append((metric, name, replicate, share, effect(experiment, study, replicate, runs)))
    table = pd.DataFrame(rows).set_index([0, 1, 2, 3])[4].unstack().set_axis(["few", "all"], axis=1)
    table["difference"] = table["all"] - table["few"]
    print(table.groupby(level=[0, 1]).agg(["mean", "std", "sem"]).round(4).to_string())


def years() -> None:
    """Four years of days with no intervention, beside real change and the GSS panel's retest correlations."""
    long = {"scenario.agents": 3000, "simulator.steps": 1461, "simulator.record": "opinions"}
    for seed in range(3):
        run = wb.simulate(wb.study("public-square", long | {"simulator.seed": seed}))
        run = run.isel(replicate=0, step=[0, 365, 730, 1096, 1461])
        party = run["group"].values
        means = run["lasting_opinion"].to_pandas().T.groupby(party).mean()
        warmth = run["other_group_warmth"].values[:, party != "Independent"]
        print("Gap", (means.loc["Republican"] - means.loc["Democrat"]).round(3).tolist())
        print("Warmth", warmth.mean(axis=1).round(2), "under 20:", (warmth < 20).mean(axis=1).round(3))
        print("Retest at 2 and 4 years", np.corrcoef(run["opinion"].values)[0, [2, 4]].round(3))
    gap = wb.polarization(wb.history("gss-ideology"))["group_gap"].sel(time=slice(None, 2018)).to_pandas()
    shares = wb.history("anes-out-party-warmth")["share"].mean("group")
    warmth = (shares * [10, 30, 50, 70, 90]).sum("answer").to_pandas()
    for name, real in {"gap": gap, "warmth": warmth}.items():
        print("Real yearly change in", name, (real.diff() / real.index.diff()).quantile([0.05, 0.95]).round(3).tolist())


def decay() -> None:
    study = wb.study("public-square", {"model.mind": "coded", "simulator.steps": 31, "simulator.record": "opinions"})
    message = Broadcast("Taxes are too high.", opinion=7, until=1, share=FEW)
    effect = wb.counterfactual(study.replace({"scenario.agents": 5000}), message, replicates=5)
    change = effect.treated["lasting_opinion"] - effect.control["lasting_opinion"]
    course = change.where(effect.treated["targeted"]).mean(["replicate", "agent"]).values
    print(f"At once {course[1]:.4f} points; left after 10 and 30 days:", (course[[11, 31]] / course[1]).round(3))


def speed() -> None:
    texts = ["The ballots were burned.", "The mayor stole the flood money.", "The factory poisoned the river."]
    stories = [Plant(f"story {number}", text) for number, text in enumerate(texts)]
    for name in ("public-square", "echo-chamber"):
        for agents in (25_000, 100_000, 400_000):
            study = wb.study(name, {"model.mind": "coded", "scenario.agents": agents, "simulator.record": "opinions"})
            seconds = np.zeros((3, 2))
            for attempt, arm in np.ndindex(seconds.shape):
                start = time.perf_counter()
                wb.simulate(study.replace({"scenario.interventions": stories * arm, "simulator.steps": 15}))
                seconds[attempt, arm] = time.perf_counter() - start
            without, with_three = seconds.min(axis=0)
            print(f"{name}, {agents:,} agents: {with_three:.1f} s with three stories, {with_three / without:.2f} times")


if __name__ == "__main__":
    for part in sys.argv[1:]:
        globals()[part]()
