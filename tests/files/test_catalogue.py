import numpy as np
import pandas as pd
import pytest
from helpers import command, shared

import workbench as wb
from workbench.files import catalogue


@pytest.mark.slow
def test_every_history_opens_with_its_credit_and_two_statements():
    listed = wb.histories()
    assert listed["tables"].sum() == 125
    assert listed["country"].value_counts().drop("United States").to_dict() == {"Germany": 3, "Chile": 2, "Ireland": 1}
    for name, row in listed.iterrows():
        history = wb.history(name)
        assert (history.sizes["time"], history.sizes["answer"]) == (row["waves"], row["answers"])
        assert history.attrs["credit"]
        np.testing.assert_allclose(history["share"].sum("answer").values[history["n"].values > 0], 1)
        topic = wb.study("opinion-change", {"scenario.topic": history.attrs["topic"]}).scenario.topic
        assert topic.pairs
        assert len(topic.labels) == row["answers"]
    assert "NC" in wb.history("germany-immigration").attrs["credit"]


def test_a_question_agrees_with_the_same_one_tabulated_apart():
    tabled, plain = wb.history("gss-gunlaw"), wb.history("gss-guns").sel(time=slice(None, 2018))
    np.testing.assert_allclose(tabled["share"].sel(group=plain["group"]), plain["share"], atol=2e-4)


def test_cohorts_add_up_to_about_the_parties():
    history = wb.history("gss-fefam")
    by_cohort = history["cohort_share"].weighted(history["cohort_size"]).mean("cohort")
    assert abs(by_cohort - history["share"].weighted(history["n"]).mean("group")).max() < 0.025


def test_the_models_readings_agree_in_direction_with_the_statements():
    """A pair of statements written the wrong way round would put the parties on the wrong sides."""
    read = pd.read_csv(catalogue.bundled("datasets", "catalogue", "readings.csv"), index_col="name")
    real = {}
    for name in read.index:
        late = wb.history(name)["share"].isel(time=slice(-4, None)).mean("time")
        means = late @ late["answer"].copy(data=np.linspace(-1, 1, late.sizes["answer"]))
        real[name] = (means.sel(group="Republican") - means.sel(group="Democrat")).item()
    divisive = pd.Series(real).loc[lambda gaps: gaps.abs() > 0.3]
    assert len(divisive) > 15
    assert (np.sign(read["Republican"] - read["Democrat"])[divisive.index] == np.sign(divisive)).mean() > 0.85


def test_shipped_tables_are_the_sources():
    source = pd.read_csv(shared("figures", "gss", "by-cohort.csv.gz")).query("item == 'grass' and group == 'All'")
    cells = wb.history("gss-grass")["cohort_share"].to_series()[
        pd.MultiIndex.from_frame(source[["time", "cohort", "answer"]])
    ]
    np.testing.assert_allclose(cells, source["share"], atol=2e-3)


def test_search_takes_words_as_words():
    assert {"gss-trust", "germany-trust-parliament"} <= set(wb.histories("TRUST").index)
    assert wb.histories("marijuana legal").index.tolist() == ["gss-marijuana", "gss-grass"]
    assert wb.histories("(rust.*[").empty
    assert "gss-cappun" in command("histories", "death").stdout
    with pytest.raises(wb.WorkbenchError, match=r"Did you mean 'gss-trust'\? wb.histories"):
        wb.history("gss-trusts")


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("taxes", "gss-tax"),
        ("Gun control", "gss-gunlaw"),
        ("racism", "gss-racdif1"),
        ("homosexuality", "gss-spkhomo"),
        ("capital punishment", "gss-cappun"),
        ("healthcare", "gss-helpsick"),
        ("wars", "gss-uswary"),
    ],
)
def test_a_subject_is_found_by_its_everyday_name(words, name):
    assert name in (found := wb.histories(words).index) and len(found) < 35
