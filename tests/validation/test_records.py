"""The benchmark on records, with invented ones whose true sizes are known."""

import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import command, shared
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import workbench as wb
from workbench.validation.records import experiments, headlines, posts, scoring, surveys, votes


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("workbench.statistics._RESAMPLES", 40)


def write_records(folder, size):
    """Each text holds the number that a perfect reader would find. People add noise to it."""
    random, rows = np.random.default_rng(0), []
    for number, lean in enumerate(random.normal(size=5 * size).round(2)):
        yes = expit(random.normal(0, 0.5) + (0.6 * lean + random.normal(0, 0.3)) * np.array([-0.5, 0.5]))
        about = {"key": number, "wave": f"W{number % 6}", "question": f"Topic [{lean}]?", "options": '["no", "yes"]'}
        for group, share, n in zip(
            ["Democrat", "Republican", "All"], [*yes, yes.mean()], [500, 500, 1000], strict=True
        ):
            rows.append(about | {"ordinal": "[1, 2]", "group": group, "shares": json.dumps([1 - share, share]), "n": n})
    pd.DataFrame(rows).to_csv(folder / "survey_opinionqa500.csv", index=False)
    pushes = random.normal(size=3 * size).round(2)
    means = 0.5 + 0.05 * pushes + random.normal(0, 0.04, len(pushes))
    table = pd.DataFrame({"study": np.arange(len(pushes)) // 3, "text": [f"News [{push}]." for push in pushes]})
    table = table.assign(outcome="q", preamble="", question="Agree?", low=0, high=1, low_label="no", high_label="yes")
    table = table.assign(effect=means, shares=[json.dumps([1 - mean, mean]) for mean in means])
    table.to_csv(folder / "experiments_survey.csv.gz", index=False)
    sides = list(zip(["against", "none", "favor"], [-3, 0, 3], strict=True)) * (size // 6)
    rows = [(target, f"Post [{side + random.normal():.2f}]", stance) for target in "ab" for stance, side in sides]
    pd.DataFrame(rows, columns=["target", "text", "stance"]).to_csv(folder / "stance_semeval2016.csv", index=False)
    return folder


def reader(skill):
    def reads(message, label):
        number = re.search(r"\[(-?[\d.]+)\]", message)
        found = skill(float(number[1])) if number and label == "yes" else 0
        if "camp" in message:
            return (-found if "oppose" in message else found) - 1.5 * (label == "yes")
        return found * ('"yes"' in message and "Democrat" not in message)

    return reads, lambda request: "They oppose it." if "oppose" in request.message else "They support it.", True


def blind(number):
    return np.random.default_rng(int(abs(number) * 1000 + (number > 0))).normal()


@pytest.mark.slow
def test_a_good_reader_gets_the_true_sizes_and_honest_intervals_and_a_blind_one_fails(scripted, tmp_path):
    folder = write_records(tmp_path, 60)
    good, bad = (wb.benchmark(scripted(*reader(skill)).name, people=folder) for skill in (float, blind))
    scores, sizes = good.table["score"], good.accuracy.sizes
    assert sizes["party"].slope == pytest.approx(0.6, rel=0.15)
    assert sizes["effect"].slope == pytest.approx(0.05, rel=0.15)
    assert sizes["effect"].error == pytest.approx(0.04 * np.sqrt(2), rel=0.2)
    assert scores[good.table["measure"] == "coverage"].between(0.84, 0.95).all()
    assert scores["what that saves a pilot of 30"] == pytest.approx(2 * 0.25 / (2 * 0.04**2), rel=0.4)
    tasks = ["party gaps", "effects in survey experiments", "stance on new targets"]
    assert (good.table.loc[tasks, "low"] > 0.6).all() and (bad.table.loc[tasks[:2], "score"] < 0.25).all()
    assert bad.table.loc[tasks[2], "score"] < 0.8 and good.skipped == ["messages_upworthy"]
    question = wb.Question("Agree?", ["no", "yes"])
    row = wb.pretest(wb.respondents(), {"a": "", "b": "News [2]."}, question, model=good.model).summary().loc["b"]
    assert [row["effect"], row["high"] - row["effect"]] == pytest.approx(
        [2 * sizes["effect"].slope, sizes["effect"].margin]
    )


def test_a_studys_own_result_sets_neither_its_prediction_nor_its_interval():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"study": np.repeat(list("abcdef"), 3), "reading": random.normal(size=18), "held_out": True})
    table = table.assign(design=table["study"], real=table["reading"] + random.normal(size=18))
    spoiled = table.assign(real=table["real"].where(table["study"] != "a", 9 * table["real"]))
    first, second = (
        experiments.tested(each)[1].set_index("study")[["predicted", "margin"]] for each in (table, spoiled)
    )
    assert first.loc["a"].to_numpy() == pytest.approx(second.loc["a"].to_numpy())
    assert not np.allclose(first.loc["b"], second.loc["b"])


def test_auc_agrees_with_scikit_learn():
    scores, labels = np.random.default_rng(0).integers(0, [[5], [2]], (2, 50))
    assert posts.auc(scores, labels == 1) == pytest.approx(roc_auc_score(labels, scores))


@pytest.mark.parametrize(("skill", "helps"), [(float, True), (lambda number: 0.0, False)])
def test_words_help_with_the_next_vote_only_if_they_are_read(skill, helps, scripted):
    random, findings = np.random.default_rng(0), scoring.Findings()
    items = random.normal(size=20).round(2)
    rows = [
        (str(person), f"Item [{item}]", "agree" if random.random() < expit(2 * side * item) else "disagree", "")
        for person, side in enumerate(random.normal(size=60))
        for item in random.permutation(items)
    ]
    log = pd.DataFrame(rows, columns=["person", "item", "action", "text"])
    votes.score(scripted(*reader(skill)), votes.prepared(log), findings)
    assert (findings.rows["next vote, less that of the rates"]["high"] < -0.02) == helps


@pytest.mark.slow
def test_the_command_on_the_real_model(tmp_path, cache):
    folder = write_records(tmp_path, 6)
    (folder / "survey_opinionqa500.csv").unlink()
    rows = [
        (n, 1, f"{word} news", 1000, clicks + n, n, 0)
        for n in range(20)
        for word, clicks in (("Dull", 5), ("Wild", 30))
    ]
    columns = ["test_id", "image", "headline", "impressions", "clicks", "week", "doubtful"]
    table = pd.DataFrame(rows, columns=columns)
    table.assign(headline=table["headline"] + table["week"].map(" {}".format)).to_csv(folder / "messages_upworthy.csv")
    own = tmp_path / "cache"  # So that other tests still meet an unmeasured model.
    shutil.copytree(cache, own, symlinks=True, ignore=lambda folder, names: set(names) - {"models", "downloads"})
    done = command(
        "benchmark", "smollm2-135m", f"--people={folder}", "--quick", env=os.environ | {"WORKBENCH_CACHE": str(own)}
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"read-out alone +r +0\.9", done.stdout) and "stance on new targets" in done.stdout


def test_bad_records_are_refused_before_the_model_is_asked(scripted, tmp_path):
    model = scripted(chats=True)
    with pytest.raises(wb.WorkbenchError, match="has none of"):
        wb.benchmark(model.name, people=tmp_path)
    (write_records(tmp_path, 6) / "messages_upworthy.csv").write_text("headline\nHello\n")
    with pytest.raises(wb.WorkbenchError, match="lacks the columns"):
        wb.benchmark(model.name, people=tmp_path)
    assert model.prompts == []


def test_the_real_records_give_their_published_figures():
    folder = shared("records", "people")
    items = surveys.read(folder / "survey_opinionqa500.csv.gz", quick=False)
    blind_errors = [np.abs(item.shares[party] - item.total).sum() / 2 for item in items for party in surveys.PARTIES]
    assert np.mean(blind_errors) == pytest.approx(0.111, abs=0.003)
    table = experiments.read(folder / "experiments_survey.csv.gz", quick=False)
    assert table["effect"].corr(table["pred_gpt4"]) == pytest.approx(0.83, abs=0.01)
    rows = headlines.read(folder / "messages_upworthy.csv.gz", quick=False)
    assert rows.groupby("study")["held_out"].nunique().max() == 1
