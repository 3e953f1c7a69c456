import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from helpers import SAMPLES, preset

import workbench as wb
from workbench.language.catalogue import model_file
from workbench.people import reading
from workbench.people.learning import features
from workbench.people.learning.examples import read_examples

THINGS = ["bus", "park", "school", "clinic", "library", "market", "pool", "museum"]
REVIEWS = pd.DataFrame(
    [(f"The {thing} is {word}.", outcome, thing) for thing in THINGS for word, outcome in (("awful", 0), ("great", 1))],
    columns=["text", "outcome", "group"],
)
SMALL, LIKED = "smollm2-135m", "Is the writer pleased?"
pytestmark = pytest.mark.filterwarnings("ignore:It did not help")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def numbered(seed=0):
    """Texts that hold two numbers, whose sum is the outcome."""
    a, b = np.random.default_rng(seed).integers(0, 50, (2, 160))
    return pd.DataFrame(
        {"text": [f"a={x} b={y}" for x, y in zip(a, b, strict=True)], "outcome": a + b, "group": np.arange(160) // 4}
    )


def knows_each_number(message, label):
    asked = re.search(r"Is (\w) high", message)
    return (label == "yes") * int(re.search(rf"{asked[1]}=(\d+)", message)[1]) / 10 if asked and "=" in message else 0


def test_a_search_finds_the_combination_and_a_pretest_then_uses_it(scripted, parties):
    model = scripted(knows_each_number, chats=True)
    better = wb.learn(model.name, numbered(), method="prompts", question=["Is a high?", "Is it Tuesday?", "Is b high?"])
    assert better.helped and better.table["error"].is_monotonic_decreasing
    assert better.lesson.rule.prompts == pytest.approx({"Is a high?": 10, "Is b high?": 10}, rel=0.01)
    question = wb.Question("Is a high?", ["no", "yes"], scores=[0, 100])
    row = wb.pretest(parties, {"x": "a=1 b=2", "y": "a=11 b=22"}, question, model=better).summary().loc["y"]
    assert row["low"] < row["effect"] == pytest.approx(30, abs=0.1) and row["high"] < 31
    with pytest.warns(wb.WorkbenchWarning, match="for another question"):
        wb.ask(parties, {"q": question}, model=better)


def test_held_out_outcomes_change_the_report_and_never_the_rule(scripted):
    name, rows = scripted(knows_each_number, chats=True).name, numbered()
    options = {"method": "prompts", "question": ["Is a high?", "Is b high?"], "held_out": range(10)}
    spoiled = rows.assign(outcome=rows["outcome"].where(rows["group"] >= 10, 100 - rows["outcome"]))
    with pytest.warns(wb.WorkbenchWarning, match="did not help"):
        first, second = (wb.learn(name, each, **options) for each in (rows, spoiled))
    assert first.lesson.rule == second.lesson.rule and (first.helped, second.helped) == (True, False)
    assert second.endswith("prompts-2.json")


def test_what_marks_only_a_group_cannot_be_learned():
    """Split by row, this would seem to be learned perfectly."""
    levels = dict(zip(THINGS, np.random.default_rng(0).normal(size=8), strict=True))
    assert not wb.learn(SMALL, REVIEWS.assign(outcome=REVIEWS["group"].map(levels))).helped


def test_personas_beat_each_persons_own_mean(scripted):
    def sums_up(request):
        return "I like cats." if re.search(r'cats \d+": yes', request.message) else "I like dogs."

    def likes(message, label):
        return (label == "yes") * 3 * (message.count("cats") == 2 or message.count("dogs") == 2)

    rows = [
        (f"{pet} {n}", pet == own, n, own) for n in range(12) for pet in ("cats", "dogs") for own in ("cats", "dogs")
    ]
    examples = pd.DataFrame(rows, columns=["text", "outcome", "group", "person"])
    better = wb.learn(scripted(likes, sums_up, True).name, examples, method="personas", question="Do they like it?")
    assert better.helped and better.table["error"].round(1).tolist() == [0.5, 0.5, 0]
    assert better.predict(["cats 99", "dogs 99"], person="dogs").round().tolist() == [0, 1]
    assert better.people.descriptions["cats"] == "someone who says: I like cats."


@pytest.mark.slow
@pytest.mark.parametrize("method", ["readout", "prompts", "personas", "steering", "lora"])
def test_each_method_on_the_real_model_gives_a_name_that_works_elsewhere(method):
    if method == "lora":
        pytest.importorskip("torch", reason="the train extra is not installed")
    better = wb.learn(SMALL, REVIEWS.assign(person="Ann"), method=method, question=LIKED)
    assert better.table.index.tolist() == ["ignoring the text", "before", "after"]
    assert better.table.loc["ignoring the text", "error"] == 0.5
    texts, loaded = ["The zoo is awful.", "The zoo is great."], wb.load(f"{method}.json")
    assert loaded == better == pickle.loads(pickle.dumps(better))
    assert loaded.predict(texts).equals(better.predict(texts))
    assert json.loads(loaded.lesson.model_dump_json())["format_version"] == 1
    plain, taught = (preset("dictator", model__language=name).model.loaded() for name in (SMALL, better))
    assert (plain.digest != taught.digest) == (method in ("steering", "lora"))
    if method == "readout":
        assert better.table.loc["after", "error"] < 0.1


@pytest.mark.slow
def test_the_trainer_computes_what_llama_cpp_does_before_and_after_training(tmp_path):
    torch = pytest.importorskip("torch", reason="the train extra is not installed")
    from workbench.language import training

    model = f"{SMALL}:f16"  # With quantised weights, llama.cpp rounds its activations too.
    messages = [features.message(text, LIKED) for text in REVIEWS["text"][:6]]
    tokens, network = training.tokenised(model_file(model), messages), training.AdaptedModel(model_file(model))
    plain = reading.odds(reading.chat_model(model), messages)
    assert network.odds(*tokens).tolist() == pytest.approx(plain, abs=0.03)
    torch.manual_seed(0)
    for _, up in network.adapter.values():
        up.data.normal_(0, 0.5)
    network.write(tmp_path / "random.gguf")
    adapted = reading.odds(reading.chat_model(f"{model} + {tmp_path / 'random.gguf'}"), messages)
    assert network.odds(*tokens).tolist() == pytest.approx(adapted, abs=0.03)
    assert np.abs(adapted - plain).max() > 5 * 0.03  # So an adapter that was ignored would be noticed.
    training.train_adapter(model, messages * 10, np.array([1, 0] * 30), tmp_path / "contrary.gguf", 0)
    contrary = reading.odds(reading.chat_model(f"{model} + {tmp_path / 'contrary.gguf'}"), messages)
    assert contrary[::2].min() > contrary[1::2].max()


@pytest.mark.parametrize(
    ("examples", "options", "message"),
    [
        (REVIEWS, {"method": "redout"}, "Did you mean 'readout'"),
        (REVIEWS, {"method": "prompts"}, "yes-no questions"),
        (REVIEWS, {"method": "personas", "question": LIKED}, "column named person"),
        (REVIEWS, {"path": "better.pkl"}, r"in \.json"),
        (REVIEWS.drop(columns="group"), {}, "no column 'group'"),
        (REVIEWS[:8], {}, "a fair test needs 8"),
        (REVIEWS.assign(outcome="high"), {}, "plain number"),
        (REVIEWS.assign(outcome=1), {}, "nothing to learn"),
        (REVIEWS.assign(group=range(16)), {"within": True}, "only one"),
    ],
)
def test_bad_examples_say_what_to_do(examples, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.learn(SMALL, examples, **options)


def test_outcomes_are_read_as_spreadsheets_write_them(tmp_path, capsys):
    (tmp_path / "de.csv").write_text("text;outcome;group\na;\u22120,25;1\nb;1.200,5;1\nc;NA;1\nd;Yes;2\n", "utf-8")
    assert read_examples(tmp_path / "de.csv")["outcome"].tolist() == [-0.25, 1200.5, 1]
    assert "Dropped 1 row" in capsys.readouterr().err


def test_the_shipped_read_out_and_the_stored_sample_open(tmp_path):
    attention = wb.load("attention")
    assert attention == "smollm3-3b + attention" and attention.helped and "CC BY 4.0" in repr(attention)
    assert attention.predict(["A headline.", "", "Another one."]).isna().tolist() == [False, True, False]
    low, high = wb.load(SAMPLES / "lesson-v1.json").predict(["The zoo is awful.", "The zoo is great."])
    assert low < 0.3 < 0.7 < high
    (tmp_path / "cut.json").write_bytes((SAMPLES / "lesson-v1.json").read_bytes()[:99])
    with pytest.raises(wb.WorkbenchError, match="damaged"):
        wb.load(tmp_path / "cut.json")
