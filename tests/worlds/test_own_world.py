"""A world of one's own: the tutorial in a real kernel, and the traps that an author could fall into."""

import re

import nbclient
import numpy as np
import pytest
from helpers import ROOT, shown
from nbformat.v4 import new_code_cell, new_notebook

import workbench as wb
from widgets import Explorer, InterventionLab, Launcher

CELLS = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "write-a-world.md").read_text(encoding="utf-8"), re.DOTALL)
SMALLER = {
    'wb.study("jury")': 'wb.study("jury", {"model.language": "smollm2-135m", "evaluation.draws": 300})',
    "wb.audit(study)": 'wb.audit(study, other_model="smollm2-135m:q4_0")',
    '"evaluation.bank": 64': '"evaluation.bank": 32',
    "counterfactual(fit, secret_ballot)": "counterfactual(fit, secret_ballot, replicates=12)",
}
CHECKS = """
assert effect.summary().loc["agreement", "high"] < 0 and holdouts.summary().loc["guilty", "high"] < 0
assert effect.by_group("vote").index.tolist() == JOBS
assert (np.diff(grid["agreement"].isel(step=-1).mean("replicate")) > 0).all()
assert wb.load("juries.nc").identical(run) and run.attrs["model_sha256"]
assert len(set(run["text"].values)) > 6
assert "not checked" not in set(audit.table["verdict"]) and audit.table["figure"].count() >= 6
assert fit.summary().loc["environment.conformity", "contraction"] > 0.4 and fit.forecast.shape == (1000, 2, 1)
before = study.extensions()
CASE = CASE.replace("bicycle", "car")
assert study.extensions() != before
"""


@pytest.mark.slow
def test_the_tutorial_runs_in_a_notebook_on_the_real_model(tmp_path):
    assert len([line for line in CELLS[0].splitlines() if line]) <= 42
    text = "\0".join(CELLS)
    for usual, smaller in SMALLER.items():
        assert usual in text
        text = text.replace(usual, smaller)
    notebook = new_notebook(cells=[new_code_cell(cell) for cell in [*text.split("\0"), CHECKS]])
    nbclient.execute(notebook, cwd=str(tmp_path), kernel_name="python3")
    # This process has never seen the jury's code.
    run = wb.load(tmp_path / "juries.nc")
    assert list(wb.measures.outcomes(run)) == ["guilty", "agreement"]
    assert re.search(r"Agent \d+ \(.*\) says \(side (guilty|innocent)\): “", wb.action_log(run))
    wb.export.write(run, tmp_path / "juries.html")
    with pytest.raises(wb.WorkbenchError, match="run the Python that registers it"):
        wb.counterfactual(run, [])


def club(step=lambda world: None, start=lambda world: None, **overrides):
    """Each of 20 people joins with chance `appeal`. `start` and `step` add whatever a test is about."""

    class ClubSettings(wb.extend.Settings):
        outcomes = {"mean": "share who are members"}
        appeal: float = 0.2

    @wb.register("world", "club")
    class Club(wb.extend.World):
        settings = ClubSettings
        defaults = {"scenario.agents": 20, "simulator.steps": 3}

        def __init__(self, study, replicate):
            super().__init__(study, replicate)
            self.joined = self.everyone < 0
            start(self)
            self.note(mean=0, joined=self.joined)

        def advance(self):
            self.joined |= self.noise.chance("join", self.everyone, self.now.appeal)
            step(self)
            self.note(mean=self.joined.mean(), joined=self.joined)

    return wb.study("club", {key.replace("__", "."): value for key, value in overrides.items()})


def saved(run, tmp_path):
    wb.save(run, tmp_path / "run.nc")
    return wb.load(tmp_path / "run.nc")


def test_the_log_takes_new_columns_even_if_only_some_replicates_have_them(tmp_path):
    def step(world):
        world.log("wait", 0)
        if world.replicate == 1:
            world.log("pay", [1, 2], fee=[5, 7.5], group="cash")

    events = wb.export.table(saved(wb.simulate(club(step), replicates=2), tmp_path), "events")
    assert events.loc[events["action"] == "pay", "fee"].tolist() == [5, 7.5] * 3
    assert events.groupby("action")["group"].unique().map(list).to_dict() == {"pay": ["cash"], "wait": [""]}
    assert events.loc[events["action"] == "wait", "fee"].isna().all()


def test_what_is_logged_cast_or_noted_is_copied():
    def start(world):
        world.who, world.dues = np.array([0]), np.zeros(20)
        world.cast("member", "a member", first_dues=world.dues)

    def step(world):
        world.who += 1
        world.dues += 1
        world.log("pay", world.who, value=world.dues[:1])
        world.note(dues=world.dues)

    run = wb.simulate(club(step, start))
    assert run["event_agent"].values.tolist() == run["value"].values.tolist() == [1, 2, 3]
    np.testing.assert_equal(run["dues"].values[0, :, 0], [np.nan, 1, 2, 3])
    assert not run["first_dues"].any()


