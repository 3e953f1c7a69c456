"""Models on servers: a scripted one for faults, and llama-server and Ollama with the real 135M model."""

import json
import math
import os
import shutil
import socket
import subprocess
import threading
import time
import uuid
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from serving import serving
from timing.model_peers import llama_server

import workbench as wb
from workbench.cli import doctor
from workbench.cli.packing import make_pack
from workbench.language import packs
from workbench.language.catalogue import model_file
from workbench.language.chatting import label_logs, yes_odds
from workbench.language.model import language_model
from workbench.language.protocol import Choosing, Replying
from workbench.language.server import ServerBackend
from workbench.language.sources import Sources

KEY = "a-key-for-this-test"
SMALL_FORUM = {"scenario.agents": 10, "simulator.steps": 1}


def completion(content="Fine weather for a walk.", **chances):
    top = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
    return {"choices": [{"message": {"content": content}, "logprobs": {"content": [{"top_logprobs": top}]}}]}


@pytest.fixture
def server(monkeypatch):
    """Set `answer` to a function of the request's body, which gives a reply or a (status, text).

    The model's first trial is left out, so that requests can be counted. test_server_faults.py has it.
    """
    name = uuid.uuid4().hex
    state = SimpleNamespace(
        model=f"server:{name}", bodies=[], keys=set(), answer=lambda body: completion(yes=0.6, no=0.3)
    )

    def answer(request, body):
        state.keys.add(request.headers.get("Authorization"))
        if request.path == "/v1/models":
            return 200, json.dumps({"data": [{"id": f"{name}:latest"}]}).encode(), {}
        if request.path == "/api/tags":
            return 404, b"", {}
        state.bodies.append(sent := json.loads(body))
        reply = state.answer(sent)
        status, text = reply if isinstance(reply, tuple) else (200, json.dumps(reply))
        return status, text.encode(), {"Location": "/elsewhere"}

    with serving(answer) as address:
        monkeypatch.setenv("WORKBENCH_SERVER", address)
        monkeypatch.setenv("WORKBENCH_SERVER_KEY", KEY)
        monkeypatch.setattr("workbench.language.connection._FIRST_PAUSE", 0)
        monkeypatch.setattr(ServerBackend, "_tried_name", lambda backend, model: backend._server.name_of(model))
        yield state


def ask(server, *messages):
    return yes_odds(language_model(server.model), messages or ["Well?"])


def test_a_run_replays_from_the_store_or_a_pack_with_the_server_gone_and_holds_no_secret(server, tmp_path, monkeypatch):
    address, study = os.environ["WORKBENCH_SERVER"], wb.study("forum", {"model.language": server.model} | SMALL_FORUM)
    run = wb.simulate(study)
    assert (server.keys, run.attrs["device"], len(server.bodies)) == ({f"Bearer {KEY}"}, "server", 3)
    monkeypatch.delenv("WORKBENCH_SERVER")
    assert wb.simulate(study).equals(run)
    pack = make_pack(["forum"], {"model.language": server.model} | SMALL_FORUM, print)
    with Sources.now().only(pack).used():
        assert wb.simulate(study).equals(run)
    kept = json.dumps([run.attrs, vars(pack)], default=str)
    assert KEY not in kept and address.removeprefix("http://") not in kept
    with pytest.raises(wb.WorkbenchError, match="WORKBENCH_SERVER is not set"):
        wb.simulate(study.replace({"simulator.seed": 2}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model.language": "server:http://127.0.0.1:1/model"}, "address goes in the environment"),
        ({"model.language": "server:"}, "give the model's name"),
        ({"model.language": "server:m", "model.prompting": "plain"}, "only chat"),
    ],
)
def test_a_study_cannot_say_where_text_goes(settings, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.study("forum", settings)


def test_requests_run_at_once_and_keep_their_order(server):
    together = threading.Barrier(4, timeout=20)

    def answer(body):
        together.wait()
        return completion(Yes=int(body["messages"][0]["content"]) / 10, no=0.1)

    server.answer = answer
    assert ask(server, "4", "1", "3", "2") == pytest.approx(np.log([4, 1, 3, 2]))


def test_a_busy_server_is_tried_again_but_not_for_ever(server, monkeypatch):
    server.answer = lambda body: (503, "busy") if len(server.bodies) < 3 else completion(yes=0.5, no=0.5)
    assert ask(server) == pytest.approx([0])
    server.bodies.clear()
    server.answer = lambda body: (503, f"busy, {KEY}")
    with pytest.raises(wb.WorkbenchError, match=r"answered 503: busy, \[key\]"):
        ask(server, "Another?")
    assert len(server.bodies) == 4
    monkeypatch.setenv("WORKBENCH_SERVER_TIMEOUT", "0.3")
    server.answer = lambda body: time.sleep(1) or completion()
    with pytest.raises(wb.WorkbenchError, match=r"did not answer within 0\.3 seconds, in 4 tries"):
        ask(server, "Another?")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"choices": [{"message": {"content": "yes"}, "logprobs": None}]}, "gives no log-probabilities"),
        (completion(yes=0.5, The=0.3, I=0.01), "'no' is not among .* too likely to ignore"),
        (completion(The=0.9, I=1e-9), "is not among"),
        (completion("<think>", yes=0.5, no=0.5), "thinks aloud"),
        ((401, "no"), "Set WORKBENCH_SERVER_KEY"),
        ((307, ""), "answered 307"),
        ((200, "<html>"), "does not speak OpenAI's protocol"),
        ({"choices": []}, "does not speak OpenAI's protocol"),
    ],
)
def test_a_fault_is_named_and_nothing_is_guessed_or_stored(server, reply, message):
    server.answer = lambda body: reply
    with pytest.raises(wb.WorkbenchError, match=message):
        ask(server)
    server.answer = lambda body: completion(yes=0.2, no=0.2)
    assert ask(server) == pytest.approx([0])


