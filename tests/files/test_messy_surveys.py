"""Each sample stands for a kind of file, so other spellings of the kind are tried beside it."""

import gzip
import time
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import SAMPLES

import workbench as wb
from workbench.files.surveys import archives, grids

SURVEYS = SAMPLES / "surveys"
USUAL = {"time": "year", "group": "party", "answer": "q"}
PLAIN = "time,answer\n2020,1\n2020,2\n2020,2\n2020,2\n"


def first_cell(history):
    chosen = history.isel(time=0, group=0)
    return chosen["share"].values.round(6).tolist(), chosen["n"].item()


def days(history):
    return [str(day)[:10] for day in history["time"].values]


def of_answers(answers, **options):
    return wb.history(pd.DataFrame({"answer": answers}), time=2020, **options)


def of_times(times, **options):
    return wb.history(pd.DataFrame({"time": times, "answer": [1, 2]}), **options)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="survey.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def labelled(tmp_path):
    def save(kind, columns, **about):
        getattr(pyreadstat, f"write_{kind}")(pd.DataFrame(columns), str(path := tmp_path / f"survey.{kind}"), **about)
        return path

    return save


@pytest.mark.parametrize(
    ("file", "message", "remedy", "expected"),
    [
        ("codes-6-to-9.csv", "--missing=6,7,8,9", {"missing": "6,7,8,9"}, ([0.2, 0.4, 0.2, 0.2], 5)),
        ("code-94.csv", "--missing=94", {"missing": 94}, ([0.2, 0.2, 0.4, 0.2], 5)),
        ("yes-no-negative.csv", "--missing=-2,-1", {"missing": "-1,-2"}, ([0.75, 0.25], 4)),
        ("not-sure.dta", r"0 \(NIU\) and 4 \(Not sure\)", {"missing": "0,4"}, ([0.25, 0.25, 0.5], 4)),
        ("code-gaps.sav", "--scale=1,11,12,13", {"scale": "1,11,12,13"}, ([0.2, 0.4, 0.2, 0.2], 5)),
        ("numbered-respondents.csv", "'N' was taken for counts.*--unit", {"unit": "respondent"}, ([0.25, 0.75], 4)),
    ],
)
@pytest.mark.usefixtures("command_line")
def test_files_that_ask_and_are_then_read(file, message, remedy, expected):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.history(SURVEYS / file, **USUAL)
    assert first_cell(wb.history(SURVEYS / file, **USUAL, **remedy)) == expected


@pytest.mark.parametrize(
    ("file", "options", "expected", "note"),
    [
        ("unused-missing-label.dta", {}, ([0.25, 0.5, 0.25], 4), ""),
        ("missing-year.sav", {}, ([0.5, 0.5], 2), "Dropped 1 row: no time."),
        ("hash-first-cell.csv", {}, ([0.75, 0.25], 4), ""),
        (
            "qualtrics-numeric.csv",
            {"time": "StartDate", "group": "Q1", "answer": "Q2"},
            ([0.25, 0.5, 0.25], 4),
            "Read 3 header rows, as Qualtrics writes them.\nDropped 3 rows: previews, tests and spam.",
        ),
    ],
)
def test_files_that_need_no_more_options(file, options, expected, note):
    history = wb.history(SURVEYS / file, **USUAL | options)
    assert (first_cell(history), history.sizes["time"], history.attrs["notes"]) == (expected, 1, note)


@pytest.mark.parametrize(
    "label",
    [
        *("NIU", "Not sure", "Not in universe", "Missing", "N/A", "Can't choose", "Can\u2019t choose", "No opinion"),
        *("Prefer not to say", "Skipped", "Not asked", "NS/NC", "Ne sait pas", "3. NOT SURE (VOL.)", "DK/NA"),
    ],
)
@pytest.mark.usefixtures("command_line")
def test_a_label_that_means_no_answer(labelled, label):
    path = labelled("sav", {"answer": [1, 2, 3]}, variable_value_labels={"answer": {1: "Yes", 2: "No", 3: label}})
    with pytest.raises(wb.WorkbenchError, match="--missing=3"):
        wb.history(path, time=2020)


def test_labels_that_only_resemble_no_answer(labelled):
    labels = {1: "Not sure at all", 2: "Missing the point", 3: "None"}
    path = labelled("dta", {"answer": [1, 2, 3]}, variable_value_labels={"answer": labels})
    assert wb.history(path, time=2020)["label"].values.tolist() == list(labels.values())


