"""Offline pages, and figures for papers."""

import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browsing import SCRIPT
from helpers import SAMPLES, coded, command
from PIL import Image
from playwright.sync_api import expect

import workbench as wb
from workbench.experiments.sentences import of_course
from workbench.plots.drawing import Drawing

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
    page.locator(".trust summary").press("Enter")
    expect(page.get_by_text("not evidence about people")).to_be_visible()
    expect(page.locator("#now")).to_have_text("10")

    def shares_of_b():
        return [float(text.strip("%")) / 100 for text in page.locator("#course td:nth-child(3)").all_inner_texts()]

    page.get_by_label("Show").select_option(label=f"<b>{SCRIPT}")
    assert shares_of_b() == [0, 0, 1]
    page.get_by_role("slider").fill("3")
    answers = arms.control["opinion"][:, 3].values[:, arms.control["group"] == "b"]
    expected = [(answers == code).mean() for code in (1, 2, 3)]
    assert shares_of_b() == pytest.approx(expected, abs=6e-4)

    with page.expect_download() as download:
        page.get_by_text("Download the answers as CSV").click()
    table = pd.read_csv(download.value.path(), encoding="utf-8-sig")
    assert list(table) == ["arm", "time", "group", "answer", "label", "share"]
    assert table["label"][1] == "maybe"
    assert table["group"][0].startswith("'=1+1")
    assert table.query("arm == 'control' and time == 3 and group == 'b'")["share"].tolist() == pytest.approx(
        expected, abs=1e-4
    )
    assert table.query("group == 'tiny'")["share"].isna().all()
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_an_effect_with_a_tiny_group_keeps_its_description_and_table_and_one_pair_prints_no_nan(arms, tmp_path):
    one_pair = wb.counterfactual(wb.study(arms.control), wb.interventions.Ban(share=0.5), replicates=1)
    wb.export.write(one_pair, tmp_path / "effect.html")
    words = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", (tmp_path / "effect.html").read_text("utf-8"), flags=re.S)
    assert "The intervention: " in words and "The effect at the end" in words and "gives no interval" in words
    assert not re.search(r"\bnan\b", words + repr(one_pair) + one_pair._repr_html_(), re.I)


def test_a_fits_page_leaves_out_waves_of_a_few_respondents(page, tmp_path):
    fit = wb.load(SAMPLES / "fit-v1.nc")
    fit.history["n"][-1, 0] = 2
    wb.export.write(replace(fit, reveals=3), tmp_path / "fit.html")
    page.goto((tmp_path / "fit.html").as_uri())
    expect(page.get_by_text("revealed 3 times")).to_be_attached()
    expect(page.get_by_role("heading", level=1)).to_have_text(fit.history.attrs["question"])
    expect(page.get_by_role("row", name="model.persona_gain")).to_contain_text(re.compile("(narrowed|assumed).*weight"))
    last = list(zip(*page.evaluate("course.marks.at(-1)"), strict=True))
    assert set(last[0]) == {None}
    assert last[1] == pytest.approx(fit.history["share"][-1, 1].values, abs=1e-4)


@pytest.mark.slow
def test_a_long_run_and_every_stored_kind_fit_in_ten_megabytes(tmp_path):
    long = wb.simulate(coded(simulator__steps=2500, scenario__agents=40, simulator__record="opinions"))
    for result in (long, *(wb.load(SAMPLES / f"{kind}-v1.nc") for kind in ("run", "effect", "fitted-effect"))):
        wb.export.write(result, tmp_path / "page.html")
        assert 2e4 < (tmp_path / "page.html").stat().st_size < 1e7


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


