import re
import shutil
import subprocess

import networkx as nx
import pandas as pd
import pyreadstat
import pytest
from helpers import ROOT, coded

import workbench as wb

HOSTILE = '=HYPERLINK("x"), <b>Grüße</b>\n🙂'


@pytest.fixture(scope="module")
def run():
    plan = [wb.interventions.Broadcast(HOSTILE, opinion=7), wb.interventions.Bots(2, opinion=1)]
    run = wb.simulate(coded(scenario__agents=30, simulator__steps=3, scenario__interventions=plan), replicates=2)
    return run.assign(text=run["text"].where(run["action"] != "broadcast", HOSTILE))


@pytest.mark.parametrize("part", ["opinions", "events", "ties"])
def test_each_format_holds_the_table(run, part, tmp_path):
    readers = {"csv": pd.read_csv, "parquet": pd.read_parquet, "dta": lambda path: pyreadstat.read_dta(str(path))[0]}
    table = wb.export.table(run, part)
    numbers = table.select_dtypes("number").columns
    for suffix, read in readers.items():
        wb.export.write(run, tmp_path / f"out.{suffix}", part)
        back = read(tmp_path / f"out.{suffix}")
        pd.testing.assert_frame_equal(back[numbers], table[numbers], check_dtype=False, atol=1e-5)
        if part == "events":
            assert ("'" * (suffix == "csv") + HOSTILE) in set(back["text"])


def test_graphml_round_trips(run, tmp_path):
    wb.export.write(run, tmp_path / "ties.graphml")
    back, graph = nx.read_graphml(tmp_path / "ties.graphml", node_type=int), wb.export.graph(run)
    assert set(back.edges) == set(graph.edges)
    assert back.nodes[3] == pytest.approx(graph.nodes[3])


def test_other_results_are_tidy(run, fit, tmp_path):
    effect = wb.counterfactual(coded(scenario__agents=10), [], replicates=2)
    assert len(wb.export.table(effect)) == 2 * 2 * 11 * 10
    assert {"replicate", "step", "time", "variance"} <= set(wb.export.table(wb.polarization(run)))
    assert len(wb.export.table(fit, "forecast")) == fit.forecast.size
    assert list(wb.export.table(fit.history)) == ["time", "group", "answer", "share", "n"]
    wb.export.write(fit, tmp_path / "posterior.dta")
    assert "model_peer_gain" in pd.read_stata(tmp_path / "posterior.dta")


def test_the_r_example_in_the_docs(run, tmp_path):
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "library(ncdf4)"], check=False).returncode:
        pytest.skip("R with ncdf4 is not installed")
    (script,) = re.findall(r"```r\n(.*?)```", (ROOT / "docs" / "exporting.md").read_text(encoding="utf-8"), re.DOTALL)
    wb.save(run, tmp_path / "run.nc")
    wb.export.write(run, tmp_path / "opinions.csv")
    check = 'cat(mean(opinion[, 4, 2], na.rm = TRUE), group[1], nrow(opinions), max(nchar(events$text)), sep = "|")'
    (tmp_path / "read.R").write_text(script + check, encoding="utf-8")
    printed = subprocess.run(["Rscript", "read.R"], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    mean, *rest = printed.splitlines()[-1].split("|")
    assert float(mean) == pytest.approx(run["opinion"][1, 3].mean().item(), abs=1e-4)
    assert rest == [run["group"].values[0], str(run["opinion"].size), str(len(HOSTILE))]
