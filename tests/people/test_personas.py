import re

import pandas as pd
import pytest
from helpers import SAMPLES

import workbench as wb
from workbench.files.templates import check_template

FILES = SAMPLES / "surveys"


@pytest.mark.parametrize(
    ("file", "template", "expected"),
    [
        ("personas-from-r.csv", "a {age}-year-old {job}", {"a 34-year-old nurse"}),
        ("personas-from-pandas.csv", "a {age}-year-old", {"a 34-year-old", "a 51-year-old"}),
        ("personas-from-pandas.csv", "{party}, {age}", {"Left, 34", "Left, 51"}),
    ],
)
def test_files_from_r_and_pandas(file, template, expected, capsys):
    found = wb.personas(FILES / file, template, group="party")
    assert re.search("Left out . respondents? of 3", capsys.readouterr().err)
    assert {persona["description"] for persona in found} == expected
    assert {persona["group"] for persona in found} == {"Left"}


def test_a_refusal_is_no_trait(capsys):
    people = pd.DataFrame({"party": ["Left", "left", "Left"], "job": ["refuse collector", "Refused", "Don't know"]})
    people["state"] = "NC"
    found = wb.personas(people, "a {job} in {state}", group="party")
    assert "Left out 2" in capsys.readouterr().err
    assert [persona["description"] for persona in found] == ["a refuse collector in NC"]
    respondents = wb.respondents(people, "a {job}", group="party")
    assert set(respondents.descriptions) == {"a refuse collector"}
    assert list(respondents.split("group").categories) == ["Left"]


@pytest.mark.parametrize("read", [wb.personas, wb.respondents])
def test_weights_with_a_thousands_mark(read):
    arguments = FILES / "weights-thousands.csv", "a {party} voter"
    with pytest.raises(wb.WorkbenchError, match=r"decimal='\.'"):
        read(*arguments, group="q", weight="wt")
    found = read(*arguments, group="q", weight="wt", decimal=".")
    assert found[0]["group_size"] == 0.8 if isinstance(found, list) else found.weights.sum() == 5000


@pytest.mark.parametrize("read", [wb.personas, wb.respondents])
@pytest.mark.parametrize("blank", ["{age:>999999999}", "{age!s:*^5000}", "{age:.999999999f}", "{age:{age}{age}}"])
def test_a_blank_cannot_be_padded_without_end(read, blank):
    with pytest.raises(wb.WorkbenchError, match="too wide a format"):
        read(pd.DataFrame({"age": [30], "party": "Left"}), f"a {blank}-year-old", group="party")


def test_small_formats_and_colons_in_headings_pass():
    check_template(template := "a {age:>3} {Q1: party in 2020} voter")
    people = pd.DataFrame({"age:>3": [30], "Q1: party in 2020": "Left"})
    assert wb.respondents(people, template).descriptions.tolist() == ["a 30 Left voter"]
