"""Only what a result uses is stored, and no one is contacted unasked."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from helpers import SAMPLES, coded, enter

import workbench as wb
from widgets.dashboard import Dashboard
from workbench.language import hub

TRUST = wb.Question("Do you trust them?", ["no", "yes"])
WATCHED_RUN = """
import os, sys
contacts = []
sys.addaudithook(lambda event, about: event in ("socket.connect", "socket.getaddrinfo") and contacts.append(about))

class Watch:
    def find_spec(self, name, *rest):
        if name == "onnxruntime":
            print("telemetry off:", os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.meta_path.insert(0, Watch())

import workbench as wb
run = wb.simulate(wb.study("echo-chamber", {"simulator.steps": 2}))
wb.narratives(run, follow={"new": f"No pack or store holds sentence {os.getpid()}."}, sides=False)
wb.export.write(run, "run.html")
print("contacts:", contacts)
"""


@pytest.fixture
def offline(monkeypatch):
    def contacted(repository, *arguments, **options):
        pytest.fail(f"{repository} was contacted")

    for name in ("listing", "fetch", "prepare"):
        monkeypatch.setattr(hub, name, contacted)


def test_a_saved_poll_holds_only_the_columns_that_it_used(scripted, tmp_path):
    survey = pd.DataFrame({"party": ["Green", "Labour"], "trust": ["yes", "no"], "region": ["North", "South"]})
    survey = survey.assign(RecipientEmail=["a@x.example", "b@x.example"], IPAddress=["first", "second"])
    for columns, kept in ((None, ["party", "trust"]), (["trust", "region"], ["party", "trust", "region"])):
        people = wb.respondents(survey, "a {party} voter", id="RecipientEmail", columns=columns)
        poll = wb.ask(people, {"trust": TRUST}, model=scripted(chats=True).name)
        wb.save(poll, tmp_path / "poll.nc")
        saved = wb.load(tmp_path / "poll.nc")
        assert saved.people.table.columns.tolist() == kept and b"x.example" not in (tmp_path / "poll.nc").read_bytes()
        assert saved.table("trust", "party").equals(poll.table("trust", "party"))


@pytest.mark.slow
def test_a_package_leaves_out_descriptions_and_small_groups_unless_asked(tmp_path):
    audit, people = wb.load(SAMPLES / "audit-v1.nc"), [{"group": "Democrat", "description": "the only vet in Alder"}]
    few = wb.history(pd.DataFrame({"time": 2020, "group": ["many"] * 20 + ["few"] * 2, "answer": [1, 2] * 11}))
    for name, private in (
        ("described", {"scenario.personas": people}),
        ("few", {"scenario.topic": {"question": "?", "history": few}}),
    ):
        run = wb.simulate(coded(simulator__steps=1, **private))
        with pytest.warns(wb.WorkbenchWarning) as warned:
            wb.export.replication(run, tmp_path / name, audit=audit)
        files = [path for path in (tmp_path / name).rglob("*") if path.is_file()]
        assert not {"study.yaml", "result.nc"} & {path.name for path in files}
        assert not any(b"Alder" in path.read_bytes() for path in files)
        assert "with_people=True" in str(warned[0].message)
    with pytest.warns(wb.WorkbenchWarning, match="another study"):
        wb.export.replication(run, tmp_path / "asked", audit=audit, with_people=True)
    assert wb.load(tmp_path / "asked" / "result.nc").equals(run)


@pytest.mark.slow
def test_a_run_opens_no_connection_and_telemetry_is_off_before_it_could_start(tmp_path):
    wb.narratives(pd.DataFrame({"time": [1], "text": ["The embedder is fetched first."]}), count=1)
    bare = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    done = subprocess.run([sys.executable, "-c", WATCHED_RUN], env=bare, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["telemetry off: 1", "contacts: []"], done.stderr


def test_someones_study_downloads_nothing(offline):
    with pytest.raises(wb.WorkbenchError, match="workbench fetch someone/model"):
        wb.simulate(wb.study("forum", {"model.language": "someone/model"}))
    with pytest.raises(wb.WorkbenchError, match="workbench fetch --embedder someone/embedder"):
        wb.narratives(wb.simulate(wb.study("forum", {"evaluation.embedder": "someone/embedder"})))


def test_an_audit_and_an_audition_download_no_second_model(scripted, offline, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    study = wb.study("dictator", {"model.language": scripted().name, "scenario.agents": 8, "simulator.steps": 1})
    check = wb.audit(study).table.set_index("check").loc["single-model dependence"]
    assert check["verdict"] == "cannot be checked" and "downloads none unasked" in check["detail"]
    assert "no second file" in wb.audition("smollm3-3b").table.set_index("check").loc["quantisation", "detail"]


def test_a_link_to_what_if_carries_no_typed_words():
    board = Dashboard(None, 'view=intervene&question=echo-chambers&fork={"kind":"broadcast"}')
    board.hear({"events": []})
    enter(board._view, "Message", "Our unpublished slogan")
    address = board.hear({"events": []})["address"]
    assert "slogan" not in address and "without=words" in address and "broadcast" in address
    board.leave()
