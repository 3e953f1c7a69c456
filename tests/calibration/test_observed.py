"""Fitting any world to observed figures."""

import runpy

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SAMPLES, shown
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import workbench as wb
from widgets import Calibrator
from workbench.calibration.emulator.bank import Runs
from workbench.calibration.emulator.regression import Emulator
from workbench.calibration.evidence.figures import Figures, figures_for
from workbench.files.netcdf import read_groups, write_groups
from workbench.reports.verifying import verdicts as verify
from workbench.validation.case import Case
from workbench.validation.checks import CHECKS

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks" / "observed.py"))
STUDY = wb.study("commons", {"simulator.steps": 30, "evaluation.bank": 64, "evaluation.draws": 400})
PRIORS = {"environment.motive": {"family": "Uniform", "lower": 0.4, "upper": 1.2}}
TABLE = pd.DataFrame({"metric": "knowledge", "time": [10, 20, 30], "estimate": 0.5, "se": 0.02}, index=[7, 8, 9])


@pytest.fixture(scope="module")
def observed():
    truth = STUDY.replace({"environment.motive": 0.7})
    return BENCHMARK["simulated_figures"](truth, ["knowledge", "readers"], range(5, 31, 5), 0.02, 1, 100)


@pytest.fixture(scope="module")
def fitted(observed):
    return wb.calibrate(STUDY, observed, priors=PRIORS, train_until=20)


def test_motive_is_recovered_and_the_forecast_beats_no_change(fitted):
    row = fitted.summary().loc["environment.motive"]
    assert row["low"] < 0.7 < row["high"] and row["contraction"] > 0.9
    assert fitted.scores.loc["society", "crps_ratio"] < 0.7 and fitted.warnings == []
    assert fitted.figures["z"].abs().max() < 3 and len(fitted.figures) == 8
    assert fitted.abc()["environment.motive"].mean().item() == pytest.approx(0.7, abs=0.1)


@pytest.mark.slow
def test_sbc_passes_and_fails_on_a_planted_fault(fitted, monkeypatch):
    assert fitted.sbc(64).passed
    monkeypatch.setattr(Figures, "likelihood", BENCHMARK["overconfident"])
    assert not fitted.sbc(64).passed


@pytest.mark.slow
def test_the_posterior_is_the_textbook_one_where_the_world_is_linear():
    class LineSettings(wb.extend.Settings):
        outcomes = {"height": "height"}
        slope: float = 0.0

    @wb.register("world", "line")
    class Line(wb.extend.World):
        settings = LineSettings

        def advance(self):
            self.note(height=self.now.slope * self.step + 0.3 * self.noise.normal("luck", [0])[0])

    study = wb.study("line", {"scenario.agents": 2, "simulator.steps": 4, "evaluation.discrepancy": 1e-4})
    priors, times = {"environment.slope": {"family": "Normal", "mu": 0, "sigma": 1}}, np.array([1, 2, 3, 4])
    table = {"metric": "height", "time": times, "estimate": [0.4, 1.1, 1.4, 2.2], "se": 0.4}
    # Half the runs' variance in the one case, and none counted twice in the other.
    for options, variance in (({"replicates": 2}, 0.16 + 0.09 / 2), ({"se_includes_luck": True}, 0.16)):
        fit = wb.calibrate(study, wb.Observed(table, **options), priors=priors, train_until=3)
        precision = 1 + (times[:3] ** 2).sum() / variance
        slope = stats.norm(times[:3] @ table["estimate"][:3] / variance / precision, precision**-0.5)
        draws = fit.posterior["environment.slope"]
        assert (draws.mean(), draws.std()) == pytest.approx((slope.mean(), slope.std()), rel=0.09)
        assert fit.forecast.std().item() == pytest.approx((16 * slope.var() + variance) ** 0.5, rel=0.1)


