"""The calibration figures in the docs. Name the parts to run: sbc, skill, candidates, live, speed."""

import sys
import time

import numpy as np
import pandas as pd

import workbench as wb

HISTORIES = ["gss-ideology", "gss-abortion", "gss-guns", "gss-marijuana", "gss-gender-roles"]
ORIGINS = [1994, 2000, 2008]
LAST_WAVE = 2018
SBC_SEED = 0


def demo_fit(**overrides):
    return wb.calibrate(wb.study("partisan-sorting", overrides), wb.history("gss-ideology"), train_until=2000)


def sbc():
    for mind in ("distilled", "coded"):
        print(mind, demo_fit(**{"model.mind": mind}).sbc(200, seed=SBC_SEED), sep="\n")


def skill():
    study, tables = wb.study("partisan-sorting"), {}
    for name in HISTORIES:
        history = wb.history(name).sel(time=slice(None, LAST_WAVE))
        tables[name] = wb.backtest(study, history, origins=ORIGINS, candidates=["coded"], by="origin")
    table = pd.concat(tables, names=["history"])
    print(table[["crps_ratio", "coverage_90"]].unstack("model").round(2).to_string())
    print(
        table.groupby("model").agg({"crps_ratio": lambda r: np.exp(np.log(r).mean()), "coverage_90": "mean"}).round(3)
    )


def candidates():
    history = wb.history("gss-ideology").sel(time=slice(None, LAST_WAVE))
    print(wb.backtest(wb.study("partisan-sorting"), history, origins=[2000], candidates="all").round(3))


def live():
    print(demo_fit(**{"model.language": "smollm2-360m"}).live_check(200).round(3))


def speed():
    """Delete the cache's `banks` folder first."""
    started = time.perf_counter()
    fit = demo_fit()
    print(f"first calibration: {time.perf_counter() - started:.0f} s")
    seconds = []
    for sigma in np.linspace(0.2, 0.5, 10):
        started = time.perf_counter()
        fit.reweight({"model.peer_gain": {"family": "HalfNormal", "sigma": sigma}}).forecast  # noqa: B018
        seconds.append(time.perf_counter() - started)
    print(f"reweighting with its forecast: median {np.median(seconds):.3f} s, slowest {max(seconds):.3f} s")


if __name__ == "__main__":
    for part in sys.argv[1:]:
        {function.__name__: function for function in (sbc, skill, candidates, live, speed)}[part]()
