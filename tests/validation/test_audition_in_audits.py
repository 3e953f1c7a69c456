"""An audit says what the model failed in its audition."""

import workbench as wb
from workbench.language.store import keep_audition


def test_a_chat_models_failures_reach_the_audit(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    study = wb.study("echo-chamber", {"model.language": "smollm3-3b", "scenario.agents": 20, "simulator.steps": 1})
    model = study.model.loaded()
    keep_audition(model.digest, study.subject_for(model), {"option order": True, "peers": False})
    assert wb.audit(study, budget=0.001).audition_failures == ("option order",)
