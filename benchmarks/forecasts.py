"""The constants of `opinion-change`, and its figures in the docs. Name the parts to run.

read       the 3B model's reading of each question, into the catalogue
learn      the constants, into the catalogue
catalogue  real fits to every question, each with constants learned without its domain; saves their record
parts      what the statistics, the society and the model's reading each give
countries  Chile, Germany and Ireland
sbc, speed
"""

import functools
import json
import os
import sys
import tempfile
import time
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pooling
from scipy.special import softmax

import workbench as wb
from workbench.calibration.checks import scores
from workbench.calibration.discrepancy import constants
from workbench.calibration.emulator.regression import Emulator
from workbench.calibration.emulator.space import Space
from workbench.calibration.evidence.alignment import survey_for
from workbench.calibration.evidence.protocol import FORECAST_DRAWS
from workbench.calibration.fit.fit import Fit
from workbench.calibration.inference import nuts
from workbench.calibration.inference.problem import Problem, Source
from workbench.calibration.inference.weights import Points
from workbench.files.catalogue import gss_questions
from workbench.files.places import bundled, cache_folder
from workbench.language.frames import ChatFrame
from workbench.language.judge import Judge
from workbench.language.model import language_model
from workbench.worlds.feed.opinions import ALIGNMENT, COHORT_WEIGHT, PERSONA_GROWTH

ORIGINS = (1988, 1996, 2004)
LEARNED_IN = (1982, 1988, 1996, 2004, 2012, 2018)
TABLES = (COHORT_WEIGHT, ALIGNMENT)
VARIANTS = {
    "statistics alone": (),
    "with cohorts": (COHORT_WEIGHT,),
    "with cohorts and sorting": TABLES,
    "statistics and the model's reading": (PERSONA_GROWTH,),
    "all": (*TABLES, PERSONA_GROWTH),
}
HORIZONS = {"1 to 5": 5, "6 to 10": 10, "11 to 20": 20, "21 to 30": 30}
COUNTRY_ORIGINS = (0.4, 0.6, 0.8)  # As shares of a history's waves.
READINGS = bundled("datasets", "catalogue", "readings.csv")
remembered = joblib.Memory(cache_folder("forecast-benchmark"), verbose=0).cache


def read():
    model, personas = language_model("smollm3-3b", None), ["a Democrat voter", "a Republican voter"]
    rows = {
        name: Judge(model, ChatFrame(), [(row["low"], row["high"])]).personas(personas)
        for name, row in gss_questions().iterrows()
    }
    pd.DataFrame(rows, ["Democrat", "Republican"]).T.rename_axis("name").round(2).to_csv(READINGS)


def as_read(name):
    """The preset, with the model's reading as its parties' leans: standardised, as a language mind's are."""
    side = np.sign(np.diff(pd.read_csv(READINGS, index_col="name").loc[name])[0]) * 1.5**0.5
    leans = {"Democrat": -side, "Independent": 0, "Republican": side}
    return wb.study("opinion-change", {"scenario.groups": {group: {"lean": lean} for group, lean in leans.items()}})


@remembered
def lessons(until):
    found = {name: pooling.lesson_from(as_read(name), wb.history(name), until) for name in gss_questions().index}
    return {name: lesson for name, lesson in found.items() if lesson}


@remembered
def learned(until, settings, without=None):
    domains = gss_questions()["domain"]
    return pooling.learn([each for name, each in lessons(until).items() if domains[name] != without], until, settings)


def learn():
    sets = []
    for until in LEARNED_IN:
        for settings in ((), TABLES):
            priors = learned(until, (*settings, PERSONA_GROWTH)).priors | learned(until, TABLES).priors
            own = learned(until, settings)
            sets.append(own.model_copy(update={"priors": priors | own.priors}))
            print(until, {key: str(prior) for key, prior in sets[-1].priors.items()}, flush=True)
    stored = {"format_version": constants.VERSION, "constants": [each.model_dump() for each in sets]}
    bundled("datasets", "catalogue", "constants.json").write_text(json.dumps(stored, indent=1) + "\n")


