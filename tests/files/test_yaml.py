import subprocess
import sys

import pytest
import yaml
from helpers import SAMPLES, coded
from hypothesis import example, given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench.files.text import dump_yaml, parse_yaml, read_yaml

FILES = SAMPLES / "surveys"
LOOKALIKES = ["1e3", "1.0e3", "0o17", "0123", "08", "-.5", "17:30", "yes", "n", "2020-01-01", "null", "=", "._", "+_1"]
TEXT = st.sampled_from(LOOKALIKES) | st.text("0189.eE+-_ox:", max_size=6) | st.text(max_size=12)
VALUES = st.dictionaries(TEXT, st.lists(TEXT | st.integers() | st.floats(allow_nan=False) | st.booleans() | st.none()))


def test_padded_numbers_are_decimal():
    simulator = wb.study(FILES / "padded-numbers.yaml").simulator
    assert (simulator.seed, simulator.steps) == (123, 30)


def test_clock_times_dates_and_yes_stay_as_typed():
    assert parse_yaml("[17:30, 2020-13-45, yes, No, true]", "") == ["17:30", "2020-13-45", "yes", "No", True]
    with pytest.raises(wb.WorkbenchError, match="17:30"):
        wb.study(FILES / "clock-times.yaml")


def test_an_exponent_is_a_number():
    expected = wb.study("echo-chamber", {"model.mind": "deffuant", "model.options": {"confidence": 0.05}})
    assert wb.study(FILES / "exponent-option.yaml") == expected


@pytest.mark.parametrize("value", ["0,2", "high", None, [0.2]])
def test_an_option_that_is_no_number_is_named(value):
    with pytest.raises(wb.WorkbenchError, match=r"confidence of the mind 'deffuant' is .* not a number"):
        wb.simulate(coded(model__mind="deffuant", model__options={"confidence": value}))
    with pytest.raises(wb.WorkbenchError, match=r"strength of the ranker 'bridging' is .* not a number"):
        wb.simulate(coded(environment__ranker="bridging", environment__ranker_options={"strength": value}))


def test_ones_own_option_may_be_a_word():
    @wb.register("mind", "worded option")
    def mind(view, pace=0.5):
        return view.position * (0 if pace == "instant" else pace)

    assert wb.simulate(coded(model__mind="worded option", model__options={"pace": "instant"}))["opinion"].median() == 4
    with pytest.raises(wb.WorkbenchError, match="'0,2', which is not a number"):
        wb.simulate(coded(model__mind="worded option", model__options={"pace": "0,2"}))


@settings(derandomize=True, deadline=None, max_examples=60)
@example({"all": LOOKALIKES})
@given(VALUES)
def test_what_is_written_now_or_was_by_the_release_reads_back(values):
    stored = {"format_version": 1, "values": values}
    assert parse_yaml(dump_yaml(stored), "") == stored
    released = yaml.safe_dump(stored, sort_keys=False, allow_unicode=True, default_flow_style=None)
    assert parse_yaml(released, "") == yaml.safe_load(released)


def test_a_saved_file_can_be_edited_in_yaml_1_2():
    assert parse_yaml(dump_yaml({"format_version": 1, "a": [1]}) + "b: 5e-2\n", "")["b"] == 0.05


@pytest.mark.parametrize("number", ["1" * 5000, "0x" + "f" * 5000])
def test_a_huge_integer(number):
    with pytest.raises(wb.WorkbenchError, match=r"line 2: a number has 5,00. digits"):
        parse_yaml(f"simulator:\n  seed: {number}\n", "study.yaml")


@pytest.mark.parametrize("text", ["a: &a [*a]", "[" * 5000, "a: !!int x", "a: !!bool x", "{[{}]: 1}", "%YAML 1.9\n---"])
def test_broken_yaml_gets_a_message(text):
    with pytest.raises(wb.WorkbenchError, match="not valid YAML"):
        parse_yaml(text, "study.yaml")


def test_aliases_within_reason():
    assert parse_yaml("a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}", "")["b"] == {"x": 1, "y": 2}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory")
@pytest.mark.parametrize("level", ["[{}]", "{{<<: [{}]}}"])
def test_aliases_that_repeat_each_other_are_refused_under_a_cap(level, tmp_path):
    lines = [f"a{n}: &a{n} " + level.format(",".join([f"*a{n - 1}"] * 9)) for n in range(1, 10)]
    (tmp_path / "bomb.yaml").write_text("\n".join(["a0: &a0 {x: 1}", *lines]))
    program = (
        "import pathlib, resource\n"
        "resource.setrlimit(resource.RLIMIT_AS, (300 << 20,) * 2)\n"
        "resource.setrlimit(resource.RLIMIT_CPU, (3, 3))\n"
        "from workbench.files.text import read_yaml\n"
        "read_yaml(pathlib.Path('bomb.yaml'))"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "repeat to over 5 MB" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_settings_in_any_usual_encoding(encoding, tmp_path):
    (tmp_path / "study.yaml").write_text("# Ours\r\ngroup: Grüne\r\n", encoding)
    assert read_yaml(tmp_path / "study.yaml") == {"group": "Grüne"}
