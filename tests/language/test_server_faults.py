"""What real servers do wrong, on a mock."""

import json
import math
import threading
import time
import uuid
from types import SimpleNamespace

import pytest
from serving import serving

import workbench as wb
from workbench.language.chatting import reply_lines, yes_odds
from workbench.language.model import language_model
from workbench.progress import Stopped, Watcher, watched

FORUM = {"scenario.agents": 10, "simulator.steps": 1}


def completion(content="Yes.", yes=0.6, **more):
    top = [{"token": "yes", "logprob": math.log(yes)}, {"token": "no", "logprob": math.log(0.3)}]
    return {"choices": [{"message": {"content": content}, "logprobs": {"content": [{"top_logprobs": top}]}}], **more}


@pytest.fixture
def ollama(monkeypatch):
    """`answer` takes the message, and gives a reply or a (status, text, headers)."""
    name = uuid.uuid4().hex
    state = SimpleNamespace(model=f"server:{name}", digest=name * 2, asked=[], answer=lambda message: completion())

    def answer(request, body):
        if request.path == "/v1/models":
            reply = {"data": [{"id": f"{name}:latest"}]}
        elif request.path == "/api/tags":
            reply = {"models": [{"name": f"{name}:latest", "digest": state.digest}]}
        else:
            state.asked.append(message := json.loads(body)["messages"][-1]["content"])
            reply = state.answer(message)
        return reply if isinstance(reply, tuple) else (200, json.dumps(reply).encode(), {})

    with serving(answer) as address:
        monkeypatch.setenv("WORKBENCH_SERVER", address)
        yield state


def ask(ollama, *messages):
    return yes_odds(language_model(ollama.model), messages or ["Well?"])


def test_another_model_under_the_same_name_is_asked_afresh(ollama, monkeypatch):
    assert ask(ollama) == pytest.approx([math.log(2)])
    ollama.digest, ollama.answer = uuid.uuid4().hex * 2, lambda message: completion(yes=0.3)
    assert ask(ollama) == pytest.approx([0])
    monkeypatch.delenv("WORKBENCH_SERVER")
    assert ask(ollama) == pytest.approx([0])  # With the server gone, the latest replays.


@pytest.mark.slow
def test_a_package_gives_the_servers_own_digest_and_does_not_credit_llama_cpp(ollama, tmp_path):
    run = wb.simulate(
        wb.study("dictator", {"model.language": ollama.model, "scenario.agents": 8, "simulator.steps": 1})
    )
    wb.export.replication(run, tmp_path / "package")
    said = "".join(
        (tmp_path / "package" / name).read_text("utf-8") for name in ("versions.txt", "citations.md", "audit.md")
    )
    assert ollama.digest in said and "SHA-256" not in said and "llama.cpp" not in said


def test_scores_that_are_not_numbers_are_never_stored(ollama):
    ollama.answer = lambda message: completion(yes=math.nan)
    with pytest.raises(wb.WorkbenchError, match="not numbers"):
        ask(ollama)
    ollama.answer = lambda message: completion()
    assert ask(ollama) == pytest.approx([math.log(2)])


@pytest.mark.parametrize(("words", "tokens"), [(1000, 300), (2400, 2048)])
def test_a_prompt_that_the_server_cut_short_is_refused(ollama, words, tokens):
    ollama.answer = lambda message: completion(usage={"prompt_tokens": min(len(message), tokens)})
    assert len(ask(ollama, "Is this short?")) == 1
    with pytest.raises(wb.WorkbenchError, match="cut it short"):
        ask(ollama, "word " * words)


def test_untagged_thinking_never_becomes_an_agents_line(ollama):
    ollama.answer = lambda message: completion("Okay, the user is asking me something. Let me think.")
    with pytest.raises(wb.WorkbenchError, match="thinks aloud"):
        reply_lines(language_model(ollama.model), ["Greet a neighbour."], [1])


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(ollama, monkeypatch):
    waits, limited = [], iter([True])
    ollama.answer = lambda message: (429, b"slow down", {"Retry-After": 40}) if next(limited, False) else completion()
    wait = threading.Event.wait
    monkeypatch.setattr(
        threading.Event,
        "wait",
        lambda event, seconds=None: waits.append(seconds) if seconds == 40 else wait(event, seconds),
    )
    assert len(ask(ollama)) == 1 and waits == [40]
    ollama.answer = lambda message: (429, b"slow down", {"Retry-After": 86400})
    with pytest.raises(wb.WorkbenchError, match="a wait of over 300 seconds"):
        ask(ollama, "Another?")


def test_after_stop_no_further_request_is_sent(ollama):
    ask(ollama)
    watcher = Watcher()
    ollama.answer = lambda message: watcher.stop.set() or (503, b"busy", {"Retry-After": 1})
    with watched(watcher), pytest.raises(Stopped):
        ask(ollama, *map(str, range(30)))
    time.sleep(1.2)
    assert len(ollama.asked) == len(set(ollama.asked)) <= 10


def test_a_reply_has_a_limit_of_length(ollama):
    ollama.answer = lambda message: completion("x" * 5_000_000)
    with pytest.raises(wb.WorkbenchError, match="4 MiB, the limit"):
        ask(ollama)


@pytest.mark.slow
def test_and_of_time_though_it_never_falls_silent(ollama, monkeypatch):
    class Drip:
        def __len__(self):
            return 1000

        def __iter__(self):
            for _ in range(20):
                time.sleep(0.05)
                yield b" "

    monkeypatch.setenv("WORKBENCH_SERVER_TIMEOUT", "0.3")
    ollama.answer = lambda message: (200, Drip(), {})
    with pytest.raises(wb.WorkbenchError, match=r"did not answer within 0\.3 seconds"):
        ask(ollama)