@pytest.mark.parametrize("codes", [[1, 11, 12, 13], [10, 20, 30], [1, 3, 5] * 40, [0, 25, 50, 75, 100] * 6])
def test_gaps_that_chance_does_not_explain_are_asked_about(codes):
    with pytest.raises(wb.WorkbenchError, match="have gaps"):
        of_answers(codes)


@pytest.mark.parametrize(
    ("groups", "is_noted"),
    [
        (["Liberal", "Liberal."], True),
        (["Non-voter", "non voter"], True),
        (["U.S.", "US"], True),
        (["Democrat", "Democrats"], True),
        (["Republican", "Republcan"], True),
        (["Democrat", "Dem."], True),
        (["Right", "Right-wing"], True),
        (["Male", "Female"], False),
        (["Strongly agree", "Strongly disagree"], False),
        (["Households in income band 1", "Households in income band 2"], False),
        (["A", "A-"], False),
        (["1.5", "15"], False),
        (["<30", ">30"], False),
    ],
)
def test_groups_that_differ_by_a_slip_are_kept_apart_and_noted(groups, is_noted):
    history = wb.history(pd.DataFrame({"group": groups, "answer": [1, 2]}), time=2020)
    assert history.sizes["group"] == 2
    assert ("If they are one, spell them alike" in history.attrs.get("notes", "")) == is_noted


def test_a_group_that_means_no_answer_is_dropped_and_noted():
    history = wb.history(pd.DataFrame({"group": ["Left", "Left", "Don't know"], "answer": [1, 2, 2]}), time=2020)
    assert history.sizes["group"] == 1 and history.attrs["notes"].count("Don't know") == 1


def test_a_small_gap_is_filled_and_noted():
    history = of_answers([1, 2, 3, 4, 6, 7])
    assert history["answer"].values.tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert "No one chose 5" in history.attrs["notes"]


@pytest.mark.parametrize(
    ("file", "options", "expected"),
    [
        ("fieldwork-ranges.csv", {"time": "Dates", "scale": "Approve,Disapprove"}, ["2024-01-10", "2024-02-07"]),
        ("two-digit-years.csv", {"time": "day", "answer": "q"}, ["1968-03-15", "1988-03-20"]),
        ("month-dot-year.csv", {"time": "month", "answer": "q"}, ["2019-11-01", "2020-03-01"]),
        ("months.dta", {"time": "month", "answer": "q"}, ["2020-01-01", "2020-04-01"]),
        ("months.sav", {"time": "month", "answer": "q"}, ["2020-01-01", "2020-04-01"]),
        ("day-format.dta", {"time": "day", "answer": "q"}, ["2020-01-01", "2020-04-01"]),
    ],
)
def test_times_in_files(file, options, expected):
    assert days(wb.history(SURVEYS / file, **options)) == expected


@pytest.mark.parametrize(
    "written",
    [
        *("Jan 5-20, 2024", "5-20 Jan 2024", "5\u201320 January 2024", "January 5th to 20th, 2024"),
        *("Dec 28 - Jan 20, 2024", "28 Dec-20 Jan 2024", "Dec 28, 2023 - Jan 20, 2024", "2024-01-05/2024-01-20"),
        *("1/5/24 - 1/20/24", "05.01.2024-20.01.2024", "1/5-1/20/2024", "Sat Jan 20 10:00:00 +0000 2024"),
        *("20 Jan 2024 10am", "2024-01-20 10:30-05:00", "20-Jan-24"),
    ],
)
def test_a_range_is_dated_by_its_last_day(written):
    assert days(of_times([written] * 2)) == ["2024-01-20"]


@pytest.mark.parametrize("written", ["Jan 5-10", "5-10 Jan", "1/5-10/2024", "Jan 5-10, 24"])
def test_a_range_with_no_clear_end_is_quoted(written):
    with pytest.raises(wb.WorkbenchError, match=f"'{written}'.*range"):
        of_times([written] * 2)


def test_months_that_were_kept_as_numbers():
    assert days(of_times([11.2019, 3.202])) == ["2019-11-01", "2020-03-01"]
    assert of_times([11.2019, 3.202], dates="number")["time"].values.tolist() == [3.202, 11.2019]
    assert of_times([1.2, 2.2])["time"].values.tolist() == [1.2, 2.2]