def local_level(times, values, noise, future, random):
    """The Kalman filter of a random walk seen through sampling noise, at its likeliest pace."""
    paces = np.geomspace(1e-4, 10, 60) / (times[-1] - times[0] or 1)
    level, variance, fit = np.full(60, values[0]), np.full(60, noise[0]), np.zeros(60)
    for gap, value, error in zip(np.diff(times), values[1:], noise[1:], strict=True):
        variance = variance + paces * gap
        fit -= (value - level) ** 2 / (variance + error) + np.log(variance + error)
        gain = variance / (variance + error)
        level, variance = level + gain * (value - level), variance * (1 - gain)
    best = fit.argmax()
    spread = np.sqrt(variance[best] + paces[best] * (future - times[-1]))
    return level[best] + spread * random.standard_normal((FORECAST_DRAWS, len(future)))


def scored(fit, **labels):
    """Sums over the fit's held-out shares, by model and horizon."""
    target = fit._problem.series
    level = fit.forecast.copy(data=target.baseline(local_level, np.random.default_rng(0)))
    cells = scores.score_cells(target, {"society": fit.forecast, "local level": level, **fit.baselines})
    sums = cells.assign(cells=1).groupby(["model", "horizon"])[["crps", "coverage_90", "cells"]].sum()
    return sums.reset_index().assign(**labels)


def summary(table, by):
    """Ratios are geometric means over fits, and coverage is a mean over fits."""
    fits = table.groupby([*dict.fromkeys([*by, "name", "origin"]), "model"])[["crps", "coverage_90", "cells"]].sum()
    crps, held = fits["crps"].unstack(), (fits["coverage_90"] / fits["cells"]).unstack()
    each = pd.DataFrame(
        {
            "over local level": np.log(crps["society"] / crps["local level"]),
            "over persistence": np.log(crps["society"] / crps["persistence"]),
            "trend over local level": np.log(crps["trend"] / crps["local level"]),
            "held": held["society"],
            "local level held": held["local level"],
        }
    ).groupby(by)
    means = each.mean().assign(fits=each.size())
    return means.assign(**np.exp(means.filter(like="over"))).round(3)


def cases(origins=ORIGINS, last=2018):
    for origin in origins:
        for name, domain in gss_questions()["domain"].items():
            history = wb.history(name).sel(time=slice(None, last))
            if pooling.FEWEST_WAVES <= (history["time"] <= origin).sum() < history.sizes["time"]:
                yield history, {"name": name, "domain": domain, "origin": origin}


def knowing(known):
    return mock.patch.object(constants, "known_in", lambda year, tables: known)


def catalogue():
    """Each question with its tables, and as most users' files are, without."""
    scores_of = []
    for history, case in cases():
        bare = history[["share", "n", "n_eff"]]
        for has_tables, given in ((True, history), (False, bare)):
            known = learned(case["origin"], TABLES if has_tables else (), case["domain"])
            with knowing(known):
                fit = wb.calibrate(wb.study("opinion-change"), given, train_until=case["origin"])
            scores_of.append(scored(fit, **case, tables=has_tables, all="any domain"))
        print(case["name"], case["origin"], file=sys.stderr, flush=True)
    table = pd.concat(scores_of)
    table["years ahead"] = np.select([table["horizon"] <= most for most in HORIZONS.values()], list(HORIZONS), "")
    for by in ("all", "origin", "domain", "years ahead"):
        print(summary(table, [by, "tables"]).to_string())
    for by in ("all", "domain"):
        keep_record(summary(table, [by, "tables"]))


