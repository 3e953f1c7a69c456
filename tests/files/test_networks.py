import networkx as nx
import pandas as pd
import pytest
from helpers import SAMPLES, coded

import workbench as wb
from workbench.files import edges

FILES = SAMPLES / "surveys"
CHAIN = (("Ada", "Ben", "Cy"), ((0, 1), (1, 2)))


def network(*files, **options):
    graph = wb.on_network(coded(), *files, **options).environment.graph
    return graph.names, graph.ties


def table(*rows):
    return pd.DataFrame(rows, columns=["source", "target"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("edges-float-ids.csv", (("1", "2", "3"), ((0, 1), (1, 2), (2, 0)))),
        ("edges-long-ids.dta", (("4100200300401", "4100200300402", "7", "4100200300403"), ((0, 1), (1, 2), (3, 2)))),
        ("gephi-edges.csv", (CHAIN[0], ((0, 1), (1, 0), (1, 2), (2, 1)))),
        ("edges-from-to.csv", CHAIN),
        ("network.graphml", CHAIN),
    ],
)
def test_other_programs_edge_lists(file, expected):
    assert network(FILES / file) == expected


def test_directed_overrules_gephis_type():
    assert network(FILES / "gephi-edges.csv", directed=True) == CHAIN


@pytest.mark.parametrize("kind", ["gexf", "gml", "graphml"])
def test_graph_files_whole_and_cut(kind, tmp_path):
    getattr(nx, f"write_{kind}")(nx.DiGraph([("Ada", "Ben"), ("Ben", "Cy")]), path := tmp_path / f"net.{kind}")
    assert network(path) == CHAIN
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(wb.WorkbenchError, match=f"networkx.read_{kind}"):
        network(path)


def test_a_row_with_one_end_is_a_node_without_ties():
    with pytest.warns(wb.WorkbenchWarning, match="2 rows with one end blank or NA, from row 3"):
        assert network(FILES / "edges-isolates.csv") == (("Ada", "Ben", "Cy", "Dee"), ((0, 1),))
    assert network(table(("ZA", "NA")), pd.DataFrame({"Id": ["NA", "ZA"]})) == (("NA", "ZA"), ((1, 0),))


def test_a_row_with_no_source_is_refused():
    with pytest.raises(wb.WorkbenchError, match="Row 2 has no source"):
        network(table(("Ada", "Ben"), ("", "Cy")))


def test_one_number_is_one_node():
    long = "1234567890123456789012"
    assert network(table(("100000", long), (f"{long}.0", "007"), ("7", "1e+05")))[0] == ("100000", long, "007")
    assert network(table(("01", "1")), pd.DataFrame({"node": ["1", "01"]}))[1] == ((1, 0),)
    with pytest.raises(wb.WorkbenchError, match="digits were lost"):
        network(table(("4.1002E+12", "7")))


def test_names_that_differ_only_in_case():
    with pytest.warns(wb.WorkbenchWarning, match="'Ada' and 'ada'"):
        assert len(network(table(("Ada", "Ben"), ("Ben", "ada")))[0]) == 3


def test_groups_match_the_studys_in_any_case():
    ring = FILES / "ring-edges.csv"
    groups = wb.on_network(coded(), ring, FILES / "ring-nodes.csv").scenario.groups
    alike = wb.on_network(coded(), ring, pd.DataFrame({"node": [1, 2, 3, 4], "group": ["Democrat", "Republican"] * 2}))
    assert groups == alike.scenario.groups
    assert groups["Democrat"].start != groups["Republican"].start
    with pytest.raises(wb.WorkbenchError, match=r"no group 'Democrats'.*Did you mean 'Democrat'"):
        wb.on_network(coded(), ring, pd.DataFrame({"node": [1, 2, 3, 4], "group": "Democrats"}))


def test_unknown_headings_are_listed(tmp_path):
    (tmp_path / "edges.csv").write_text('"","ego","alter"\n"1","Ada","Ben"\n')
    with pytest.raises(wb.WorkbenchError, match="Choose from: ego, alter"):
        network(tmp_path / "edges.csv")


def test_too_many_ties(monkeypatch):
    monkeypatch.setattr(edges, "MAX_TIES", 3)
    for source in (FILES / "ring-edges.csv", nx.cycle_graph(4)):
        with pytest.raises(wb.WorkbenchError, match=r"over 3 rows|limit is 3"):
            network(source)