@pytest.mark.slow
def test_held_out_figures_cannot_reach_the_posterior_and_impossible_ones_warn(fitted, observed):
    table = observed.table.copy()
    table.loc[table["time"] > 20, ["estimate", "se"]] *= 3
    misled = wb.calibrate(STUDY, wb.Observed(table), priors=PRIORS, train_until=20)
    assert misled.posterior.equals(fitted.posterior)
    (check,) = (check for check in CHECKS if check.name == "aggregate validation")
    assert [check.row(Case(STUDY, "knowledge", fit=fit))["verdict"] for fit in (fitted, misled)] == ["pass", "fail"]
    table.loc[table["metric"] == "readers", "estimate"] += 0.6
    said = " ".join(wb.calibrate(STUDY, wb.Observed(table), priors=PRIORS, train_until=20).warnings)
    assert "cannot reproduce observed figures (see fit.figures)" in said and "outside anything" in said


def test_an_emulator_that_misses_a_cliff_is_called_poor(fitted):
    target, piece, standard = fitted._problem.series, fitted._problem.pieces[0], fitted._problem.sources[0].standard
    cliff = Emulator.learn(standard, target.summaries(fitted._problem.sources[0].bank) + (standard > 0), 8)
    assert target.emulator_error(piece.emulator, standard) < 1 < target.emulator_error(cliff, standard)


@pytest.mark.slow
def test_it_is_saved_reweighted_verified_exported_and_gives_effects(fitted, tmp_path):
    wb.save(fitted, tmp_path / "fit.nc")
    fit = wb.load(tmp_path / "fit.nc")
    assert repr(fit) == repr(fitted) and fit.forecast.equals(fitted.forecast)
    moved = fit.reweight({"environment.motive": {"family": "Normal", "mu": 0.8, "sigma": 0.02}})
    assert moved.posterior.attrs["method"] == "reweighted" and moved.posterior["environment.motive"].mean() > 0.74
    row = (
        wb.counterfactual(fit, wb.interventions.Set({"environment.motive": 1.2}, at=10), replicates=16)
        .summary()
        .iloc[0]
    )
    assert row["low"] > 0 and row["verdict"] == "estimated"
    assert [verdict.same for verdict in verify(tmp_path / "fit.nc")] == [True, True]
    wb.export.write(fit, tmp_path / "fit.html")
    assert "environment.motive" in (tmp_path / "fit.html").read_text(encoding="utf-8")


def test_verify_notices_an_edited_bank_or_posterior(tmp_path):
    groups = read_groups(SAMPLES / "observed-fit-v1.nc")
    groups["bank_0"]["figures"][3, 1] += 0.01
    groups["posterior"]["environment.motive"] += 0.2
    write_groups(groups, tmp_path / "edited.nc")
    assert [verdict.same for verdict in verify(SAMPLES / "observed-fit-v1.nc")] == [True, True]
    assert [verdict.same for verdict in verify(tmp_path / "edited.nc")] == [False, False]


def test_the_calibrator_takes_it(fitted):
    calibrator = Calibrator(fitted)
    calibrator.reveal()
    calibrator._metric.value = "readers"
    assert calibrator.fit.reveals == 1 and 'metric="readers"' in calibrator.code
    assert "Revealed 1 time" in shown(calibrator)