def test_numeric_traits_stay_numbers(tmp_path):
    def start(world):
        world.cast(world.everyone % 2, "a member", age=20 + world.everyone, voter=True, town=["Leeds", "York"] * 10)

    run = saved(wb.simulate(club(start=start)), tmp_path)
    assert (run["age"].mean(), run["voter"].dtype, run["town"].values[0, 1]) == (29.5, bool, "York")
    assert run["group_name"].values.tolist() == ["0", "1"]


def test_an_outcome_is_not_shadowed_by_a_built_in_measure():
    study, stop = club(), wb.interventions.Set({"environment.appeal": 0})
    effect = wb.counterfactual(study, stop, replicates=40)
    assert effect.summary().loc["mean", "mean"] == pytest.approx(0.8**3 - 1, abs=0.05)
    assert wb.sweep(study, {"environment.appeal": [0, 1]})["mean"].values[:, 0, -1].tolist() == [0, 1]


def test_each_replicate_keeps_its_own_groups(tmp_path):
    def start(world):
        keen = world.noise.chance("keen", world.everyone, 0.1 if world.replicate else 0)
        world.cast(np.where(keen, "keen", "idle"), "a member")

    wb.register("intervention", "enrol")(
        lambda world, agents: world.joined.put(np.flatnonzero(world.roster["group"] == "keen"), True)
    )
    effect = wb.counterfactual(club(start=start, environment__appeal=0), wb.interventions.Custom("enrol"), replicates=8)
    assert saved(effect, tmp_path).by_group("joined")["mean"].to_dict() == {"idle": 0, "keen": 1}
    np.testing.assert_allclose(effect.control["group_share"].sum("group_name"), 1)
    explorer = Explorer(effect)
    explorer._go_to({"replicate": "3", "agent": "2"})
    assert "(agent 2)" in shown(explorer)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda world: world.log("pay", [0, 1], fee=[1, 2, 3]), "one for each of its 2 agents"),
        (lambda world: world.log("pay", 0, step=1), "under a name other than step"),
        (lambda world: world.log("pay", 0, value="a lot"), "column value holds numbers"),
        (lambda world: world.note(value=1), "already has a variable called 'value'"),
        (lambda world: world.note(mean=world.joined), "one number, since it is an outcome"),
        (lambda world: world.note(mood="glum"), "one number, or a value for each agent"),
        (lambda world: world.cast(["a", "b"], "a member"), "2 values of group for 20 agents"),
        (lambda world: world.ask("Is it", ["so", "not"]), "a list of prompts"),
        (lambda world: world.noise.chance("quit", world.joined, 0.5), "a list of agents' numbers"),
        (lambda world: world.noise.normal("mood", 20), "a list of agents' numbers"),
        (lambda world: world.noise.chance("quit", world.everyone, np.nan), "'quit' is NaN"),
        (lambda world: world.write([0, 1], ["I say"]), "one prompt for each"),
    ],
)
def test_an_authors_mistake_is_explained(step, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.simulate(club(step))


def test_a_world_without_the_model_never_fetches_one_and_works_in_the_views():
    study = club(model__language="nobody/no-such-model")
    assert wb.audit(study).table.set_index("check").loc["sycophancy", "detail"] == "These agents use no language model."
    priors = {"environment.appeal": {"family": "Beta", "alpha": 2, "beta": 2}}
    observed = wb.Observed({"metric": "mean", "time": [2], "estimate": 0.4, "se": 0.1})
    assert wb.prior_predictive(study.replace({"evaluation.bank": 32}), observed, priors=priors).attrs["outside"] == 0
    launcher = Launcher(study)
    exec(Explorer(launcher.wait()).code, again := {})
    assert again["run"].equals(launcher.run)
    assert InterventionLab(study).wait().summary().loc["mean", "high"] < 0


@pytest.mark.slow
def test_its_own_intervention_class_is_saved_hashed_and_sent_to_workers(tmp_path):
    class Recruit(wb.extend.Intervention):
        world = "club"

        def apply(self, world, agents):
            world.joined[agents] = True

    study = club(environment__appeal=0, simulator__workers=2, scenario__interventions=[Recruit(share=0.25)])
    run = saved(wb.simulate(study, replicates=3), tmp_path)
    assert run["mean"].values[:, -1].tolist() == [0.25] * 3
    assert wb.extend.Intervention.kinds["recruit"] is Recruit
    assert set(wb.study(run).extensions()) == {"world:club", "intervention:recruit"}
    with pytest.raises(wb.WorkbenchError, match="'ban' is a built-in intervention"):
        type("Ban", (wb.extend.Intervention,), {"__module__": __name__})


def test_a_study_made_before_the_cell_was_run_again_uses_the_new_code():
    study = club()
    club(lambda world: world.joined.fill(True))
    assert wb.simulate(study)["mean"].values[0, -1] == 1


def test_mistakes_in_an_authors_classes_are_explained():
    with pytest.raises(wb.WorkbenchError, match="with their meanings"):

        class Listed(wb.extend.Settings):
            outcomes = ["members"]

    with pytest.raises(wb.WorkbenchError, match="Did you mean 'founders'"):

        class Misspelt(wb.extend.Settings):
            at_the_outset = {"founder"}
            founders: int = 2

    with pytest.raises(wb.WorkbenchError, match="@staticmethod"):

        class Described(wb.extend.World):
            def describe(self, study): ...

    class Idle(wb.extend.Intervention):
        def aply(self, world, agents): ...

    with pytest.raises(wb.WorkbenchError, match="Idle does nothing"):
        Idle()


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: wb.study("clubb"), "Did you mean 'club'"),
        (lambda: wb.study("club", {"appeal": 1}), "Did you mean 'environment.appeal'"),
        (lambda: wb.counterfactual(wb.study("club"), wb.interventions.Custom), r"as in Custom\(at=10\)"),
        (lambda: wb.interventions.Custom("enrol", fee=3), "options={'fee'"),
        (
            lambda: wb.Observed({"metric": "mean", "group": "keen", "time": [1], "estimate": 1, "se": 1}),
            "whole society",
        ),
    ],
)
def test_a_slip_in_using_it_names_the_remedy(slip, message):
    club()
    with pytest.raises(wb.WorkbenchError, match=message):
        slip()


