"""Forecasts past the data, and what a fit says of itself."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from helpers import SAMPLES, command

import workbench as wb
from workbench.calibration.fit.forecast import _treated, together


def width(draws):
    return draws.quantile([0.05, 0.95], "draw").diff("quantile").mean(["quantile", "group", "answer"])


@pytest.mark.slow
def test_a_prediction_widens_and_says_how_such_ones_did(learned_fit):
    true, surveyed = learned_fit.predict(until=2035), learned_fit.predict(2035, noise=True)
    assert true.dims == ("draw", "time", "group", "answer")
    assert true["time"].values.tolist() == list(range(2019, 2036))
    np.testing.assert_allclose(true.sum("answer"), 1)
    assert (width(true)[::5].diff("time") > 0).all()
    assert width(surveyed)[0] > 1.1 * width(true)[0]
    far = learned_fit.predict(2050).attrs["backtests"]
    assert re.search(r"In \d+ backtests.* \d\.\d\d times.*held \d\d%.*None went as far", far)

    # With noise, at the times of the held-out waves, it is the forecast that is scored.
    scored = learned_fit.forecast
    same = learned_fit.predict(2018, noise=True).sel(time=scored["time"])
    assert abs(same.mean("draw") - scored.mean("draw")).max() < 0.015
    np.testing.assert_allclose(width(same), width(scored), rtol=0.12)

    everyone = learned_fit.predict(2035, population=True)
    sizes = learned_fit.history["n"].sel(time=[2014, 2016, 2018]).sum("time")
    np.testing.assert_allclose(everyone.sel(group="everyone"), true.weighted(sizes).mean("group"))
    assert "Legal abortion" in wb.plots.future(learned_fit, everyone).opts.get().kwargs["title"]


@pytest.mark.slow
def test_an_intervention_moves_each_draw_from_its_start_on(learned_fit):
    pushed = learned_fit.predict(2016, intervention=wb.interventions.Set({"model.drift": 0.2}, at=2008))
    plain = learned_fit.predict(2016)
    log_odds = (np.log(pushed / plain)).diff("answer").squeeze("answer")
    assert abs(log_odds.sel(time=slice(None, 2008))).max() < 1e-9
    # A drift of 0.2 is 0.4 in log-odds, somewhat blunted by the cohorts' differences.
    assert 0.33 < log_odds.sel(time=2016).mean() < 0.43
    assert "With set from 2008. The backtests say nothing" in pushed.attrs["caveat"]
    with pytest.raises(wb.WorkbenchError, match="later until="):
        learned_fit.predict(2016, intervention=wb.interventions.Rerank("chronological", at=2020))
    timeless = _treated(learned_fit, learned_fit.study, wb.interventions.Rerank("chronological"))
    assert timeless.scenario.interventions[0].at == 2004


@pytest.mark.parametrize(
    ("until", "message"),
    [(2004, "not after 2004"), (9000, "over 1,000 steps"), ("2030-01-01", "are numbers"), ("soon", "not a time")],
)
def test_a_bad_end_is_refused(learned_fit, until, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        learned_fit.predict(until)


@pytest.mark.slow
def test_dates_are_predicted_to_the_end_of_the_year_named():
    fit = wb.calibrate(wb.study("opinion-change"), wb.history("chile-progress").isel(time=slice(5)))
    predicted = fit.predict(2009)
    assert str(predicted["time"].values[-1])[:10] == "2009-12-31"
    assert "surveys from Chile" in predicted.attrs["backtests"]


@pytest.mark.slow
def test_a_released_fit_keeps_its_forecast_and_predicts_too(tmp_path):
    fit = wb.load(SAMPLES / "fit-v1.nc")
    np.testing.assert_allclose(
        fit._forecast_of(fit._problem.pieces[0]).mean("draw"), fit.forecast.mean("draw"), atol=2e-3
    )
    done = command("predict", SAMPLES / "fit-v1.nc", "--until", 1990, "--population", "--plot", tmp_path / "ahead.png")
    table = pd.read_csv(io.StringIO(done.stdout))
    assert (table["time"].max(), set(table["group"])) == (1990, {"everyone"})
    assert ((table["low"] < table["share"]) & (table["share"] < table["high"])).all()
    assert "opinion-change has been tested more widely" in done.stderr
    assert (tmp_path / "ahead.png").stat().st_size > 10_000


def test_the_fitted_band_runs_through_the_waves_and_is_smoother(learned_fit):
    fitted = learned_fit.fitted
    seen = learned_fit.history.sel(time=fitted["time"])
    errors = (seen["share"] - fitted.mean("draw")) / np.sqrt(0.25 / seen["n_eff"])
    assert abs(errors.mean(["time", "group"])).max() < 0.2
    assert 0.5 < errors.std() < 1.2
    assert fitted.mean("draw").diff("time").std() < 0.7 * seen["share"].diff("time").std()


def test_the_paragraph_gives_the_surveys_own_figures_and_its_parts_add_up(learned_fit, tmp_path):
    text = learned_fit.explanation
    waves = learned_fit.history.sel(answer=1, time=[1977, 2004])
    assert list(map(int, re.search(r"“yes” went from (\d+)% to (\d+)%", text).groups())) == pytest.approx(
        100 * waves["share"].weighted(waves["n"]).mean("group").values, abs=1
    )
    start, end, parts = re.search(
        r"Democrat minus Republican, went from (\S+) to (\S+) percentage points\. (.*?)\.", text
    ).groups()
    assert "sorting by ideology" in parts
    assert sum(map(int, re.findall(r"[+-]\d+", parts))) == int(end) - int(start)
    assert "could not tell the strength of influence through the feed" in text
    assert f"hold {learned_fit.scores.loc['society', 'coverage_90']:.0%}" in text
    assert ("straight line" in text) == (learned_fit.scores["crps"].idxmin() == "trend")
    assert "intervals hold" not in repr(learned_fit.report(reveal=False))
    assert learned_fit.report().about[0] in text
    wb.export.write(learned_fit, tmp_path / "fit.html")
    assert text[:80] in (tmp_path / "fit.html").read_text(encoding="utf-8")


def test_a_fit_to_figures_explains_itself():
    fit = wb.load(SAMPLES / "observed-fit-v1.nc")
    assert f"{fit.figures['estimate'].iloc[0]:.3g}" in fit.explanation


def test_a_group_that_misses_waves_bends_neither_the_populations_line_nor_the_paragraph():
    rows = [(year, group, yes) for year in (2000, 2002, 2004) for group, yes in (("A", 0.2), ("B", 0.8), ("C", 0.5))]
    table = pd.DataFrame(rows, columns=["time", "group", "yes"]).eval("no = 1 - yes").drop([2, 3])
    fit = wb.calibrate(wb.study("opinion-change"), wb.history(table, scale=["yes", "no"], n=1000))
    assert together(fit, fit.fitted).mean("draw").sel(answer=1).values == pytest.approx(0.5, abs=0.02)
    assert "among A and B went from 50% to 50%, which is no clear change" in fit.explanation
    assert "twice as far ahead" in fit.predict(2014).attrs["backtests"]