@pytest.mark.slow
def test_figures_join_a_survey_and_inform_what_it_cannot(small_study, early_ideology, fit):
    key = "environment.learning"
    swayed = {"model.peer_gain": 1, "scenario.interventions": [wb.interventions.Commit(7)]}
    truth = fit.median_study.replace({key: 0.05, "simulator.seed": 5} | swayed)
    metric = "other_group_warmth"
    warmth = wb.measures.outcomes(wb.simulate(truth), [metric]).to_dataframe().iloc[[4, 8]]
    table = {"metric": metric, "time": warmth["time"], "estimate": warmth[metric], "se": 0.3}
    study = small_study.replace({"evaluation.bank": 64, "evaluation.draws": 300} | swayed)
    priors = {key: {"family": "Uniform", "lower": 0, "upper": 0.3}, "model.persona_gain": None, "model.peer_gain": None}
    joint = wb.calibrate(
        study, [wb.Observed(table), early_ideology.sel(time=slice(1985))], priors=priors, train_until=1984
    )
    row = joint.summary().loc[key]
    assert row["low"] < 0.05 < row["high"] and row["contraction"] > 0.5
    assert list(joint.forecasts) == ["gss-ideology", "observed figures"] and joint.forecast.dims[-1] == "answer"


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("metric", "knowlege", r"\(knowlege at 20\): There is no metric 'knowlege'. Did you mean 'knowledge'"),
        ("metric", "group_gap", r"\(group_gap at 20\): Polarization needs opinion"),
        ("time", 31, r"\(knowledge at 31\): That is outside the run, which goes from 0 to 30"),
        ("time", -1, "outside the run"),
        ("time", 10, "Row 7 is of the same metric and time"),
        ("time", "2020-03-01", "Time starts at 0.0 here"),
        ("time", "soon", "is not a time"),
        ("se", 0, r"\(knowledge at 20\): Its se is 0"),
        ("se", -1, "Its se is -1"),
        ("estimate", "0,5", "Its estimate is '0,5'"),
        ("estimate", np.nan, "Its estimate is nan"),
    ],
)
def test_a_bad_row_is_named(column, value, message):
    table = TABLE.astype(object)
    table.loc[8, column] = value
    with pytest.raises(wb.WorkbenchError, match=f"^Row 8 of the table .*{message}"):
        wb.calibrate(STUDY, wb.Observed(table), priors=PRIORS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wb.Observed(TABLE.drop(columns="se")), "no columns called 'se'"),
        (lambda: wb.Observed("figures.csv"), "pd.read_csv"),
        (lambda: wb.Observed(TABLE[:0]), "has 0 rows"),
        (lambda: wb.calibrate(STUDY, TABLE), r"wb.Observed\(table\)"),
        (lambda: wb.calibrate(STUDY, wb.history("gss-guns")), r"wb.Observed\(table\)"),
        (lambda: wb.calibrate(STUDY, wb.Observed(TABLE), priors=PRIORS, train_until=5), "as early as train_until=5"),
        (
            lambda: wb.calibrate(STUDY, wb.Observed(TABLE), priors={"model.drift": PRIORS["environment.motive"]}),
            "no use",
        ),
        (
            lambda: wb.calibrate(
                wb.study("dictator", {"model.mind": "coded"}), wb.Observed(TABLE.assign(metric="given", time=0)[:1])
            ),
            "no value for it then",
        ),
    ],
)
def test_other_mistakes_are_explained(call, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        call()


@pytest.mark.slow
@given(st.permutations(range(6)), st.booleans())
def test_the_order_of_rows_and_the_kind_of_clock_do_not_matter(order, dated):
    days = np.array([1, 2.0, 5, 2, 3, 9])
    study = wb.study("commons", {"scenario.agents": 20, "simulator.steps": 5, "simulator.time_unit": "day"})
    study = study.replace({"simulator.step_length": 2, "simulator.start": "2024-02-27" if dated else 0})
    times = pd.Timestamp("2024-02-27") + pd.to_timedelta(days, "D") if dated else days
    table = pd.DataFrame({"metric": ["ai_quality"] * 3 + ["readers"] * 3, "time": times, "estimate": 0.0, "se": 1})
    run = wb.simulate(study).isel(replicate=0)
    table["estimate"] = [
        np.interp(day, 2 * run["step"], run[name]) for day, name in zip(days, table["metric"], strict=True)
    ]
    figures = figures_for(study, wb.Observed(table.iloc[list(order)]), times[4])
    assert figures.training_size == 4
    np.testing.assert_allclose(*figures.read(study, 0, Runs()).values(), figures.table["estimate"])
