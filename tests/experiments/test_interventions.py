import numpy as np
import pytest
from helpers import coded, worded

import workbench as wb
from workbench.engine.run import table_of

do = wb.interventions
EVERY_KIND = [
    do.Ban(at=4, share=0.3),
    do.Bots(5, opinion=7, at=4),
    do.Commit(1, at=4, most_connected=10),
    do.Contact(at=4, duration=2),
    do.Downrank(5, above=4, at=4),
    do.HideCounts(at=4),
    do.Remove(below=3, above=5, at=4),
    do.Rewire(at=4),
    do.Set({"model.peer_gain": 0}, at=4),
]
NOTHING = [
    do.Ban(share=0),
    do.Bots(0, opinion=7),
    do.Bots(5, opinion=7, share=0),
    do.Contact(uptake=0),
    do.Downrank(above=7),
    do.Remove(below=1),
    do.Rewire(0),
    do.Set({"model.peer_gain": 1.0}, at=2),
]


def treated(*plan, study=None):
    return wb.simulate((study or coded()).replace({"scenario.interventions": plan}))


def events(run, query):
    return table_of(run, "event").query(query)


def targets(run):
    return np.flatnonzero(run["targeted"][0])


@pytest.mark.parametrize("plan", EVERY_KIND, ids=lambda plan: plan.kind)
def test_each_leaves_the_past_alone_changes_the_future_and_is_stored(plan, tmp_path):
    effect = wb.counterfactual(coded(), plan, replicates=2)
    change = effect.treated["opinion"] - effect.control["opinion"]
    assert (change.sel(step=slice(4)) == 0).all() and (change != 0).any()
    wb.save(effect, tmp_path / "effect.nc")
    assert wb.study(wb.load(tmp_path / "effect.nc").treated).scenario.interventions == (plan,)


@pytest.mark.parametrize("plan", NOTHING, ids=str)
def test_an_empty_dose_gives_exactly_zero(plan):
    assert (wb.counterfactual(coded(), plan, replicates=2).differences() == 0).all()


def test_all_of_them_together():
    assert wb.counterfactual(coded(), EVERY_KIND, replicates=2).summary().notna().all(axis=None)


def test_targets():
    @wb.register("predicate")
    def graduate(people):
        return people["persona"].str.contains("a college degree")

    run = treated(do.Ban(group="Democrat", where="graduate"))
    assert targets(run).tolist() == [
        i for i, p in enumerate(run["persona"].values) if "Democrat" in p and "a college" in p
    ]
    few, more, others = (
        set(targets(treated(do.Ban(**target))))
        for target in ({"share": 0.1}, {"share": 0.5}, {"share": 0.1, "draw": 1})
    )
    assert (len(few), len(more)) == (12, 60) and few < more and few != others
    run = treated(do.Ban(most_connected=5))
    followers = np.bincount(table_of(run, "tie").query("first == 0")["target"], minlength=120)
    assert followers[targets(run)].min() >= np.delete(followers, targets(run)).max()


def test_a_target_that_holds_no_one_is_reported():
    with pytest.raises(wb.WorkbenchError, match="reaches no one"):
        treated(do.Ban(share=0.001))


def test_a_ban_silences_until_it_ends():
    run = treated(do.Ban(group="Republican", at=2, until=6), study=coded(environment__memory=0))
    banned = targets(run).tolist()
    assert events(run, f"2 < step <= 6 and ((agent in {banned} and action != 'reconsider') or other in {banned})").empty
    assert len(events(run, f"step == 7 and agent in {banned} and action == 'post'")) > 0


def test_removal_hides_posts_and_downranking_only_thins_them():
    def extreme_reads(*plan):
        return len(events(treated(*plan, study=coded(environment__memory=0)), "action == 'read' and value > 5.5"))

    assert extreme_reads(do.Remove(above=5)) == 0 < extreme_reads(do.Downrank(2, above=5)) < 0.7 * extreme_reads()


def test_committed_people_hold_and_bots_post_but_are_not_measured():
    run = treated(do.Commit(7, share=0.2, at=3))
    assert (run["opinion"][0, 4:, targets(run)] == 7).all()
    run = treated(do.Bots(3, opinion=1, at=3, until=5))
    assert run["opinion"][..., 120:].isnull().all() and (wb.polarization(run)["n"] == 120).all()
    assert events(run, "agent >= 120 and action == 'post'").groupby("step")["value"].agg(list).to_dict() == {
        4: [1] * 3,
        5: [1] * 3,
    }


def test_rewiring_keeps_the_number_of_ties_and_crosses_groups():
    run = treated(do.Rewire(1), study=coded(environment__visiting=0))
    assert len({wb.export.graph(run, step=step).number_of_edges() for step in (0, 1)}) == 1
    index = wb.measures.network(run, measures=["ei_index"])["ei_index"][0]
    assert index[0] < -0.6 and index[1] > 0.7


def test_contact_pairs_across_groups_for_its_duration_and_its_warmth_decays():
    plan = do.Contact(20, at=1, duration=2, warming=8, half_life=2)
    run = treated(plan, study=coded(environment__learning=0))
    meetings, group = events(run, "action == 'meet'"), run["group"].values
    assert meetings.groupby("step").size().to_dict() == {2: 40, 3: 40}
    assert (group[meetings["agent"]] != group[meetings["other"]]).all()
    warmth = run["other_group_warmth"][0, :, targets(run)].mean("agent") - 50
    assert warmth.sel(step=[1, 2, 3, 5, 7]).values.tolist() == pytest.approx([0, 4, 8, 4, 2])
    assert 8 <= len(targets(treated(do.Contact(20, uptake=0.5)))) <= 32


def test_hidden_counts_take_away_social_proof():
    assert treated(do.HideCounts())["opinion"].equals(wb.simulate(coded(environment__social_proof=0))["opinion"])


def test_set_lasts_until_its_end_and_can_rebuild_the_society():
    steps = set(events(treated(do.Set({"model.openness": 0}, at=2, until=5)), "action == 'reconsider'")["step"])
    assert steps == {1, 2, 6, 7, 8, 9, 10}
    assert treated(do.Set({"environment.homophily": 0}))["opinion"].equals(
        wb.simulate(coded(environment__homophily=0))["opinion"]
    )
    for plan, message in [
        (do.Set({"environment.homophily": 0}, at=2), r"use one of: .*Rewire"),
        (do.Set({"scenario.agents": 9}), "cannot be paired"),
        (do.Set({"model.drift": 1}, share=0.5), "takes no target"),
        (do.Set({"model.drfit": 1}), "Did you mean 'drift'"),
    ]:
        with pytest.raises(wb.WorkbenchError, match=message):
            treated(plan)


@pytest.mark.slow
def test_the_real_model_reads_bots_contacts_and_placebos():
    message = do.Broadcast("Conservative ideas make this country better.", at=1)
    arms = {"message": message, "placebo": message.placebo(), "bots": do.Bots(5, message=message.message)}
    arms |= {"contact": do.Contact(5), "no talk of it": do.Remove(containing="THE ")}
    result = wb.compare(worded(environment__memory=0, environment__ranker="chronological"), arms, replicates=8)
    assert result.contrast("message", "placebo").summary().loc["mean", "low"] > 0
    assert result["bots"].summary().loc["mean", "low"] > 0
    assert (events(result.arms["contact"], "action == 'meet'")["text"] != "").all()
    for run, seen in ((result.control, True), (result.arms["no talk of it"], False)):
        assert events(run, "action == 'read'")["text"].str.contains("the ", case=False).any() == seen
