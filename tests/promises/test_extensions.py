"""What users' own code is given."""

import pytest

import workbench as wb


def test_rankers_minds_and_interventions_see_what_the_manual_lists():
    seen = {}

    def noting(kind, given, names):
        seen[kind] = [name for name in names.split() if not hasattr(given, name)]

    @wb.register("ranker", "documented ranker")
    def ranker(posts):
        noting("ranker", posts, "age followed likes likes_by_group reposts replies position reader_position same_group")
        return posts.gumbel

    @wb.register("mind", "documented mind")
    def mind(view):
        noting("mind", view, "position first_position lean heard mean_heard one_heard model")
        return view.uniform() - view.uniform("other")

    @wb.register("intervention", "documented intervention")
    def intervention(society, agents):
        noting("intervention", society, "position people elapsed first_step push silence follow")
        society.move(agents, society.uniform(agents) * society.people["followers"][agents] / 20 * society.first_step)

    plan = wb.interventions.Custom("documented intervention", at=2, until=4, share=0.5)
    named = {
        "environment.ranker": "documented ranker",
        "model.mind": "documented mind",
        "scenario.interventions": [plan],
    }
    wb.simulate(wb.study("echo-chamber", {"scenario.agents": 40, "simulator.steps": 6} | named))
    assert seen == {"ranker": [], "mind": [], "intervention": []}


def test_a_world_must_be_a_world():
    with pytest.raises(wb.WorkbenchError, match=r"subclass of wb\.extend\.World"):
        wb.register("world", "plain")(type("Plain", (), {}))
