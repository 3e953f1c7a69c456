"""A world of one's own with opinions on several issues gets every measure of opinion, with nothing of the feed's."""

import numpy as np
import pytest
from helpers import shown

import workbench as wb
from widgets import Explorer

ISSUES = ("taxes", "trams")


@pytest.fixture(scope="module")
def study():
    class Settings(wb.extend.Settings):
        pull: float = 0.5
        outcomes = {"group_gap": "gap between groups"}

    @wb.register("world", "assembly")
    class Assembly(wb.extend.World):
        """Two sides start at the ends on taxes, and halfway there on trams. Each step shrinks the gaps by `pull`."""

        settings = Settings
        defaults = {"scenario.agents": 20, "simulator.steps": 3}

        @staticmethod
        def describe(study):
            return wb.extend.Description(opinions=wb.extend.Opinions(issues=ISSUES, influence="environment.pull"))

        def __init__(self, study, replicate):
            super().__init__(study, replicate)
            sides = np.where(self.everyone % 2, 1.0, -1.0)
            self.cast(group=np.where(sides > 0, "right", "left"))
            self.position = np.outer(sides, [1, 0.5])
            self.note_opinions(self.position)

        def advance(self):
            self.position = self.position * (1 - self.now.pull)
            self.note_opinions(self.position)

    return wb.study("assembly")


def test_each_issue_is_measured_and_so_is_their_mean(study, tmp_path):
    wb.save(wb.simulate(study), tmp_path / "run.nc")
    run = wb.load(tmp_path / "run.nc")
    assert run["issue"].values.tolist() == list(ISSUES)
    gaps = wb.measures.outcomes(run, ["group_gap:taxes", "group_gap:trams", "group_gap"]).isel(replicate=0)
    whole = (len(study.scenario.topic.labels) - 1) * 0.5 ** np.arange(4)
    np.testing.assert_allclose(gaps.to_dataarray(), np.outer([1, 0.5, 0.75], whole), rtol=1e-5)
    assert "gap between groups" in run.report().finding
    assert shown(Explorer(run))
    wb.export.write(run, tmp_path / "run.html")
    assert len(wb.export.table(run)) == 4 * 20 * 2


def test_an_effect_is_found_on_one_issue(study):
    effect = wb.counterfactual(study, wb.interventions.Set({"environment.pull": 0}), replicates=2)
    found = effect.summary(["group_gap:trams"])["mean"].item()
    assert found == pytest.approx((len(study.scenario.topic.labels) - 1) / 2 * (1 - 0.5**3))


def test_the_feeds_settings_are_not_its_own(study):
    with pytest.raises(wb.WorkbenchError, match="peer_gain"):
        study.replace({"model.peer_gain": 1})
