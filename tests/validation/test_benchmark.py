import re

import numpy as np
import pandas as pd
import pytest
from helpers import shared
from sklearn.metrics import log_loss

import workbench as wb
from workbench.files.actions import read_actions
from workbench.language.model import language_model
from workbench.validation import next_action, tasks
from workbench.validation.benchmark import _scored

ITEMS = [item for make in tasks.TASKS.values() for item in make()]


def oracle(items=ITEMS, knows_held_out=True):
    leans = {
        (item.prompt, item.pairs[0][1]): np.log(item.truth + 0.01) @ np.linspace(-1, 1, len(item.truth))
        for item in items
        if knows_held_out or not item.held_out
    }
    return lambda context, statement: leans.get((context, statement), 0.0)


def two_camps(people=20, items=16):
    """Even people agree with even items, and odd with odd."""
    rows = [
        (f"p{person}", f"Statement {item}", "agree" if (person + item) % 2 == 0 else "disagree")
        for person in range(people)
        for item in np.random.default_rng(person).permutation(items)
    ]
    return pd.DataFrame(rows, columns=["person", "item", "action"])


def by_analogy(context, option):
    seen, asked = re.findall(r'(\d+)"\nMy response: (\w+)', context), re.findall(r'(\d+)"\nMy response:$', context)
    if "My views: even" in context or "My views: odd" in context:
        seen = [("0", "agree" if "My views: even" in context else "disagree")]
    if not seen or not asked:
        return 0.0
    agrees = (seen[0][1] == "agree") == (int(seen[0][0]) % 2 == int(asked[0]) % 2)
    return 2.0 * ((option.strip() == "agree") == agrees)


def test_a_model_that_knows_nothing_ties_the_baseline_and_one_that_knows_people_beats_it(scripted):
    blank, wise = wb.benchmark(scripted().name), wb.benchmark(scripted(oracle()).name)
    assert list(blank.table.index) == ["survey prediction", "economic games", "opinion dynamics", "crisis behaviour"]
    assert np.allclose(blank.table[["ratio", "low", "high"]], 1)
    assert (wise.table["high"] < 1).all()
    assert np.allclose(wise.against(blank)["ratio"], wise.table["ratio"])
    assert set(blank.table["contamination"]) == set(wise.table["contamination"]) == {"not detected"}


def test_a_model_that_recites_is_flagged(scripted):
    figures = tasks.figures_of(ITEMS).set_index("prompt")["percent"].round().astype(int).to_dict()
    model = scripted(lambda context, continuation: 2.0 * (continuation == f" {figures.get(context)}%"))
    assert set(wb.benchmark(model.name).table["contamination"]) == {"flagged"}


def test_neither_the_gain_nor_the_examples_see_held_out_answers(scripted):
    items = list(tasks.survey_items())
    changed = [item._replace(truth=item.truth[::-1]) if item.held_out else item for item in items]
    first, second = scripted(oracle()), scripted(oracle())
    assert _scored(first, items, 0)[0] == _scored(second, changed, 0)[0] > 0
    assert not _scored(first, items, 3)[1].equals(_scored(second, changed, 3)[1])
    assert first.prompts == second.prompts and first.prompts[-1].count("I wrote") == 4


def test_examples_and_personas_help_a_model_that_can_use_them(scripted):
    def condense(request):
        item, action = re.search(r'(\d+)"\nMy response: (\w+)', request.prompt).groups()
        return "even" if (action == "agree") == (int(item) % 2 == 0) else "odd" + " ones"

    model = scripted(by_analogy, lambda request: condense(request) + " numbers.")
    plain, shown, described = (
        wb.benchmark(model.name, log=two_camps(), **o) for o in ({}, {"examples": 2}, {"personas": True})
    )
    assert plain.actions.loc["model", "log_loss"] == pytest.approx(np.log(2), abs=0.02)
    for better in (shown, described):
        assert better.actions.loc["model", ["f1", "js_divergence"]].tolist() == pytest.approx([1, 0], abs=0.01)
        assert better.against(plain).loc["next action", "high"] < 0.1


def test_the_scores_match_their_definitions():
    chances, truth = np.array([[0.8, 0.2], [0.4, 0.6], [1.0, 0.0]]), np.array([0, 0, 0])
    scores = next_action._scores(chances, truth, pd.Series(["a", "a", "b"]))
    assert scores["log_loss"] == pytest.approx(log_loss(truth, chances, labels=[0, 1]))
    assert scores["f1"] == pytest.approx((0.8 + 0) / 2)
    divergence = (np.log2(1 / 0.8) + 0.6 * np.log2(0.6 / 0.8) + 0.4 * np.log2(0.4 / 0.2)) / 2
    assert scores["js_divergence"] == pytest.approx(2 / 3 * divergence)


def test_text_is_scored_by_meaning_and_by_rare_words(scripted):
    posts = {
        "Cats?": "The cats purr loudly.",
        "Rain?": "The rain floods cellars.",
        "Tax?": "The tax hurts bakers.",
        "Sun?": "The sun burns.",
    }
    writing = pd.DataFrame({"person": "p0", "item": list(posts), "action": "write", "text": list(posts.values())})
    model = scripted(write=lambda request: posts[re.findall(r'"(\w+\?)"', request.prompt)[-1]])
    scores = wb.benchmark(model.name, log=pd.concat([two_camps(), writing])).actions[["cosine", "high_idf_jaccard"]]
    assert scores.loc["model"].tolist() == pytest.approx([1, 1])
    assert scores.loc["previous text", "cosine"] < 0.5 and scores.loc["previous text", "high_idf_jaccard"] == 0


def test_a_polis_export_reads_as_its_own_tallies():
    folder = shared("records", "polis-seattle")
    log, votes = read_actions(folder), pd.read_csv(folder / "votes.csv")
    comments = pd.read_csv(folder / "comments.csv").set_index("comment-id")
    others = votes[votes["voter-id"] != votes["comment-id"].map(comments["author-id"])]
    assert (log["text"] == "").sum() == len(others.drop_duplicates(["voter-id", "comment-id"]))
    assert (log["text"] != "").sum() == len(comments)
    assert set(log["action"]) == {"agree", "disagree", "pass", "write"}


def test_a_table_is_read_as_people_save_it(tmp_path):
    (tmp_path / "log.csv").write_bytes(
        "Person;Item;Action;Time\r\nZoë;B;Agree ;10\r\nZoë;A;AGREE;9\r\n".encode("utf-8-sig")
    )
    assert read_actions(tmp_path / "log.csv").to_numpy().tolist() == [
        ["Zoë", "A", "agree", ""],
        ["Zoë", "B", "agree", ""],
    ]
    for log, message in [
        (two_camps().drop(columns="item"), "no column 'item'"),
        (two_camps().assign(time="soon"), "Give every time"),
        (two_camps(items=4), "at least 8 choices"),
        (tmp_path, "has no votes"),
    ]:
        with pytest.raises(wb.WorkbenchError, match=message):
            wb.benchmark("smollm2-135m", log=log)


@pytest.mark.slow
def test_the_real_model_is_scored_on_a_task_and_a_log():
    model = language_model("smollm2-135m")
    gain, table = _scored(model, [item for item in ITEMS if item.family == "ultimatum"], 1)
    assert gain >= 0 and len(table) == 5 and table["error"].between(0, 1).all()
    scores, _ = next_action.next_action(model, read_actions(two_camps(2, 8)), 1, True)
    assert scores.loc["model", "log_loss"] > 0.3
