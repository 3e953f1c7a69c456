import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xarray as xr
from helpers import command

import workbench as wb

BOTH = {"weight": "w", "birth_year": "born", "ideology": "lr"}


@pytest.fixture
def survey():
    random, rows = np.random.default_rng(3), 600
    return pd.DataFrame(
        {
            "time": random.choice([2010, 2000, 2020], rows, p=[0.45, 0.45, 0.1]),
            "group": random.choice(["Right", "Left"], rows),
            "answer": random.choice([1, 2, 3, np.nan], rows),
            "w": random.lognormal(size=rows),
            "born": np.where(random.random(rows) < 0.05, np.nan, random.integers(1928, 1983, rows)),
            "lr": random.choice([*range(1, 8), np.nan], rows),
        }
    )


@pytest.mark.parametrize(("by", "smallest"), [("cohort", 10), ("ideology", 20)])
def test_shares_and_sizes_are_those_of_pandas(survey, by, smallest):
    history = wb.history(survey, **BOTH)
    sides = pd.cut(survey["lr"], [0, 3, 4, 7], labels=["Liberal", "Moderate", "Conservative"])
    people = survey.assign(cohort=survey["born"] // 10 * 10, ideology=sides).dropna(subset=["answer", by])
    cells = people.groupby(["time", by], observed=True)
    assert cells.size().min() < smallest <= cells.size().max()
    for (time, name), members in cells:
        found, weights = history.sel({"time": time, by: name}), members["w"]
        if len(members) < smallest:
            assert found[f"{by}_share"].isnull().all()
            assert found[f"{by}_n"] == 0
        else:
            expected = [weights[members["answer"] == answer].sum() / weights.sum() for answer in (1, 2, 3)]
            np.testing.assert_allclose(found[f"{by}_share"], expected)
            assert found[f"{by}_n"].item() == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    assert history[f"{by}_share"].dims == ("time", by, "answer")


def test_cohort_sizes_and_groups_means(survey):
    history, people = wb.history(survey, **BOTH), survey.dropna(subset="answer")
    sizes = pd.crosstab(people["time"], people["born"] // 10 * 10, people["w"], aggfunc="sum", normalize="index")
    np.testing.assert_allclose(history["cohort_size"], sizes)
    assert history["cohort"].values.tolist() == list(range(1920, 1990, 10))
    assert history["ideology"].values.tolist() == ["Liberal", "Moderate", "Conservative"]
    for (time, group), members in people.dropna(subset="lr").groupby(["time", "group"]):
        mean = np.average(members["lr"], weights=members["w"])
        assert history["group_ideology"].sel(time=time, group=group).item() == pytest.approx((mean - 4) / 3)
    plain = wb.history(survey, weight="w")
    xr.testing.assert_equal(history[list(plain)], plain)
    assert f"Left {people['born'].isna().sum()} rows out of the cohorts" in history.attrs["notes"]


def test_a_wave_that_asked_neither(survey):
    survey.loc[survey["time"] == 2000, ["born", "lr"]] = np.nan
    wave = wb.history(survey, **BOTH).sel(time=2000)
    assert all(wave[name].isnull().all() for name in ("cohort_size", "ideology_share", "group_ideology"))
    assert wave["share"].notnull().all()


@pytest.mark.parametrize("stray", [9999, -1, 2050, 1700, 99, "Refused"])
def test_an_impossible_birth_year_is_noted(survey, stray):
    history = wb.history(survey.assign(born=survey["born"].astype(object).fillna(stray)), birth_year="born")
    assert f"such as {stray}" in history.attrs["notes"]
    xr.testing.assert_equal(history, wb.history(survey, birth_year="born"))


def test_what_cannot_give_cohorts(survey):
    with pytest.raises(wb.WorkbenchError, match="looks like an age"):
        wb.history(survey.assign(born=survey["time"] - survey["born"]), birth_year="born")
    with pytest.raises(wb.WorkbenchError, match="years or dates"):
        wb.history(survey.assign(time=survey["time"] // 10 - 199), birth_year="born")
    with pytest.raises(wb.WorkbenchError, match="no year of birth"):
        wb.history(survey, birth_year="group")
    with pytest.raises(wb.WorkbenchError, match="a row for each respondent"):
        wb.history(survey, share="w", birth_year="born")


@pytest.mark.parametrize("remedy", [{"missing": 98}, {"ideology_scale": "1,2,3,4,5,6,7"}])
@pytest.mark.usefixtures("command_line")
def test_missing_codes_of_ideology_are_asked_about(survey, remedy):
    coded = survey.fillna({"lr": 98})
    with pytest.raises(wb.WorkbenchError, match=r"'lr' has 98.*--missing=98.*--ideology-scale"):
        wb.history(coded, **BOTH)
    xr.testing.assert_equal(wb.history(coded, **BOTH, **remedy), wb.history(survey, **BOTH))


def test_the_answers_missing_code_may_be_a_real_ideology(survey):
    xr.testing.assert_equal(wb.history(survey.fillna({"answer": 5}), **BOTH, missing=5), wb.history(survey, **BOTH))


def test_ideology_in_words_or_with_declared_codes(survey, tmp_path):
    expected, words = wb.history(survey, **BOTH), list("abcdefg")
    worded = survey.assign(lr=survey["lr"].map(dict(enumerate(words, 1))))
    xr.testing.assert_equal(wb.history(worded, **BOTH, ideology_scale=words), expected)
    declared = {"lr": [8], "born": [1900]}
    pyreadstat.write_sav(survey.fillna({"lr": 8, "born": 1900}), str(tmp_path / "a.sav"), missing_ranges=declared)
    xr.testing.assert_allclose(wb.history(tmp_path / "a.sav", **BOTH), expected)


@pytest.mark.slow
def test_breakdowns_over_dates_survive_saving(survey, tmp_path):
    survey.assign(time=survey["time"].astype(str) + "-03-01").to_csv(tmp_path / "survey.csv")
    history = wb.history(tmp_path / "survey.csv", **BOTH)
    np.testing.assert_allclose(history["cohort_share"], wb.history(survey, **BOTH)["cohort_share"])
    wb.save(history, tmp_path / "saved.nc")
    xr.testing.assert_equal(wb.load(tmp_path / "saved.nc"), history)
    flags = ["--weight", "w", "--birth-year", "born", "--ideology", "lr", "--out", tmp_path / "out.nc"]
    assert command("history", tmp_path / "survey.csv", *flags).returncode == 0
    xr.testing.assert_equal(wb.history(tmp_path / "out.nc"), history)
