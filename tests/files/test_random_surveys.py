"""A random survey, written in a random spelling in each format, reads back as pandas tabulates it."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import workbench as wb

WORDS = ["Never", "Rarely", "Sometimes, or so", "Often", "Très souvent", "Nearly always", "Always"]
GROUPS = ["Grüne", "Left, far", "Right"]
DATE_STYLES = {
    "%Y-%m-%d": None,
    "%Y-%m-%dT09:30:00Z": None,
    "%d.%m.%Y": "day-first",
    "%m/%d/%y": "month-first",
    "%d %b %Y": None,
    "%B %d, %Y": None,
    "%b 1-%d, %Y": None,
    "%Y%m%d": None,
}


def one_of(random, choices):
    return list(choices)[random.integers(len(choices))]


def random_survey(random, points, rows=150):
    waves = pd.Timestamp("1950-01-01") + pd.to_timedelta(random.choice(25_000, 3, replace=False), "D")
    answers = random.permutation(np.arange(rows) % points + 1)
    return pd.DataFrame(
        {
            "when": random.choice(waves if random.random() < 0.75 else waves.year, rows),
            "party": random.choice(GROUPS, rows),
            "q": np.where(random.random(rows) < 0.1, np.nan, answers),
            "w": (random.lognormal(size=rows) * one_of(random, [1, 2000])).round(2) + 0.25,
        }
    )


def spelled(survey, random, points, *, as_text):
    """The survey as someone might keep it, and the options that this calls for."""
    written, options = survey.copy(), {}
    if random.random() < 0.5:
        written["q"] = survey["q"].map(dict(enumerate(WORDS, 1))).fillna("Not sure")
        options |= {"scale": WORDS[:points], "missing": "not sure"}
    elif (code := one_of(random, [None, -9, 94, 99])) is not None:
        written["q"], options["missing"] = survey["q"].fillna(code).astype(int), code
    if survey["when"].dtype.kind == "M" and (as_text or random.random() < 0.5):
        style = one_of(random, DATE_STYLES)
        written["when"], options["dates"] = survey["when"].dt.strftime(style), DATE_STYLES[style]
    if as_text:
        thousands, decimal = one_of(random, [("", "."), ("", ","), (",", "."), (".", ","), (" ", ",")])
        marks = str.maketrans({",": thousands, ".": decimal})
        written["w"] = [f"{weight:,.2f}".translate(marks) for weight in survey["w"]]
    return written, options


def write_labelled(survey, random, points, path):
    labels = {"party": dict(enumerate(GROUPS)), "q": dict(enumerate(WORDS[:points], 1))}
    coded = survey.assign(party=survey["party"].map(GROUPS.index))
    if path.suffix == ".sav":
        about = {"variable_value_labels": labels, "missing_ranges": {"q": [8]}}
        pyreadstat.write_sav(coded.fillna({"q": 8}), str(path), compress=random.random() < 0.5, **about)
    else:
        dates = {"when": one_of(random, ["td", "tc"])} if survey["when"].dtype.kind == "M" else None
        coded.to_stata(path, convert_dates=dates, value_labels=labels, version=one_of(random, [114, 117, 118]))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx", "sav", "dta", "frame"])
def test_a_random_survey_reads_back(kind, seed, tmp_path):
    random = np.random.default_rng([seed, *kind.encode()])
    points = int(random.integers(2, 8))
    survey, source, options = random_survey(random, points), tmp_path / f"survey.{kind}", {}
    if kind in ("sav", "dta"):
        write_labelled(survey, random, points, source)
    else:
        written, options = spelled(survey, random, points, as_text=kind in ("csv", "tsv"))
        if kind == "frame":
            source = written
        elif kind == "xlsx":
            written.to_excel(source, startrow=int(random.integers(3)))
        else:
            written.to_csv(
                source,
                sep="\t" if kind == "tsv" else one_of(random, ",;|"),
                encoding=one_of(random, ["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
                lineterminator=one_of(random, ["\n", "\r\n"]),
                na_rep=one_of(random, ["", "NA", "."]),
                index=random.random() < 0.5,
            )
    history = wb.history(source, time="when", group="party", answer="q", weight="w", **options)

    answered = survey.dropna()
    expected = pd.crosstab([answered["when"], answered["party"]], answered["q"], answered["w"], aggfunc="sum")
    found = history.stack(cell=["time", "group"]).sel(cell=list(expected.index))
    np.testing.assert_allclose(found["share"].T, expected.fillna(0).div(expected.sum(axis=1), axis=0))
    assert found["n"].values.tolist() == answered.groupby(["when", "party"]).size().tolist()