def keep_record(rows):
    """What `fit.predict` quotes, by case and by whether there were tables."""
    path = bundled("datasets", "catalogue", "backtests.csv")
    kept = pd.read_csv(path, index_col=["case", "tables"])
    rows = rows.rename_axis(kept.index.names).filter(kept.columns)
    pd.concat([kept.drop(rows.index, errors="ignore"), rows]).to_csv(path)


def linear_fit(series, rest, responses, known, settings):
    """A fit in which one run for each setting stands in for the bank."""
    study = series.study.replace({"evaluation.priors": {key: known.priors[key] for key in settings}})
    pace = series.pace.model_copy(update={"sizes": known.sizes, "prior": known.priors["discrepancy"]})
    target, space = type(series)(study, series.history, series.waves, pace=pace), Space(study.evaluation.priors)
    slopes = np.array([responses[key] for key in space.names]).reshape(len(space), len(rest))
    terms = np.array([(0, 0, factor) for factor in range(len(space) + 1)])
    coefficients = np.vstack([rest + space.centre @ slopes, space.scale[:, None] * slopes])
    problem = Problem([Source.of("history", target)], [Emulator(terms, coefficients, 0 * coefficients)])
    random = np.random.default_rng(0)
    points = Points(problem, 2048, random)
    draws = points.resample(problem.priors, softmax(points.log_weights(problem.priors)), FORECAST_DRAWS, random)
    return Fit(problem, problem.priors, nuts.as_posterior({name: each[None] for name, each in draws.items()}))


def parts(variants=VARIANTS, **which):
    tables = []
    for history, case in cases(**which):
        series = survey_for(as_read(case["name"]), history, case["origin"])
        rest, responses = pooling.responses_of(series)
        for variant, settings in variants.items():
            fit = linear_fit(series, rest, responses, learned(case["origin"], settings, case["domain"]), settings)
            tables.append(scored(fit, **case, variant=variant))
    table = pd.concat(tables)
    print(summary(table, ["variant"]).to_string())
    for by in ("origin", "domain"):
        print(summary(table, [by, "variant"])["over local level"].unstack()[list(variants)].to_string())
    return table


def countries(presets=("opinion-change", "partisan-sorting")):
    tables = []
    for name, country in wb.histories().query("country != 'United States'")["country"].items():
        history = wb.history(name)
        for share in COUNTRY_ORIGINS:
            origin = history["time"].values[round(share * history.sizes["time"]) - 1]
            for preset in presets:
                fit = wb.calibrate(wb.study(preset, {"model.mind": "coded"}), history, train_until=origin)
                tables.append(scored(fit, name=name, origin=share, country=country, preset=preset))
    for by in (["preset"], ["preset", "country"], ["preset", "name", "origin"]):
        print(summary(pd.concat(tables), by).to_string())
    table = pd.concat(tables).query("preset == 'opinion-change'").assign(all="other countries", tables=False)
    for by in ("all", "country"):
        keep_record(summary(table, [by, "tables"]))


def sbc():
    for name, origin in (("gss-polviews", 2000), ("gss-abany", 2004), ("ireland-government", 2017)):
        print(name, wb.calibrate(wb.study("opinion-change"), wb.history(name), train_until=origin).sbc(200), sep="\n")


def speed():
    """Both presets on the same question with the coded mind, in turn, from an empty cache each time."""
    seconds = {"partisan-sorting": [], "opinion-change": []}
    fit = functools.partial(wb.calibrate, history=wb.history("gss-polviews"), train_until=2000)
    for _ in range(3):
        for preset, times in seconds.items():
            with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, WORKBENCH_CACHE=folder):
                started = time.perf_counter()
                fit(wb.study(preset, {"model.mind": "coded"}))
                times.append(round(time.perf_counter() - started, 1))
    print(seconds, f"ratio of medians {np.divide(*map(np.median, seconds.values())):.1f}")


if __name__ == "__main__":
    for part in sys.argv[1:]:
        {each.__name__: each for each in (read, learn, catalogue, parts, countries, sbc, speed)}[part]()
