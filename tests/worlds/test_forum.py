import re
import zlib

import numpy as np
import pandas as pd
import pytest
from helpers import events, preset, shared
from sklearn.metrics import roc_auc_score

import workbench as wb


def unique_words(request):
    """Depends on every letter of the prompt, and repeats nothing from it."""
    code = zlib.crc32(f"{request.prompt}{request.seed}".encode())
    return f" member known as m{code}" if request.prompt.endswith("- a") else f"Words w{code}."


@pytest.fixture
def model(scripted):
    return scripted(write=unique_words)


def forum(model, **overrides):
    return preset("forum", **{"model__language": model.name, "scenario__agents": 30} | overrides)


def test_a_thousand_members_are_distinct_and_extend_a_smaller_population(model):
    large, small = (wb.simulate(forum(model, scenario__agents=n, simulator__steps=1)) for n in (1000, 40))
    assert len(set(large["name"].values)) == len(set(large["persona"].values)) == 1000
    assert large["persona"].values[:40].tolist() == small["persona"].values.tolist()
    with pytest.raises(wb.WorkbenchError, match="up to 1,000 agents"):
        wb.simulate(forum(model, scenario__agents=1001))


def test_a_model_that_repeats_itself_is_refused_with_a_remedy(scripted):
    with pytest.raises(wb.WorkbenchError, match="only 11 distinct personas"):
        wb.simulate(forum(scripted(write=lambda request: " man who likes trams")))


def test_threads_are_geometric_up_to_the_maximum_and_half_of_replies_are_by_newcomers(model):
    posts = events(wb.simulate(forum(model, environment__threads=60, simulator__steps=20, environment__max_replies=5)))
    threads = posts[posts["post"] < 15 * 60 * 100].sort_values("post").groupby(posts["post"] // 100)["agent"].agg(list)
    replies = threads.map(len) - 1
    assert replies.max() == 5
    assert replies.mean() == pytest.approx(sum(0.65**k for k in range(1, 6)), abs=0.15)
    assert np.mean([t[i] not in t[:i] for t in threads for i in range(2, len(t))]) == pytest.approx(0.5, abs=0.05)
    assert all(t[i] != t[i - 1] for t in threads for i in range(1, len(t)))


def test_a_writer_sees_only_their_own_persona_and_their_own_thread(model):
    run = wb.simulate(forum(model))
    thread_of = {row.text: row.post // 100 for row in events(run).itertuples()}
    prompts = [prompt for prompt in model.prompts if not prompt.endswith("- a")]
    assert len(prompts) == len(thread_of)
    for prompt in prompts:
        assert sum(f"{persona}," in prompt for persona in run["persona"].values) == 1
        assert len({thread_of[text] for text in re.findall(r"Words w\d+\.", prompt)}) <= 1


@pytest.mark.parametrize("speaker", ["same", "another", "described", "moderator"])
def test_a_what_if_changes_one_thread_from_that_post_on(model, speaker):
    study = forum(model, environment__replying=1, environment__max_replies=4, simulator__steps=6)
    plan = wb.interventions.Regenerate(102, speaker=speaker, description="a troll" if speaker == "described" else None)
    effect = wb.counterfactual(wb.simulate(study), plan)
    before, after = (events(run).set_index("post") for run in (effect.control, effect.treated))
    assert before.index[before["text"] != after["text"]].tolist() == [102, 103, 104]
    author = after["agent"][102]
    assert (author == before["agent"][102]) == (speaker == "same")
    assert effect.treated["bot"].values[author] == (speaker in ("described", "moderator"))
    assert any("Guest, a troll, replies" in prompt for prompt in model.prompts) == (speaker == "described")


def test_a_what_if_can_reopen_a_thread_and_gets_an_answer(model):
    plan = wb.interventions.Regenerate(1, speaker="moderator")
    treated = wb.counterfactual(forum(model, environment__replying=0), plan, replicates=1).treated
    assert events(treated, "reply")["post"].tolist() == [1, 2]
    with pytest.raises(wb.WorkbenchError, match="would come in step"):
        wb.counterfactual(forum(model), wb.interventions.Regenerate(9900))


def test_the_multiverse_keeps_the_opening_post_and_changes_who_answers(model):
    study = forum(model, environment__replying=1, simulator__steps=6)
    arms = wb.compare(study, wb.interventions.Multiverse(1), doses={"universe": [1, 2]}, replicates=1)
    tables = [events(run).set_index("post") for run in (arms.control, *arms.arms.values())]
    assert len({tuple(table["agent"].loc[[101, 102, 103]]) for table in tables}) == 3
    assert len({(table["text"][100], table["text"][3]) for table in tables}) == 1


def test_rules_that_bring_insults_raise_incivility(scripted):
    model = scripted(write=lambda r: "You stupid jerk." if "No rules" in r.prompt else "That sounds sensible to me.")
    study = forum(model, scenario__agents=10, simulator__steps=4)
    effect = wb.counterfactual(study, wb.interventions.Set({"environment.rules": ["No rules"]}), replicates=2)
    assert effect.summary().loc["incivility", "mean"] > 0.4
    assert effect.summary().loc["posts", "mean"] == 0


@pytest.mark.slow
def test_incivility_ranks_comments_as_people_labelled_them():
    table = pd.read_csv(shared("records", "toxicity.csv")).sample(200, random_state=0)
    scores = wb.measures.incivility(table["text"])
    assert roc_auc_score(table["toxic"], scores) > 0.8
    assert roc_auc_score(table["toxic"], np.roll(scores, 1)) < 0.6


@pytest.mark.slow
def test_the_real_model_peoples_a_forum_and_writes_threads():
    run = wb.simulate(preset("forum", scenario__agents=14, simulator__steps=3, environment__threads=2))
    posts = wb.measures.threads(run)
    assert len(set(run["persona"].values)) == 14
    assert posts["text"].nunique() == len(posts) > 6
    assert posts["incivility"].mean() == pytest.approx(wb.measures.outcomes(run)["incivility"].values[0, -1])
    assert wb.measures.language(run, sample=2)["distinct_1"].notnull().any()
