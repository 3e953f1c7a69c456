import h5py
import numpy as np
import pytest
import xarray as xr
from helpers import SAMPLES, coded
from hypothesis import example, given
from hypothesis import strategies as st

import workbench as wb


def test_a_run_round_trips(tmp_path):
    run = wb.simulate(coded(simulator__start="2020-03-01"), replicates=2)
    wb.save(run, tmp_path / "new folder" / "run.nc")
    xr.testing.assert_identical(wb.load(tmp_path / "new folder" / "run.nc"), run)
    assert wb.simulate(wb.study(run))["opinion"].equals(run["opinion"])
    with xr.open_dataset(tmp_path / "new folder" / "run.nc") as plain:
        assert plain["text_bytes"].dtype == np.uint8
        assert plain["opinion"].dims == ("replicate", "step", "agent")


@pytest.mark.slow
@given(st.lists(st.text(), max_size=6))
@example(["\0", "", "🙂\n", "NA"])
def test_any_text_round_trips(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("text") / "text.nc"
    wb.save(xr.Dataset({"text": ("event", np.array(texts, dtype=object))}), path)
    assert wb.load(path)["text"].values.tolist() == texts


def test_an_effect_round_trips(tmp_path):
    effect = wb.counterfactual(coded(), wb.interventions.Rerank("chronological", at=2), replicates=2)
    wb.save(effect, tmp_path / "effect.nc")
    assert repr(wb.load(tmp_path / "effect.nc")) == repr(effect)


def test_truncated_foreign_and_newer_files_are_told_apart(tmp_path):
    wb.save(wb.simulate(coded()), tmp_path / "newer.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "newer.nc").read_bytes()[:20_000])
    with h5py.File(tmp_path / "newer.nc", "a") as file:
        file.attrs["format_version"] = 99
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "foreign.nc", engine="h5netcdf")
    for name, message in {
        "newer": "Upgrade",
        "cut": "damaged",
        "foreign": "not saved by",
        "absent": "no file",
    }.items():
        with pytest.raises(wb.WorkbenchError, match=message):
            wb.load(tmp_path / f"{name}.nc")


def test_version_1_files_open_whole():
    run = wb.load(SAMPLES / "run-v1.nc")
    assert run["opinion"].shape == (2, 4, 20)
    assert "posts #0: “" in wb.action_log(run)
    assert wb.study(run).scenario.agents == 20
    assert wb.load(SAMPLES / "effect-v1.nc").summary().notna().all(axis=None)
    fit = wb.load(SAMPLES / "fit-v1.nc")
    assert fit.forecast.dims == ("draw", "time", "group", "answer")
    assert fit.scores.loc["persistence", "crps_ratio"] == 1
    assert (
        fit.reweight({"model.drift": {"family": "Normal", "mu": 0, "sigma": 0.8}}).forecast.shape == fit.forecast.shape
    )
    assert wb.load(SAMPLES / "comparison-v1.nc").table().index.tolist() == [0.2, 0.5]
    assert wb.load(SAMPLES / "fitted-effect-v1.nc").summary()["prior_mean"].notna().all()
    assert wb.history(SAMPLES / "history-v1.nc")["n"].values.tolist() == [[200], [1200]]
