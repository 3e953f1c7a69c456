import pytest
from helpers import SAMPLES, coded
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.files.places import bundled_names


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"scenario.agnets": 3}, "Did you mean 'agents'"),
        ({"modle.mind": "coded"}, "Did you mean 'model'"),
        ({"simulator.agents": 3}, "Did you mean 'scenario.agents'"),
        ({"peer_gain": 3}, "Did you mean 'model.peer_gain'"),
        ({"environment.homophilly": 0.1}, "Did you mean 'homophily'"),
        ({"model.mind": "distiled"}, "Did you mean 'distilled'"),
        ({"environment.ranker": "chronologcal"}, "Did you mean 'chronological'"),
        ({"scenario.topic": "gunz"}, "Did you mean 'guns'"),
        ({"model.anchor": 70}, "model.anchor: Input should be less than or equal to 1; got 70"),
        ({"model.drift": float("nan")}, "finite"),
        ({"scenario.agents": 10**9}, "5000000"),
        ({"model.peer_gain.x": 1}, "single value"),
        ({"model.frame.speaker": "{who}"}, "must hold {persona}"),
        ({"scenario.interventions": [{"kind": "rernak"}]}, "Did you mean 'rerank'"),
    ],
)
def test_a_mistake_names_its_remedy(overrides, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.study("echo-chamber", overrides)


@pytest.mark.parametrize("preset", bundled_names("presets", ".yaml"))
def test_yaml_round_trip(preset, tmp_path):
    plan = [wb.interventions.Broadcast("Ja: “so” # ist es", at=3, share=0.5)]
    study = wb.study(preset, {"scenario.interventions": plan})
    (tmp_path / "study.yaml").write_text(study.to_yaml(), encoding="utf-8")
    assert wb.study(tmp_path / "study.yaml") == study


def test_a_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "mine.yaml").write_text("preset: echo-chamber\nmodel:\n  peer_gain: 2\n")
    assert wb.study(tmp_path / "mine.yaml") == wb.study("echo-chamber", {"model.peer_gain": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model:\n  drift: 1\n  drift: 2\n", "line 3.*set twice"),
        ("model: !!python/object/apply:print [1]\n", "not valid YAML"),
        ("format_version: 3\n", "Upgrade"),
        ("", "holds no settings"),
    ],
)
def test_a_bad_file(text, message, tmp_path):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.study(tmp_path / "bad.yaml")


def test_a_version_1_file():
    study = wb.study(SAMPLES / "study-v1.yaml")
    assert (study.scenario.agents, study.scenario.interventions[0].ranker) == (20, "chronological")


@given(st.floats(-5, 5), st.integers(2, 10_000))
def test_overrides_leave_the_original_alone(gain, agents):
    study = coded()
    changed = study.replace({"model.peer_gain": gain, "scenario.agents": agents})
    assert (changed.model.peer_gain, changed.scenario.agents) == (gain, agents)
    assert changed.replace({"model.peer_gain": 1.0, "scenario.agents": 120}) == study == coded()


def test_a_study_too_large_for_memory_is_refused_at_once():
    with pytest.raises(wb.WorkbenchError, match="GiB of memory"):
        wb.simulate(coded(scenario__agents=5_000_000, simulator__steps=10_000))


def test_changing_one_groups_size_keeps_the_others_and_the_surveys_opinions():
    def start(**overrides):
        run = wb.simulate(coded(scenario__agents=2000, simulator__steps=1, **overrides)).isel(replicate=0, step=0)
        return run["group_share"].values, wb.polarization(run)["group_mean"].values

    (sizes, means), (new_sizes, new_means) = start(), start(**{"scenario.groups.Democrat.size": 3})
    assert new_sizes[0] == pytest.approx(3 / (4 - sizes[0]), abs=0.002)
    assert new_means == pytest.approx(means, abs=0.05)
    assert start(scenario__groups={"Democrat": {}, "Republican": {}})[1] == pytest.approx(means[[0, 2]], abs=0.02)
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'Democrat'"):
        coded(**{"scenario.groups.Democrats.size": 3})
