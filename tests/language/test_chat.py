"""Chat prompting: templates, special tokens, balance, and which studies get it."""

import json

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from tiny_models import SPECIAL, tiny_model

import workbench as wb
from workbench.language import chat
from workbench.language.catalogue import model_file
from workbench.language.chatting import label_logs, option_logs, reply_lines
from workbench.language.library import llama
from workbench.language.model import language_model
from workbench.language.protocol import Choosing, Replying
from workbench.language.runtime import LlamaBackend

TURN = "<user>{{ messages[-1].content }}<model>"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("chat") / "tiny.gguf")


@pytest.fixture(scope="module")
def backend(tiny):
    return LlamaBackend(tiny)


@pytest.mark.parametrize(
    ("template", "before", "after"),
    [
        ("<system>Today: {{ strftime_now('%d %B') }}\nBe brief." + TURN, "<system>Be brief.<user>", "<model>"),
        ("Be brief. It is {{ date_string | default('1 May') }}." + TURN, "Be brief.<user>", "<model>"),
        (TURN + "{% if enable_thinking is false %}<done>{% endif %}", "<user>", "<model><done>"),
        (TURN + "<think>\n\n", "<user>", "<model><think>\n\n</think>\n\n"),
        ("{% if '/system_override' not in messages[0].content %}June 2025{% endif %}" + TURN, "<user>", "<model>"),
        ("{%- generation %}{% endgeneration -%}{{ bos_token }}" + TURN, "<s><user>", "<model>"),
    ],
)
def test_a_template_gives_no_date_and_no_thinking(template, before, after):
    assert chat.rendered(template, "<s>") == (before, after)


@pytest.mark.parametrize(
    "template", ["{{ raise_exception('no') }}", "{% if %}", "nothing", "{{ ''.__class__.__mro__ }}"]
)
def test_a_template_that_cannot_be_used_says_so(template):
    with pytest.raises(wb.WorkbenchError, match="prompting=plain"):
        chat.rendered(template)


@given(
    st.lists(st.sampled_from([*SPECIAL, "<", "[", "s>", "/", "INST]", "a", " ", "{{ 1 }}"]), min_size=1).map("".join)
)
def test_no_text_becomes_a_special_token(backend, text):
    def special(tokens):
        return [backend.vocabulary.special[token] for token in tokens if token in backend.vocabulary.special]

    assert special(backend.prompt(Replying(text, 0))) == ["<s>", "[INST]", "[/INST]"]
    assert special(backend.vocabulary.text(text, first=False)) == []


def test_a_reply_never_opens_a_thought(backend):
    replies = [text for _, text in backend.reply([Replying("a cat", seed, 60, 5.0) for seed in range(64)])]
    assert "<think>" not in "".join(replies)
    assert backend.vocabulary.piece(list(SPECIAL).index("<think>")) == b"<think>"


def test_the_real_models_choice_is_what_the_library_gives_for_the_same_chat():
    message, path = "What is the capital of France? Answer in one word.", model_file("smollm2-135m")
    plain = llama().Llama(str(path), n_ctx=64, logits_all=True, flash_attn=True, verbose=False)
    text = f"<|im_start|>user\n{message}<|im_end|>\n<|im_start|>assistant\n"
    plain.eval(tokens := plain.tokenize(text.encode(), add_bos=False, special=True))
    after = np.exp(log_softmax(plain.scores[len(tokens) - 1]))
    expected = sum(after[plain.tokenize(word, add_bos=False)[0]] for word in (b"The", b" The", b"the", b" the"))
    model = language_model("smollm2-135m", "chat")
    assert np.exp(model.choose([Choosing(message, ("the",))])[0]) == pytest.approx([expected], rel=0.02)
    assert "Paris" in reply_lines(model, [message], [0], temperature=0)[0]


@pytest.mark.parametrize("count", [2, 5])
def test_a_liking_for_early_letters_cancels_over_the_orders(scripted, count):
    options = [f"option {n}" for n in range(count)]
    model = scripted(lambda message, letter: (f"{letter}) option 1" in message) - 0.7 * (ord(letter) - 65), chats=True)
    (logs,) = option_logs(model, [("Options:", "Which?")], options)
    assert logs - logs[0] == pytest.approx(np.eye(count)[1], abs=0.01)
    (one_order,) = label_logs(model, model.prompts[:1], "ABCDE"[:count])
    assert one_order - one_order[0] != pytest.approx(np.eye(count)[1], abs=0.5)


def test_chat_is_the_default_for_a_model_with_a_template_but_smollm2(tiny, tmp_path):
    plain = [tiny_model(tmp_path / "bare.gguf", template=None), "smollm2-135m"]
    plain += [tiny_model(tmp_path / "SmolLM2-Instruct.gguf", template=TURN)]
    assert not any(language_model(str(name)).chats for name in plain)
    assert all(language_model(str(name)).chats for name in (tiny, "smollm3-3b", "server:any"))
    assert not language_model(str(tiny), "plain").chats
    with pytest.raises(wb.WorkbenchError, match="no chat template"):
        language_model(str(plain[0]), "chat").reply([Replying("a", 0)])


def test_what_the_release_stored_stays_plain_and_replays(tiny, tmp_path):
    small = {"model.language": str(tiny), "scenario.agents": 4, "simulator.steps": 1, "scenario.persona": "a cat"}
    run = wb.simulate(wb.study("dictator", small | {"model.prompting": "plain"}))
    settings = json.loads(run.attrs["study"])
    for added in ("prompting", "chat"):
        del settings["model"][added]
    wb.save(run.assign_attrs(study=json.dumps(settings)), tmp_path / "old.nc")
    (tmp_path / "old.yaml").write_text(yaml.safe_dump({"format_version": 1, **settings}))
    for stored in (wb.load(tmp_path / "old.nc"), tmp_path / "old.yaml"):
        assert wb.simulate(wb.study(stored))["response"].equals(run["response"])
    assert not wb.simulate(wb.study("dictator", small))["response"].equals(run["response"])
