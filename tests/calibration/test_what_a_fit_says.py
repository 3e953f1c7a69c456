"""A fit's checks can fail, its figures are the survey's, and its record is that of the case at hand."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import SAMPLES

import workbench as wb
from widgets import Calibrator
from workbench.files.places import bundled

SMALL = {"scenario.agents": 100}
OWN_WORLD = """
class ClubSettings(wb.extend.Settings):
    outcomes = {"members": "share who are members"}
    appeal: float = 0.1

@wb.register("world", "club")
class Club(wb.extend.World):
    settings = ClubSettings
    defaults = {"scenario.agents": 50, "simulator.steps": 2, "evaluation.bank": 32, "evaluation.draws": 200}

    def advance(self):
        self.note(members=self.noise.chance("join", self.everyone, self.now.appeal).mean())
"""


@pytest.fixture
def audit():
    return wb.load(SAMPLES / "audit-v1.nc")


def replicated(folder, own_code=""):
    script = (
        (folder / "replicate.py")
        .read_text("utf-8")
        .replace("\nimport workbench as wb\n", f"\nimport workbench as wb\n{own_code}")
    )
    (folder / "replicate.py").write_text(script, "utf-8")
    return subprocess.run([sys.executable, folder / "replicate.py"], capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_the_prior_predictive_check_fails_on_a_survey_that_swings_wildly():
    rows = [
        (year, 1, share, 2000) for year, share in zip(range(2000, 2020, 2), [0.5] * 7 + [0.99, 0.01, 0.99], strict=True)
    ]
    table = pd.DataFrame(
        [*rows, *((year, 2, 1 - share, n) for year, _, share, n in rows)], columns=["time", "answer", "share", "n"]
    )
    wild = wb.history(table).assign_attrs(domain="work")  # As a bundled one, its pace is the catalogue's.
    study = wb.study("opinion-change", SMALL)
    assert wb.prior_predictive(study, wild).attrs["outside"] >= 0.3
    assert wb.prior_predictive(study, wb.history("gss-abany"), train_until=2004).attrs["outside"] < 0.1


def test_the_headline_gives_the_surveys_own_figures(learned_fit):
    legal = 100 * learned_fit.history["share"].isel(answer=0).sel(time=[1977, 2004])
    gap = (legal.sel(group="Democrat") - legal.sel(group="Republican")).values
    said = re.search(r"The gap, .*? went from (?:about )?(-?\d+) to (-?\d+)", learned_fit.explanation)
    assert np.abs(np.array(said.groups(), float)).tolist() == np.abs(gap).round().tolist()


@pytest.mark.slow
def test_a_forecast_of_the_future_uses_every_wave_and_quotes_its_own_domain(learned_fit):
    predicted = learned_fit.predict(2022)
    assert predicted.attrs["from"] == "2018" and learned_fit.predict(2010).attrs["from"] == "2004"
    record = pd.read_csv(bundled("datasets", "catalogue", "backtests.csv"), index_col=["case", "tables"])
    own = record.loc[("abortion", True), "over local level"]
    assert (
        own > 1
        and f"abortion, with tables by cohort or ideology, such forecasts had {own:.2f}" in predicted.attrs["backtests"]
    )


@pytest.mark.slow
def test_a_users_own_file_gets_the_record_without_tables():
    table = wb.export.table(wb.history("gss-god"))
    said = wb.calibrate(wb.study("opinion-change", SMALL), wb.history(table)).predict(2020).attrs["backtests"]
    assert "new domains, without tables" in said and "In other countries" in said


def test_the_calibrator_starts_on_the_society_that_forecasts_best_and_needs_no_model():
    study = Calibrator()._form.study
    assert study == wb.study("opinion-change") and not study.needs_model


@pytest.mark.filterwarnings("ignore:audit.md is of another study")
def test_the_methods_draft_credits_pymc_only_if_it_sampled(learned_fit, audit, tmp_path):
    assert learned_fit.posterior.attrs["method"] == "reweighted"
    wb.export.replication(learned_fit, tmp_path / "package", audit=audit)
    methods = (tmp_path / "package" / "methods.md").read_text("utf-8")
    assert "PyMC" not in methods and "by importance sampling" in methods


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
def test_a_fit_of_an_own_world_replicates(audit, tmp_path):
    exec(OWN_WORLD, {"wb": wb, "__name__": "__main__"})
    figures = wb.Observed({"metric": "members", "time": [1, 2], "estimate": 0.3, "se": 0.05})
    fit = wb.calibrate(
        wb.study("club"), figures, priors={"environment.appeal": {"family": "Uniform", "lower": 0, "upper": 1}}
    )
    wb.export.replication(fit, tmp_path / "package", audit=audit)
    assert (done := replicated(tmp_path / "package", OWN_WORLD)).returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
def test_arms_named_by_numpy_values_replicate(audit, tmp_path):
    study = wb.study("commons", {"scenario.agents": 20, "simulator.steps": 3})
    arms = wb.compare(
        study, {amount: wb.interventions.Payment(amount) for amount in np.array([0.1, 0.2])}, replicates=2
    )
    wb.export.replication(arms, tmp_path / "package", audit=audit)
    assert (done := replicated(tmp_path / "package")).returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
def test_a_fits_package_holds_the_answers_of_its_second_topic_and_its_experiment(audit, tmp_path):
    from helpers import SMALL_MODEL

    study = wb.study(
        "opinion-change", SMALL_MODEL | {"model.mind": "distilled", "scenario.agents": 60, "model.pool": 6}
    )
    message = wb.interventions.Broadcast("Taxes should fall at once.", at=1975)
    experiment = wb.Experiment(intervention=message, metric="mean", measured_at=1977, estimate=0.01, se=0.05)
    histories = [wb.history(name).sel(time=slice(None, 1980)) for name in ("gss-ideology", "gss-marijuana")]
    wb.export.replication(wb.calibrate(study, histories, experiments=[experiment]), tmp_path / "package", audit=audit)
    assert (done := replicated(tmp_path / "package")).returncode == 0, done.stderr
