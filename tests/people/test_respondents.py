import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import coded

import workbench as wb

SURVEY = pd.DataFrame(
    {
        "no": ["007", "008", "009", "010"],
        "party": ["Grüne", "Grüne", "FDP", ""],
        "age": [25, 60, 98, 40],
        "w": [1.5, 0.5, 1, 1],
        "view": [1, 7, 6, 98],
    }
)
OPTIONS = {"describe": "a {age}-year-old {party} voter", "group": "party", "weight": "w", "id": "no", "missing": 98}


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("plain.csv", lambda path: SURVEY.to_csv(path, index=False)),
        ("german.csv", lambda path: SURVEY.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16")),
        ("book.xlsx", lambda path: SURVEY.to_excel(path, index=False, startrow=2)),
        ("stata.dta", lambda path: SURVEY.to_stata(path, write_index=False, version=118)),
        (
            "spss.sav",
            lambda path: pyreadstat.write_sav(
                SURVEY.assign(party=[1, 1, 2, np.nan]), path, variable_value_labels={"party": {1: "Grüne", 2: "FDP"}}
            ),
        ),
    ],
)
def test_every_format_keeps_ids_weights_and_columns(name, write, tmp_path):
    write(tmp_path / name)
    people = wb.respondents(tmp_path / name, **OPTIONS)
    assert people.table.index.tolist() == ["007", "008", "009", "010"]
    assert people.weights.tolist() == [1.5, 0.5, 1, 1]
    assert people.descriptions["009"] == "a 98-year-old FDP voter"
    assert list(people.split("group")) == ["Grüne", "Grüne", "FDP", "unknown"]
    assert people.answers("view", wb.Question("?", list("abcdefg"))).tolist() == [0, 6, 5, -1]


def test_model_time_grows_with_traits_and_not_with_rows(measured, trust):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"age": random.integers(18, 90, 20_000), "party": random.choice(["Democrat", "Republican"], 20_000)}
    )
    people = wb.respondents(table, "a {age}-year-old {party}")
    poll = wb.ask(people, {"trust": trust}, totals={"trust": [0.2, 0.5, 0.3]}, model=measured.name)
    assert len(set(measured.prompts)) <= 12
    by_age = poll.crosstab("trust", "age")["a lot"]
    assert len(by_age) == 4 and by_age.is_monotonic_increasing and by_age.index[0].startswith("18 to ")


def test_rs_missing_values_and_a_last_row_of_totals_are_no_ones_answers(tmp_path, trust, capsys):
    (tmp_path / "r.csv").write_text("id,age,trust\n1,30,NA\n2,NA,2\n3,30,3\nTotal,60,5\n")
    people = wb.respondents(tmp_path / "r.csv", "aged {age}")
    assert "a total" in capsys.readouterr().err
    assert people.answers("trust", trust).tolist() == [-1, 1, 2] and set(people.descriptions) == {"aged 30"}


def test_braces_in_a_cell_stay_text():
    people = wb.respondents(pd.DataFrame({"a": ["{b}", "x"], "b": ["{0.__class__}", "y"]}), "{a} and {b}")
    assert people.descriptions.iloc[0] == "{b} and {0.__class__}"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"describe": None}, "Say how to describe"),
        ({"describe": "a voter"}, "no blank"),
        ({"describe": "a {partie}"}, "Did you mean 'party'"),
        ({"missing": {"view": [98]}}, "one list"),
        ({"id": "w"}, "in two rows"),
        ({"columns": ["veiw"]}, "Did you mean 'view'"),
    ],
)
def test_bad_options_say_what_to_do(change, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.respondents(SURVEY, **OPTIONS | change)


def test_codes_in_a_description_and_too_many_descriptions_are_noticed():
    with pytest.warns(wb.WorkbenchWarning, match="If that number is a code"):
        wb.respondents(pd.DataFrame({"party": [1, 2]}), "a {party}")
    with pytest.raises(wb.WorkbenchError, match="limit is 2,000"):
        wb.respondents(pd.DataFrame({"story": [f"story {n}" for n in range(2001)]}), "{story}")


@pytest.fixture
def voters():
    return wb.respondents(SURVEY[:3], **OPTIONS)


def test_they_populate_a_feed_by_weight_and_start_from_their_answers(voters):
    run = wb.simulate(wb.study(coded(scenario__agents=600), people=voters, opinion="view"))
    assert run["persona"].to_series().value_counts().to_dict() == {
        "a 25-year-old Grüne voter": 300,
        "a 98-year-old FDP voter": 200,
        "a 60-year-old Grüne voter": 100,
    }
    start = run["opinion"][0, 0].values
    assert set(start[run["group"] == "FDP"]) == {6}
    assert np.mean(start[run["group"] == "Grüne"] == 1) == pytest.approx(0.75, abs=0.06)


@pytest.mark.parametrize("world", ["forum", "town", "dictator"])
def test_they_populate_the_other_worlds(world, voters, scripted):
    small = {"model.language": scripted().name, "scenario.agents": 6, "simulator.steps": 1}
    run = wb.simulate(wb.study(world, small, people=voters))
    assert set(run["persona"].values) == set(voters.descriptions)


def test_a_shorter_scale_than_the_topics_is_refused():
    people = wb.respondents(pd.DataFrame({"age": ["30.0", "40.0"], "view": [1, 5]}), "aged {age}")
    with pytest.raises(wb.WorkbenchError, match="may be different scales"):
        wb.study(coded(), people=people, opinion="view")
    study = wb.study(coded(), people=people)
    assert {persona.description for persona in study.scenario.personas} == {"aged 30", "aged 40"}


def test_a_world_of_fixed_roles_says_so(voters):
    with pytest.raises(wb.WorkbenchError, match="fixed roles"):
        wb.study("commons", people=voters)
