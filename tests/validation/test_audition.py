import re
import warnings

import pytest
from helpers import command, worded
from people_like import SIDES, TOPIC, feed_lean, persona_lean, plus, scatter, sound, writes

import workbench as wb
from workbench.language.store import keep_audition
from workbench.validation.audition import CHECKS

FAULTS = {
    "personas": plus(lambda context: -2 * persona_lean(context)),
    "peers": plus(lambda context: -2 * feed_lean(context)),
    "agreeing": lambda context, option: sound(context, option) + 3 * (option == 'yes"'),
    "option order": lambda context, option: sound(context, option) + 3 * (f'my view, "{option}"' in context),
    "paraphrase": plus(lambda context: scatter(context) * ("my view is" in context)),
    "variation": lambda context, option: sound(context, option) * (option in SIDES) + 9 * (option == 'moderate"'),
}


def verdicts(model, against):
    return wb.audition(model.name, against=against and against.name).table.set_index("check")["verdict"]


def test_a_sound_model_passes_every_check(scripted):
    assert verdicts(scripted(sound), scripted(sound)).tolist() == ["pass"] * 7
    assert {*FAULTS, "quantisation"} == {check.name for check in CHECKS}


@pytest.mark.parametrize("check", [*FAULTS, "quantisation"])
def test_a_planted_fault_trips_its_check_and_no_other(scripted, check):
    score = FAULTS.get(check, sound)
    found = verdicts(scripted(score), scripted(score if check in FAULTS else plus(scatter)))
    assert found[found != "pass"].to_dict() == {check: "fail"}


def test_what_cannot_be_checked_is_no_pass(scripted):
    topic = {"question": "Trams?", "pairs": [list(TOPIC.pairs[0])]}
    table = wb.audition(scripted(sound).name, topic).table.set_index("check")
    assert table["verdict"][["quantisation", "variation"]].tolist() == ["cannot be checked"] * 2
    assert table["figure"][["quantisation", "variation"]].isna().all()
    model = scripted(sound)
    assert verdicts(model, model)["quantisation"] == "cannot be checked"


def test_a_study_warns_when_its_model_fails_on_its_topic(scripted):
    def run(model):
        wb.simulate(worded(model__language=model.name, model__persona_gain=0.5, simulator__steps=1))

    good, wobbly, backward = (scripted(score, writes) for score in (sound, FAULTS["paraphrase"], FAULTS["personas"]))
    with warnings.catch_warnings(action="error"):
        wb.audition(good.name)
        run(good)
        run(wobbly)
    wb.audition(wobbly.name)
    with pytest.warns(wb.WorkbenchWarning, match="failed its audition on this topic, in these checks: paraphrase"):
        run(wobbly)
    with pytest.warns(wb.WorkbenchWarning, match="in the opposite order"):
        run(backward)


@pytest.mark.slow
def test_the_command_auditions_the_real_model(tmp_path):
    (tmp_path / "t.yaml").write_text("question: Trams?\npairs: [[I hate trams, I love trams]]\n")
    bad = command("audition", tmp_path / "t.yaml")
    assert bad.returncode == 2 and "not a complete GGUF" in bad.stderr
    study = worded().replace({"scenario.topic": str(tmp_path / "t.yaml"), "scenario.wave": None})
    text = repr(wb.audition("smollm2-135m", study, against="smollm2-135m:q4_0"))
    assert re.search(r"peers +pass +1.00", text) and re.search(r"quantisation +\w+ +0.\d\d\n.*\n.*135m:q4_0", text)


def test_a_chat_models_failures_reach_the_audit(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    study = wb.study("echo-chamber", {"model.language": "smollm3-3b", "scenario.agents": 20, "simulator.steps": 1})
    model = study.model.loaded()
    keep_audition(model.digest, study.subject_for(model), {"option order": True, "peers": False})
    assert wb.audit(study, budget=0.001).audition_failures == ("option order",)
