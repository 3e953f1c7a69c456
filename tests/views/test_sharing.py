"""Offline pages, and figures for papers."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browsing import SCRIPT, drawn, press
from helpers import SAMPLES, coded, command
from PIL import Image
from playwright.sync_api import expect

import workbench as wb

GROUPS = {f"=1+1 {SCRIPT}": {"start": [1, 1, 3]}, "b": {"start": [3, 1, 1]}, "tiny": {"size": 0.03}}


@pytest.fixture(scope="module")
def arms():
    topic = {"question": f"Why </title>{SCRIPT}?", "labels": ["$no$", "maybe", f"</script>{SCRIPT}"]}
    people = [{"group": "b", "description": "respondent 4711, a widowed vet"}]
    study = wb.study(coded(), {"scenario.topic": topic, "scenario.groups": GROUPS, "scenario.personas": people})
    plans = {"plain": wb.interventions.Ban(share=0.5), f"<b>{SCRIPT}": wb.interventions.Commit(3, at=4)}
    return wb.compare(study, plans, replicates=2)


def test_the_page_works_offline_and_holds_no_ones_row(arms, page, tmp_path):
    wb.save(arms, tmp_path / "arms.nc")
    assert command("export", tmp_path / "arms.nc").returncode == 0
    text = (tmp_path / "arms.html").read_text(encoding="utf-8")
    assert "widowed" not in text
    page.goto((tmp_path / "arms.html").as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Why </title>{SCRIPT}?")
    expect(page.get_by_text("not evidence about people")).to_be_visible()
    expect(page.locator("output")).to_have_text("10")
    page.get_by_label("Show").select_option(label=f"<b>{SCRIPT}")
    assert drawn(page, "Answers of each group", "right")[1] == [0, 0, 1]
    page.get_by_role("slider").fill("3")
    answers = arms.control["opinion"][:, 3].values[:, arms.control["group"] == "b"]
    expected = [(answers == code).mean() for code in (1, 2, 3)]
    assert drawn(page, "Answers of each group", "right")[1] == pytest.approx(expected, abs=1e-4)

    with page.expect_download() as download:
        press(page, "Download CSV")
    table = pd.read_csv(download.value.path(), encoding="utf-8-sig")
    assert list(table) == ["arm", "time", "group", "answer", "share"]
    assert table["group"][0].startswith("'=1+1")
    assert table.query("arm == 'control' and time == 3 and group == 'b'")["share"].tolist() == pytest.approx(
        expected, abs=1e-4
    )
    assert table.query("group == 'tiny'")["share"].isna().all()
    page.screenshot(path=tmp_path / "page.png", full_page=True)


def test_a_fits_page_leaves_out_waves_of_a_few_respondents(page, tmp_path):
    fit = wb.load(SAMPLES / "fit-v1.nc")
    fit.history["n"][-1, 0] = 2
    wb.export.write(replace(fit, reveals=3), tmp_path / "fit.html")
    page.goto((tmp_path / "fit.html").as_uri())
    expect(page.get_by_text("revealed 3 times")).to_be_visible()
    last = page.evaluate("data.reference.at(-1)")
    assert set(last[0]) == {None}
    assert last[1] == pytest.approx(fit.history["share"][-1, 1].values, abs=1e-4)


def test_a_long_run_and_every_stored_kind_fit_in_ten_megabytes(tmp_path):
    long = wb.simulate(coded(simulator__steps=2500, scenario__agents=40, simulator__record="opinions"))
    for result in (long, *(wb.load(SAMPLES / f"{kind}-v1.nc") for kind in ("run", "effect", "fitted-effect"))):
        wb.export.write(result, tmp_path / "page.html")
        assert 1e6 < (tmp_path / "page.html").stat().st_size < 1e7


def test_figures_are_saved_for_papers(arms, fit, tmp_path):
    run, plots = arms.control, wb.plots
    figures = [plots.opinions(run), plots.distribution(run), plots.network(run, agent=3), plots.forecast(fit)]
    figures += [plots.arms(arms), plots.worlds(arms["plain"]), plots.posterior(fit, "model.drift")]
    for figure in [*figures, plots.decisions(wb.measures.decisions(run, 3))]:
        plots.save(figure, tmp_path / "figure.svg")
        assert not [node for node in ElementTree.parse(tmp_path / "figure.svg").iter() if "script" in node.tag]
    plots.save(plots.distribution(wb.simulate(coded())), tmp_path / "figure.png", width=4)
    pixels = np.asarray(Image.open(io.BytesIO((tmp_path / "figure.png").read_bytes())).convert("RGB"))
    assert pixels.shape[1] == 1200
    assert all((pixels == colour).all(axis=-1).mean() > 0.005 for colour in ([0, 114, 178], [213, 94, 0]))
    with pytest.raises(wb.WorkbenchError, match="png"):
        plots.save(figures[0], tmp_path / "figure.bmp")