@pytest.mark.parametrize("unit", ["tc", "td", "tw", "tm", "tq", "th"])
def test_statas_dates_are_those_that_pandas_reads(unit, tmp_path):
    frame = pd.DataFrame({"time": pd.to_datetime(["1952-11-04 15:00", "2020-12-30 23:59"]), "answer": [1, 2]})
    frame.to_stata(tmp_path / "survey.dta", convert_dates={"time": unit})
    expected = pd.read_stata(tmp_path / "survey.dta")["time"].dt.strftime("%Y-%m-%d").tolist()
    assert days(wb.history(tmp_path / "survey.dta")) == expected


@pytest.mark.parametrize(
    ("layout", "count", "expected"),
    [
        ("%-tdCCYY", 21915, "2020-01-01"),
        ("%dD_m_Y", 21915, "2020-01-01"),
        ("%tC", 21915 * 86_400_000 + 27_000, "2020-01-01"),
        ("%tmMon_CCYY", 720, "2020-01-01"),
        ("%ty", 2020, "2020"),
        *(
            (layout, 13797216000, "2020-01-01")
            for layout in "DATE11 ADATE8 EDATE10 JDATE7 SDATE10 QYR8 MOYR6 WKYR10 DATETIME23.2 YMDHMS19".split()  # noqa: SIM905
        ),
    ],
)
def test_every_display_format_of_a_date(labelled, layout, count, expected):
    kind = "dta" if layout.startswith("%") else "sav"
    path = labelled(kind, {"time": [float(count)] * 2, "answer": [1, 2]}, variable_format={"time": layout})
    assert days(wb.history(path)) == [expected]


@pytest.mark.parametrize(("kind", "layout", "count"), [("sav", "TIME8", 34_200.0), ("dta", "%tcHH:MM:SS", 34_200e3)])
def test_a_time_of_day_is_no_date(labelled, kind, layout, count):
    path = labelled(kind, {"woke": [count]}, variable_format={"woke": layout})
    assert wb.respondents(path, "up at {woke}").descriptions.tolist() == ["up at 09:30:00"]


@pytest.mark.usefixtures("command_line")
def test_a_missing_code_among_dates_or_years(labelled):
    columns = {"time": [13797216000.0, 13797216000.0, -9.0], "answer": [1, 2, 2]}
    path = labelled("sav", columns, variable_format={"time": "DATE11"}, missing_ranges={"time": [-9]})
    assert days(wb.history(path)) == ["2020-01-01"]
    frame = pd.DataFrame(columns | {"time": [2008, 2008, 9999]})
    with pytest.raises(wb.WorkbenchError, match=r"'9999'.*--missing"):
        wb.history(frame)
    assert days(wb.history(frame, missing=9999)) == ["2008"]


@pytest.mark.parametrize(("thousands", "decimal"), [(",", "."), (".", ",")])
@pytest.mark.usefixtures("command_line")
def test_weights_with_a_thousands_mark(saved, thousands, decimal):
    text = (SURVEYS / "weights-thousands.csv").read_text().replace(",500", f"{thousands}500")
    with pytest.raises(wb.WorkbenchError, match=r"500.*beside 600.*--decimal"):
        wb.history(saved(text), **USUAL, weight="wt")
    assert first_cell(wb.history(saved(text), **USUAL, weight="wt", decimal=decimal)) == ([0.8, 0.2], 4)
    millions = text.replace('"2', f'"1{thousands}002').replace("400", "250400")
    assert first_cell(wb.history(saved(millions), **USUAL, weight="wt")) == ([0.8, 0.2], 4)


def test_small_weights_need_no_option(saved):
    assert first_cell(wb.history(saved("time,answer,w\n1,1,1.500\n1,1,1.500\n1,2,1\n"), weight="w"))[0] == [0.75, 0.25]


def test_previews_in_qualtrics_spss_and_older_exports(labelled, saved):
    columns = {"StartDate": "", "EndDate": "", "ResponseId": "R", "Status": [0, 4, 16, 1, 17, 12], "answer": [1, 2] * 3}
    assert wb.history(labelled("sav", columns), time=2020)["n"].item() == 3
    assert wb.history(pd.DataFrame(columns).drop(columns="ResponseId"), time=2020)["n"].item() == 6
    older = saved("V1,V7,answer\nResponseID,Status,Trust?\nR_1,0,1\nR_2,1,1\nR_3,0,2\n")
    assert wb.history(older, time=2020)["n"].item() == 2


def test_comments_are_dropped_and_hashtags_are_not(saved):
    text = "tag,time,answer,age\n#vote,2020,1,\n# 12,2020,2,40\n# checked, twice\n# end,of file,,\n#N/A,2020,2,\n"
    history = wb.history(saved(text))
    assert history["n"].item() == 3
    assert "Dropped 2 rows: a note" in history.attrs["notes"]