def test_any_figure_is_a_pdf_and_any_table_latex(arms, tmp_path):
    wb.export.write(wb.plots.effect(arms["plain"]), tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    table = pd.DataFrame({"share_%": [0.5, np.nan], "n": [22.0, 3.0]}, pd.Index([r"\input{x} & $", "[b]"], name="arm"))
    wb.export.write(table, tmp_path / "table.tex")
    lines = (tmp_path / "table.tex").read_text(encoding="utf-8").splitlines()
    assert lines[0] == r"\begin{tabular}{lrr}" and lines[2] == r"arm & share \% & n \\"
    assert lines[4:6] == [r"\textbackslash input\{x\} \& \$ & 0.500 & 22 \\", r"{}[b] &  & 3 \\"]
    with pytest.raises(wb.WorkbenchError, match="LaTeX gets up to"):
        wb.export.write(arms.control, tmp_path / "table.tex")


def test_axes_name_their_outcome_and_unit_lines_their_groups_and_steps_are_whole(arms):
    figures = {"gap between groups": wb.plots.effect(arms["plain"]), "mean opinion": wb.plots.arms(arms)}
    for outcome, figure in figures.items():
        drawing = Drawing.of(figure)
        assert f"Change in the {outcome} (points of 3)" in (drawing.x.label, drawing.y.label)
    drawing = Drawing.of(wb.plots.opinions(wb.simulate(coded(simulator__steps=2))))
    assert [text for _, text in drawing.x.ticks] == ["0", "1", "2"]
    assert [mark.label for _, mark in drawing.direct_labels] == ["Democrat", "Independent", "Republican"]
    assert drawing.key == []


def test_with_one_held_out_wave_the_forecast_and_both_baselines_show():
    history = wb.history("gss-abany").sel(time=slice(None, 1991))
    fit = wb.calibrate(wb.study("opinion-change", {"evaluation.bank": 32}), history, train_until=1990)
    later = [mark for mark in Drawing.of(wb.plots.forecast(fit)).marks if mark.xs and (mark.xs[0] > 1990).all()]
    assert sum(mark.kind == "strokes" for mark in later) == 3
    assert sum(mark.kind == "line" and np.ptp(mark.xs[0]) > 0 for mark in later) == 6


def test_a_finding_does_not_call_noise_a_change():
    run = wb.simulate(coded())
    gap, noise = wb.measures.outcomes(run)["group_gap"], np.tile([0, 0.2], 6)[None, 1:] * 1.0
    noise[0, -1] += 0.1
    assert "takes more runs to rule out chance" in of_course(run, gap.copy(data=1 + noise))
    few = wb.measures.outcomes(wb.simulate(coded(), replicates=4))["group_gap"]
    rises = 1.7 + np.outer([0.41, 0.16, 0.01, 0.12], np.linspace(0, 1, 11))
    assert "takes more runs to rule out chance" in of_course(run, few.copy(data=rises))
    assert "has risen from 1.20 to 3.30" in of_course(run, gap.copy(data=1 + noise + np.linspace(0, 2, 11)))


def test_results_show_as_html_in_which_text_stays_text(arms, fit):
    people, question = (
        wb.respondents(),
        wb.Question("How much do you trust the police?", ["not at all", "a little", "a lot"]),
    )
    news = {"control": "", SCRIPT: "Police officers pulled a family from a burning house last night."}
    audit = wb.audit(wb.study("commons", {"scenario.agents": 30, "simulator.steps": 3}))
    results = [wb.study(arms.control), arms, arms["plain"], fit, audit]
    for result in [*results, wb.ask(people, {"trust": question}), wb.pretest(people, news, question)]:
        html = result._repr_html_()
        assert "<table" in html and "<script" not in html and "<img" not in html


def test_a_storys_page_leads_with_what_the_response_added_and_says_what_is_assumed(tmp_path):
    rumour = wb.interventions.Plant("rumour", "The ballots were burned.", share=0.3)
    check = wb.interventions.Correct("rumour", "They were counted.", at=2)
    arms = wb.compare(coded(), {"corrected": [rumour, check], "spread": rumour}, replicates=3)
    added = arms.contrast("corrected", "spread").summary().loc["belief_time:rumour", "mean"]
    finding = arms.report().finding
    assert finding.startswith("Compared with “spread”, “corrected”") and f"{abs(added):.3f} weeks" in finding
    wb.export.write(arms, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<h1>How a story spreads: “rumour”" in page and "story spreads is assumed" in page
