"""Several arms against one control."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import pandas as pd
import xarray as xr

from workbench.engine.intervention import Intervention, as_intervention
from workbench.engine.run import study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, check_known, counted
from workbench.experiments.effect import Effect, arms_of, interval, step_at
from workbench.experiments.simulate import Plan, checked, pairs_for, simulate, with_plan
from workbench.files.markup import card
from workbench.metrics.named import headline, measure, name_in_words
from workbench.metrics.personal import side_by_side


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Interventions and a control, run with the same random draws. Index it by an arm's name for that arm's effect."""

    control: xr.Dataset
    arms: dict[Any, xr.Dataset]
    dose: str | None = None
    """For a dose-response, the setting whose values name the arms."""

    def __post_init__(self) -> None:
        control, *arms = side_by_side(self.control, *self.arms.values())
        vars(self).update(control=control, arms=dict(zip(self.arms, arms, strict=True)))

    def __getitem__(self, name: Any) -> Effect:
        check_known("arm", [name], self.arms)
        return Effect(self.control, self.arms[name])

    def contrast(self, name: Any, against: Any) -> Effect:
        """The difference between two arms, such as a message minus its placebo.

        Parameters
        ----------
        name, against
            The arms' names.

        Returns
        -------
        Effect
            With `against` as its control.
        """
        return Effect(self[against].treated, self[name].treated)

    def table(self, metric: str | None = None, *, at: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Each arm's effect, lowest first; doses stay in their order.

        `clear` says whether its interval still excludes zero once corrected for the number of arms.

        Parameters
        ----------
        metric
            The measure's name. By default, the world's foremost outcome.
        at
            The time at which to measure; by default, the end.
        level
            The share that the interval should hold.

        Returns
        -------
        pandas.DataFrame
            `mean`, `low` and `high`, and `clear`, for each arm.
        """
        metric = metric or headline(self.control)[0]
        rows, control = {}, measure(self.control, [metric])[metric]
        for name, run in self.arms.items():
            differences = (measure(run, [metric])[metric] - control).isel(step=step_at(run, at))
            usual, strict = (interval(differences, each) for each in (level, 1 - (1 - level) / len(self.arms)))
            rows[name] = {column: float(value) for column, value in usual.data_vars.items()}
            rows[name]["clear"] = bool(strict["low"] > 0 or strict["high"] < 0)
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(self.dose or "arm")
        return table if self.dose else table.sort_values("mean")

    def _repr_html_(self) -> str:
        name, pairs = name_in_words(self.control, headline(self.control)[0]), self.control.sizes["replicate"]
        title, caveat = (
            f"Effects on the {name}, over {counted(pairs, 'pair')}",
            study_of(self.control).intervention_caveat,
        )
        return card(title, self.table(), clear_in_words(self).replace("`", ""), caveat)

    def __repr__(self) -> str:
        pairs = self.control.sizes["replicate"]
        caveat = study_of(self.control).intervention_caveat
        name = name_in_words(self.control, headline(self.control)[0])
        lines = [
            f"Effects on the {name}, over {counted(pairs, 'pair')} of runs",
            self.table().round(3).to_string(na_rep=""),
            clear_in_words(self),
        ]
        return "\n".join(filter(None, [*lines, caveat]))


def clear_in_words(result: Comparison) -> str:
    if (count := len(result.arms)) < 2:
        return ""
    return (
        f"Each interval is a 95% one. `clear` is stricter, since {count} arms give {count} chances of a fluke: it "
        f"needs the {1 - 0.05 / count:.1%} interval to exclude zero (Bonferroni's correction)."
    )


def compare(
    study: Study,
    arms: Mapping[str, Plan] | Intervention,
    *,
    doses: Mapping[str, Sequence[Any]] | None = None,
    replicates: int | None = None,
) -> Comparison:
    """Run several interventions against one control, all with the same random draws.

    Parameters
    ----------
    study
        From `wb.study`.
    arms
        Interventions, or lists of them, by name. With `doses`, a single intervention.
    doses
        One of that intervention's settings and the values to try, such as `{"share": [0.1, 0.5, 1]}`.
    replicates
        By default `simulator.replicates` if that is above 1, and otherwise 20.

    Returns
    -------
    Comparison
        `table()` ranks the arms. Index it by an arm's name for that arm's effect.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> arms = {"pay": wb.interventions.Payment(0.2), "strike": wb.interventions.Strike(share=0.5)}
    >>> wb.compare(study, arms, replicates=4).table("ai_quality").index.tolist()
    ['strike', 'pay']
    """
    dose, plans = None, arms
    if doses is not None and isinstance(arms, Intervention) and len(doses) == 1:
        ((dose, values),) = doses.items()
        plans = {value: as_intervention(arms.model_dump() | {dose: value}) for value in pd.Series(values).tolist()}
    unused_doses = doses is not None and dose is None
    if not isinstance(plans, Mapping) or not plans or isinstance(plans.get("kind"), str) or unused_doses:
        raise WorkbenchError(
            'Pass arms as {"name": intervention, ...}, or one intervention with doses={"share": [...]}.'
        )
    study = checked(study)
    study = checked(study, pairs_for(study, replicates), arms=len(plans) + 1)
    studies = {name: checked(with_plan(study, plan)) for name, plan in plans.items()}
    return Comparison(simulate(study), {name: simulate(arm) for name, arm in studies.items()}, dose)


def nested_arms(arms: Comparison) -> tuple[Any, Any] | None:
    """Of two arms, the one that adds to the other, and that other. Their difference is then what was asked."""
    if len(arms.arms) != 2:
        return None
    return next((pair for pair in permutations(arms.arms) if not arms_of(arms.contrast(*pair))[2]), None)