def test_surveymonkeys_export_that_begins_with_respondent_id(saved):
    text = "respondent_id,collector_id,Trust in,\n,,Council,Police\n1,7,1,2\n2,7,1,1\n"
    assert first_cell(wb.history(saved(text), time=2024, answer="Trust in - Police")) == ([0.5, 0.5], 2)
    assert wb.history(saved("respondent_id,time,answer\n,2020,1\n2,2020,2\n"))["n"].item() == 2


@pytest.mark.parametrize("written", [str, float, "{}.0".format, lambda number: f"{number}000000001"])
def test_a_panels_ids_keep_every_digit(written):
    ids = [written(4100200300400 + person) for person in (1, 2, 2, 1)]
    history = wb.history(pd.DataFrame({"who": ids, "time": [1, 1, 2, 2], "answer": [1, 2, 2, 2]}), id="who")
    assert history["transitions"].sel(time=1).values.tolist() == [[0, 1], [0, 1]]


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_packed_table_is_read(tmp_path):
    (tmp_path / "survey.csv.gz").write_bytes(gzip.compress(PLAIN.encode()))
    assert first_cell(wb.history(tmp_path / "survey.csv.gz")) == ([0.25, 0.75], 4)
    from_a_mac = zipped(tmp_path / "survey.zip", {"data/": "", "data/a.csv": PLAIN, "__MACOSX/data/._a.csv": "x"})
    assert first_cell(wb.history(from_a_mac)) == ([0.25, 0.75], 4)
    spss = zipped(tmp_path / "spss.zip", {"../a.sav": (SURVEYS / "missing-year.sav").read_bytes()})
    assert first_cell(wb.history(spss, **USUAL)) == ([0.5, 0.5], 2)


def test_archives_that_are_not_read(tmp_path, monkeypatch):
    with pytest.raises(wb.WorkbenchError, match=r"zip archive of 2 files \(a.csv, b.csv\)"):
        wb.history(zipped(tmp_path / "two.zip", {"a.csv": PLAIN, "b.csv": PLAIN}))
    (tmp_path / "cut.gz").write_bytes(gzip.compress(PLAIN.encode())[:-10])
    with pytest.raises(wb.WorkbenchError, match="cannot be unpacked"):
        wb.history(tmp_path / "cut.gz")
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10)
    (tmp_path / "large.gz").write_bytes(gzip.compress(PLAIN.encode()))
    for path in (tmp_path / "large.gz", zipped(tmp_path / "large.zip", {"a.csv": PLAIN})):
        with pytest.raises(wb.WorkbenchError, match="unpacks to over"):
            wb.history(path)


@pytest.mark.parametrize("kind", ["xlsx", "sav", "dta"])
def test_a_files_content_counts_for_more_than_its_name(kind, labelled, tmp_path):
    columns, path = {"time": [2020] * 4, "answer": [1, 2, 2, 2]}, tmp_path / "survey.xlsx"
    if kind == "xlsx":
        pd.DataFrame(columns).to_excel(path)
    else:
        path = labelled(kind, columns)
    whole = path.read_bytes()
    (tmp_path / "misnamed.csv").write_bytes(whole)
    assert first_cell(wb.history(tmp_path / "misnamed.csv")) == ([0.25, 0.75], 4)
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(wb.WorkbenchError, match=f"survey.{kind} (cannot be read|is damaged|is not)"):
        wb.history(path)


def test_binary_files_are_not_taken_for_text(tmp_path):
    (tmp_path / "old.xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(500) + np.random.default_rng(0).bytes(5000))
    with pytest.raises(wb.WorkbenchError, match="CSV or xlsx"):
        wb.history(tmp_path / "old.xls")


@pytest.mark.slow
def test_too_many_rows_are_refused_before_they_are_kept(saved, monkeypatch):
    path = saved("time,answer\n" + "2020,1\n" * (grids.MAX_ROWS + 1))
    start = time.process_time()
    with pytest.raises(wb.WorkbenchError, match="over 5,000,000 rows"):
        wb.history(path)
    assert time.process_time() - start < 8
    monkeypatch.setattr(grids, "MAX_ROWS", 4)
    assert wb.history(saved(PLAIN + "\n" * 100))["n"].item() == 4
    with pytest.raises(wb.WorkbenchError, match="over 4 rows"):
        wb.history(saved(PLAIN + "2020,1\n"))