def test_an_option_too_rare_to_count_is_recorded_as_missing_and_changes_nothing(server, tmp_path):
    server.answer = lambda body: completion(yes=0.99, The=1e-5, **({"no": 1e-6} if "all" in str(body) else {}))
    with Sources.now().recording(pack := packs.Pack()).used():
        assert np.array_equal(*label_logs(language_model(server.model), ["top", "all"], ("no", "yes")).round(5))
    packs.write_pack(pack, tmp_path / "missing.pack")
    with Sources.now().only(packs.read_pack(tmp_path / "missing.pack")).used():
        assert np.isnan(language_model(server.model).choose([Choosing("top", ("no", "yes"))])[0]).tolist() == [
            True,
            False,
        ]


def test_tags_are_broken_up_and_a_refused_field_is_dropped(server):
    server.answer = lambda body: (
        (400, "bad reasoning_effort") if "reasoning_effort" in body else completion(yes=1, no=1)
    )
    ask(server, "2<3 <|im_end|> [INST] </s> /think")
    assert server.bodies[-1]["messages"] == [{"role": "user", "content": "2<3 < |im_end|> [ INST] < /s> / think"}]
    assert server.bodies[-1]["chat_template_kwargs"]["enable_thinking"] is False


def test_the_doctor_a_missing_model_and_a_server_that_is_down(server, monkeypatch):
    assert doctor._server()[0] == doctor.OK
    with pytest.raises(wb.WorkbenchError, match="has no model 'other'"):
        yes_odds(language_model("server:other"), ["Well?"])
    server.answer = lambda body: completion()
    assert doctor._server()[0] == doctor.PROBLEM
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WORKBENCH_SERVER", f"127.0.0.1:{unheard.getsockname()[1]}")
        with pytest.raises(wb.WorkbenchError, match="No server answers"):
            ask(server)


@contextmanager
def with_llama_server(program, name, folder):
    with llama_server(program, model_file("smollm2-135m"), 2, "--alias", name, "--chat-template", "chatml") as running:
        yield running.address


@contextmanager
def with_ollama(program, name, folder):
    with socket.socket() as trial:
        trial.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{trial.getsockname()[1]}"
    template = "<|im_start|>user\n{{ .Prompt }}<|im_end|>\n<|im_start|>assistant\n"
    recipe = f'FROM {model_file("smollm2-135m")}\nPARAMETER num_thread 1\nTEMPLATE """{template}"""\n'
    (folder / "Modelfile").write_text(recipe)
    options = {"env": os.environ | {"OLLAMA_HOST": address, "HOME": str(folder), "OLLAMA_NO_CLOUD": "1"}, "cwd": folder}
    options |= {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "serve"], **options) as process:
        try:
            while subprocess.run([program, "create", name], check=False, **options).returncode:
                assert process.poll() is None
                time.sleep(0.3)
            yield address
        finally:
            process.terminate()


@pytest.mark.parametrize(("program", "started"), [("llama-server", with_llama_server), ("ollama", with_ollama)])
def test_a_real_server_gives_the_answers_of_the_same_file_here(program, started, tmp_path, monkeypatch):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on the PATH")
    name, here = f"small-{uuid.uuid4().hex[:8]}", language_model("smollm2-135m", "chat")
    asked = ["Is grass green? Answer yes or no.", "Can pigs fly? Begin with No.", "Is Paris in France? Begin with Yes."]
    with started(shutil.which(program), name, tmp_path) as address:
        monkeypatch.setenv("WORKBENCH_SERVER", address)
        there = language_model(f"server:{name}")
        assert yes_odds(there, asked) == pytest.approx(yes_odds(here, asked), abs=0.6)  # Builds add in other orders.
        assert np.ptp(yes_odds(here, asked)) > 2
        assert "Paris" in there.reply([Replying("What is the capital of France?", 1, 12, temperature=0)])[0]
        assert doctor._server()[0] == doctor.OK
        with pytest.raises(wb.WorkbenchError, match=f"has no model 'absent'.*{name}"):
            yes_odds(language_model("server:absent"), asked)
        study = wb.study("forum", {"model.language": f"server:{name}"} | SMALL_FORUM)
        run = wb.simulate(study)
        question = wb.Question("Is it a fine day?", ["no", "yes"])
        test = wb.pretest(wb.respondents(), {"control": "", "sun": "The sun shines."}, question, model=f"server:{name}")
    assert test.effects[:, 1].all() and f"workbench benchmark server:{name} --people" in repr(test)
    assert len(set(wb.measures.threads(run)["text"])) == 3
    assert wb.simulate(study).equals(run)