def test_draws_from_outside_the_noise_are_noticed(recwarn):
    wb.simulate(club(), replicates=2)
    assert not recwarn.list
    with pytest.warns(wb.WorkbenchWarning, match="not from np.random"):
        wb.simulate(club(lambda world: world.note(mood=np.random.default_rng().random())), replicates=2)


def test_a_world_that_ignores_the_coded_mind_says_so(scripted):
    study = club(
        lambda world: world.ask(["It is"], ["so", "not"]), model__mind="coded", model__language=scripted().name
    )
    with pytest.raises(wb.WorkbenchError, match=r"even with model\.mind=coded"):
        wb.simulate(study)


def test_a_trait_that_changes_is_not_backdated():
    def step(world):
        world.roster["age"] += 1

    run = wb.simulate(club(step, lambda world: world.cast("member", "a member", age=30)))
    assert (run["age"] == 30).all()


def test_an_own_interventions_results_read_without_its_class(tmp_path):
    class Invite(wb.extend.Intervention):
        """Invite people in."""

        cards: int = 1

        def apply(self, world, agents):
            world.joined[agents] = True

    effect = wb.counterfactual(club(), Invite(cards=3, at=1), replicates=3)
    lab = InterventionLab(effect.control)
    lab._main.controls["kind"].enter("Invite")
    exec(lab.code, from_code := {"Invite": Invite})
    assert from_code["effect"].treated["mean"].values[0, -1] == 1
    printed = repr(effect)
    del wb.extend.Intervention.kinds["invite"]
    again = saved(effect, tmp_path)
    wb.export.write(again, tmp_path / "page.html")
    assert repr(again) == printed
    assert "Invite people in: cards 3, from year 1." in (tmp_path / "page.html").read_text(encoding="utf-8")
    with pytest.raises(wb.WorkbenchError, match="Run the cell that defines it"):
        wb.simulate(wb.study(again.treated))


@pytest.mark.slow
def test_a_world_on_a_calendar_is_logged_fitted_and_drawn(tmp_path):
    calendar = {"simulator__start": "2024-03-01", "simulator__time_unit": "day", "evaluation__bank": 32}
    study = club(lambda world: world.log("meet", 0), **calendar)
    run = wb.simulate(study, replicates=2)
    assert wb.action_log(run).startswith("Step 1 (2024-03-02)")
    np.testing.assert_allclose(wb.plots.measure(run, "joined").Curve.I["y"], run["mean"].mean("replicate"))
    table = {"metric": "mean", "time": ["2024-03-02", "2024-03-04"], "estimate": [0.2, 0.5], "se": 0.1}
    options = {"priors": {"environment.appeal": {"family": "Beta", "alpha": 2, "beta": 2}}}
    with pytest.raises(wb.WorkbenchError, match="as a date or a year"):
        wb.calibrate(study, wb.Observed(table), train_until=2, **options)
    fit = wb.calibrate(study, wb.Observed(table), train_until="2024-03-02", **options)
    wb.plots.save(wb.plots.forecast(fit), tmp_path / "forecast.svg")
    assert "<!-- 2024-03-02" not in (tmp_path / "forecast.svg").read_text(encoding="utf-8")


def test_a_world_with_a_rate_reads_the_steps_length():
    class Rated(wb.extend.Settings):
        leaving: float = wb.extend.rate(0.3)

    assert Rated().reads("simulator.step_length")
    assert not wb.extend.Settings().reads("simulator.step_length")
