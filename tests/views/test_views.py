"""The views without a browser: their results, and that the code they show gives the same."""

import time

import numpy as np
import pytest
from helpers import coded, worded
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from widgets import Calibrator, Explorer, InterventionLab, Launcher
from widgets.parts.source import literal, recipe_for
from widgets.parts.study_forms import kinds
from workbench.experiments.estimate import estimate


def executed(view, **given):
    exec(view.code, given)
    return given


def set_field(form, key, value):
    form.boxes([key])
    form.controls[key].value = value


def test_the_launcher_and_its_code_give_what_simulate_gives():
    launcher = Launcher(coded())
    for key, value in {"scenario.topic": "guns", "simulator.replicates": 2, "environment.homophily": 0.3}.items():
        set_field(launcher._form, key, value)
    expected = wb.study(coded(environment__homophily=0.3), {"scenario.topic": "guns"})
    assert launcher.wait().identical(wb.simulate(expected, replicates=2))
    assert executed(launcher)["run"].identical(launcher.run)
    assert all(field.help for field in launcher._form.fields.values())


def test_a_runs_starting_opinions_do_not_follow_it_to_another_topic(tmp_path):
    wb.save(wb.simulate(coded()), tmp_path / "run.nc")
    launcher = Launcher(tmp_path / "run.nc")
    set_field(launcher._form, "scenario.topic", "guns")
    assert launcher.wait()["opinion"].equals(wb.simulate(wb.study(coded(), {"scenario.topic": "guns"}))["opinion"])


def test_stopping_keeps_the_steps_done_and_the_code_stops_there_too():
    launcher = Launcher(coded(simulator__steps=20_000))
    launcher.start()
    while launcher._console.job.fraction < 3 / 20_000:
        time.sleep(0.01)
    launcher.stop()
    assert 3 < launcher.wait().sizes["step"] < 20_000
    assert executed(launcher)["run"].equals(launcher.run)


def test_a_bad_value_shows_in_the_widget():
    launcher = Launcher(coded())
    set_field(launcher._form, "scenario.agents", 1)
    launcher._console.starters[0].clicks += 1
    assert "scenario.agents" in launcher._console.status.object
    assert launcher.run is None


def test_the_estimate_counts_only_what_the_model_has_not_answered():
    study = worded()
    wb.simulate(study)
    assert estimate(study).model_seconds == 0
    assert estimate(study.replace({"model.pool": 13})).model_seconds > 0
    assert estimate(study.replace({"model.mind": "live"})).model_seconds > 0
    assert estimate(study.replace({"model.language": "smollm2-1.7b:f16"})).download


@given(st.recursive(st.text() | st.floats(-9, 9) | st.none(), lambda x: st.lists(x) | st.dictionaries(st.text(), x)))
def test_any_value_survives_as_code(value):
    assert eval(literal(value)) == value


def test_any_study_survives_as_code(fit):
    topic = {"question": 'Is "x" \\ true?\n', "labels": ["no", "yes"]}
    plan = [wb.interventions.Ban(most_connected=3, at=2)]
    for study in (fit.study, wb.study(coded(scenario__interventions=plan), {"scenario.topic": topic})):
        assert eval(recipe_for(study).code()) == study


def test_the_explorer_shows_the_chosen_arm_step_and_agent(tmp_path):
    arms = wb.compare(worded(), {"bots": wb.interventions.Bots(3, opinion=7, at=2)}, replicates=2)
    wb.save(arms, tmp_path / "arms.nc")
    explorer = Explorer(tmp_path / "arms.nc")
    explorer._go_to({"arm": "bots", "replicate": "1", "step": "6", "agent": "9", "search": "THE"})
    assert "problem" not in explorer._console.status.object
    assert explorer.snapshot["opinion"].equals(arms.arms["bots"]["opinion"].sel(replicate=1, step=6))
    again = executed(explorer)
    assert again["snapshot"]["opinion"].equals(explorer.snapshot["opinion"])
    assert again["decisions"].equals(explorer.decisions)
    assert len(again["posts"]) > 0
    assert f"{len(again['posts'])} matching posts by step 6" in explorer._scene.posts.object


@pytest.mark.parametrize(
    "overrides",
    [
        {"simulator.record": "opinions"},
        {"simulator.record": "shares"},
        {"model.mind": "deffuant", "simulator.start": "2020-01-01"},
        {"environment.follows": 0, "environment.posting": 0, "environment.visiting": 0, "model.openness": 0},
    ],
    ids=str,
)
def test_the_explorer_opens_any_run(overrides):
    explorer = Explorer(wb.simulate(coded(**overrides)))
    explorer._layout.get_root()
    explorer._go_to({"step": "3"})
    assert "problem" not in explorer._console.status.object
    assert executed(explorer)["snapshot"].equals(explorer.snapshot)


