"""Ways to keep a commons alive."""

from typing import Any

import numpy as np
from pydantic import Field

from workbench.worlds.commons.world import Commons
from workbench.worlds.toolkit import Intervention, WorkbenchError


class Attribution(Intervention):
    """Have the AI credit its sources, which sends some of its users back.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> plan = wb.interventions.Attribution(0.3, at=5)
    >>> effect = wb.counterfactual(study, plan, replicates=2)
    >>> bool(effect.summary().loc["readers", "mean"] > 0)
    True
    """

    menu_label = "Credit the sources"
    main_field = "referral"
    world = "commons"
    referral: float = Field(ge=0, le=1)
    """The share of the AI's answers that lead to a visit."""

    @classmethod
    def first_try(cls, study: Any) -> dict[str, Any]:
        return {"referral": 0.3}

    def apply(self, world: Commons, agents: np.ndarray) -> None:
        world.referral[agents] = self.referral


class _OnContributors(Intervention):
    world = "commons"

    def check(self, study: Any) -> None:
        if self.group not in (None, "contributor"):
            raise WorkbenchError(f"{type(self).__name__} is for contributors. Leave out `group`.")

    def choose(self, world: Any) -> np.ndarray:
        return Intervention.choose(self.model_copy(update={"group": self.group or "contributor"}), world)


class Payment(_OnContributors):
    """Pay contributors for writing.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> plan = wb.interventions.Payment(0.2, at=5)
    >>> effect = wb.counterfactual(study, plan, replicates=2)
    >>> bool(effect.summary().loc["writers", "mean"] > 0)
    True
    """

    menu_label = "Pay contributors"
    main_field = "amount"
    amount: float = Field(ge=0)
    """In units of the highest cost of writing."""

    @classmethod
    def first_try(cls, study: Any) -> dict[str, Any]:
        return {"amount": 0.2}

    def apply(self, world: Commons, agents: np.ndarray) -> None:
        world.payment[agents] += self.amount


class Strike(_OnContributors):
    """Have contributors withhold their new work from the AI. `share` says how many do.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> plan = wb.interventions.Strike(share=0.5, at=5)
    >>> effect = wb.counterfactual(study, plan, replicates=2)
    >>> bool(effect.summary().loc["ai_quality", "mean"] < 0)
    True
    """

    menu_label = "Hold a data strike"
    stop_writing: bool = False
    """Whether they withhold it from the community too."""

    @classmethod
    def first_try(cls, study: Any) -> dict[str, Any]:
        return {"share": 0.5}

    def apply(self, world: Commons, agents: np.ndarray) -> None:
        (world.walks_out if self.stop_writing else world.withholds)[agents] = True
