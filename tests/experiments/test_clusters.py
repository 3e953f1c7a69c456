"""Any Dask client, with workers that share no disk with this process."""

import logging
import os

import pytest
from dask.distributed import Client, LocalCluster
from helpers import coded, worded

import workbench as wb
from workbench.calibration.emulator.bank import build_bank
from workbench.calibration.evidence.alignment import survey_for
from workbench.experiments.execution import _agrees_with_the_store
from workbench.language.store import AnswerStore


@pytest.fixture(scope="module")
def far_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("far")


@pytest.fixture(scope="module")
def client(far_cache):
    """Its workers have an empty cache, no model, and no hub to fetch one from."""
    variables = {"WORKBENCH_CACHE": str(far_cache), "HF_HUB_OFFLINE": "1"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL, "env": variables}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as made,
    ):
        yield made


@wb.register("metric")
def process(run):
    return run["opinion"].mean("agent").astype(float) * 0 + os.getpid()


@pytest.mark.slow
def test_replicates_banks_and_sweeps_equal_those_of_one_process(client, far_cache, tmp_path, monkeypatch):
    study, grid = worded(), {"model.peer_gain": [0, 2]}
    alone = wb.simulate(study, replicates=4), wb.sweep(study, grid, replicates=2)
    with wb.on_cluster(client):
        assert wb.simulate(study, replicates=4).identical(alone[0])
        assert wb.sweep(study, grid, replicates=2).identical(alone[1])
        where = wb.sweep(study, grid, replicates=2, metrics=["process"])["process"].isel(step=0).values.ravel()
    assert os.getpid() not in where[1:]
    assert not list(far_cache.rglob("*.gguf"))

    banks, survey = [], survey_for(coded(evaluation__bank=32), wb.history("gss-ideology").sel(time=slice(1976)), None)
    for name in ("alone", "spread"):
        monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / name))
        with wb.on_cluster(client) if banks else monkeypatch.context():
            banks.append(build_bank(survey.study, [survey]))
    assert banks[0].identical(banks[1])


@pytest.mark.slow
def test_a_worker_without_the_model_hands_back_what_needs_it(client):
    study = worded("live", scenario__agents=4, simulator__steps=1, simulator__seed=77, model__openness=9)
    with wb.on_cluster(client), pytest.warns(wb.WorkbenchWarning, match="ran here instead"):
        spread = wb.simulate(study, replicates=2)
    assert spread.equals(wb.simulate(study, replicates=2))


def test_a_workers_answers_never_override_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    AnswerStore().put({"known": [[-1.0], "build"]})
    assert _agrees_with_the_store({"known": [[-1.0], "build"], "new": ["text", "build"]})
    assert not _agrees_with_the_store({"known": [[-2.0], "build"]})
    assert AnswerStore().get(["known", "new"]) == {"known": [[-1.0], "build"], "new": ["text", "build"]}


def test_results_are_the_same_when_a_worker_dies_mid_run(client, tmp_path):
    home, mark = os.getpid(), str(tmp_path / "died")

    @wb.register("intervention")
    def die_once(society, agents):
        if os.getpid() != home and society.elapsed == 5 and not os.path.exists(mark):  # noqa: PTH110
            os.makedirs(mark, exist_ok=True)  # noqa: PTH103
            os._exit(9)

    study = coded(scenario__interventions=[wb.interventions.Custom("die_once")])
    with wb.on_cluster(client):
        spread = wb.simulate(study, replicates=8)
    assert (tmp_path / "died").exists()
    assert spread.identical(wb.simulate(study, replicates=8))


def test_saving_works_while_a_client_is_dasks_default(client, tmp_path):
    with Client(client.scheduler.address) as default, wb.on_cluster(default):
        wb.save(run := wb.simulate(coded(), replicates=2), tmp_path / "run.nc")
        assert wb.load(tmp_path / "run.nc").identical(run)


def test_only_a_client_is_taken():
    with pytest.raises(wb.WorkbenchError, match="Dask client"), wb.on_cluster("tcp://scheduler"):
        pass