def test_every_intervention_forks_from_its_first_values_and_its_code_agrees():
    run = wb.simulate(coded())
    lab = InterventionLab(run)
    lab._main.fill({"pairs": 2, "lasts": None})
    for kind in kinds(coded(), for_visitor=True).values():
        lab._main.fill({"kind": kind})
        lab.start()
        effect = lab.wait()
        assert "story" in effect.control or effect.control["opinion"][0].equals(run["opinion"][0])
        assert not effect.treated.equals(effect.control)
        assert executed(lab)["effect"].treated.equals(effect.treated)


def test_the_explorer_follows_a_story_from_the_arm_that_has_it():
    stories = [
        wb.interventions.Plant(name, "It happened.", bots=bots, share=0.2, at=1) for name, bots in (("a", 0), ("b", 2))
    ]
    effect = wb.counterfactual(coded(), stories, replicates=2)
    explorer = Explorer(effect)
    explorer._layout.get_root()
    explorer._go_to({"story": "b", "step": "6"})
    reach = wb.measures.outcomes(effect.treated)["reach:b"].values[0, 6]
    assert f"By step 6, {reach:.0%} have seen" in explorer._scene._finding.object
    assert executed(explorer, result=effect)["wordings"]["story"].tolist() == ["a", "b"]
    explorer._go_to({"arm": "control"})
    assert "By step 6, 0% have seen" in explorer._scene._finding.object
    assert "problem" not in explorer._console.status.object


def test_a_caution_shows_in_the_widget():
    lab = InterventionLab(coded())
    lab._go_to({"fork": '{"pairs": 2}', "plan": '{"share": 0.001}'})
    lab.wait()
    assert "reaches no one" in lab._console.status.object


def test_held_out_waves_stay_hidden_and_every_look_is_counted(fit, tmp_path):
    calibrator = Calibrator(fit)
    last_wave = float((fit.history["share"][-1, 0] * fit.history["answer"]).sum() / fit.history["share"][-1, 0].sum())

    def shown():
        layers = [layer for layer in calibrator._charts[0].figure if hasattr(layer, "dframe") and layer.vdims]
        return any(np.isclose(layer.dimension_values(1), last_wave, atol=1e-9, rtol=0).any() for layer in layers)

    assert not shown()
    assert "relative to no change" not in calibrator._scores.object
    calibrator.reveal()
    assert shown()
    calibrator._sliders.sliders["model.drift", "mu"].value = 0.4
    calibrator.wait()
    assert not shown()
    calibrator.reveal()
    wb.save(calibrator.fit, tmp_path / "fit.nc")
    loaded = wb.load(tmp_path / "fit.nc")
    assert loaded.reveals == 2
    assert any("revealed 2 times" in warning for warning in loaded.warnings)
    assert executed(calibrator, fit=fit)["fit"].posterior.equals(loaded.posterior)
    assert not loaded.posterior.equals(fit.posterior)

    # Waves that were trained on have been seen, so holding them out afterwards is a look too.
    calibrator._cut.value = 1982
    calibrator.start()
    assert calibrator.wait().reveals == 3


def test_the_calibrator_drafts_statements_for_ones_own_question_and_fits_with_the_edited_ones(scripted):
    model = scripted(write=lambda request: f"I say {request.message.rsplit('Answer: ')[-1].split('.')[0]}.", chats=True)
    own = wb.history("gss-abany")[["share", "n", "n_eff"]].drop_attrs()
    calibrator = Calibrator(wb.study("opinion-change", {"model.language": model.name}), own)
    calibrator._mind.value = "distilled"
    with pytest.raises(wb.WorkbenchError, match="Draft statements"):
        calibrator.start()
    statements = calibrator._statements
    statements.question.value = "Is it fine?"
    statements.draft()
    calibrator._console.wait()
    assert (statements.low.value, statements.high.value) == ("I say yes", "I say no")
    statements.high.param.update(value="It is not fine", value_input="It is not fine")
    assert calibrator._planned().scenario.topic.pairs == (("I say yes", "It is not fine"),)
    assert "It is not fine" in calibrator.code


def test_a_fit_is_marked_while_the_form_shows_another_history(learned_fit):
    calibrator = Calibrator(learned_fit)
    assert calibrator._out_of_date.object == ""
    calibrator._survey.select.value = "gss-grass"
    assert "changed the history" in calibrator._out_of_date.object
    assert "still the fit to gss-abany up to 2004" in calibrator._out_of_date.object
    calibrator._survey.select.value, calibrator._cut.value = "gss-abany", 2004
    assert calibrator._out_of_date.object == ""
