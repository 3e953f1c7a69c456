"""Several arms against one control."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.intervention import Intervention, as_intervention
from workbench.engine.run import study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, check_known, counted
from workbench.experiments.effect import Effect, arms_of, step_at
from workbench.experiments.intervals import interval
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
        vars(self).update(control=control, arms=dict(zip(map(_plain, self.arms), arms, strict=True)))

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

    def table(
        self, metric: str | None = None, *, against: Any = None, at: Any = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Each arm's effect, lowest first; doses stay in their order.

        `clear` says whether its interval still excludes zero once corrected for the number of arms.

        Parameters
        ----------
        metric
            The measure's name. By default, what the interventions aim at.
        against
            The name of an arm to set the others against, in place of the control.
        at
            The time at which to measure; by default, the end.
        level
            The share that the interval should hold.

        Returns
        -------
        pandas.DataFrame
            `mean`, `low` and `high`, and `clear`, for each arm.
        """
        if against is not None:
            return self._against(against).table(metric, at=at, level=level)
        metric, is_drawn = metric or headline(self.control)[0], bool(study_of(self.control).drawn)
        rows, control = {}, measure(self.control, [metric])[metric]
        for name, run in self.arms.items():
            differences = (measure(run, [metric])[metric] - control).isel(step=step_at(run, at))
            levels = level, 1 - (1 - level) / len(self.arms)
            usual, strict = (interval(differences, each, is_drawn=is_drawn) for each in levels)
            rows[name] = {column: float(value) for column, value in usual.data_vars.items()}
            rows[name]["clear"] = bool(strict["low"] > 0 or strict["high"] < 0)
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(self.dose or "arm")
        return table if self.dose else table.sort_values("mean")

    @property
    def asked(self) -> tuple[Any, "Comparison"]:
        """The arm that all the others add to, and those against it; or else None, and itself.

        Responses to a rumour are asked about against the rumour left alone, and not against a world without it.
        """
        for name in self.arms if len(self.arms) > 1 else ():
            if not any(arms_of(self.contrast(other, name))[2] for other in self.arms if other != name):
                return name, self._against(name)
        return None, self

    def _against(self, name: Any) -> "Comparison":
        return Comparison(self[name].treated, {other: run for other, run in self.arms.items() if other != name})

    def _parts(self) -> tuple[str, pd.DataFrame, str, str]:
        reference, asked = self.asked
        name, pairs = name_in_words(asked.control, headline(asked.control)[0]), self.control.sizes["replicate"]
        against = "" if reference is None else f", compared with the arm “{reference}”"
        title = f"Effects on the {name}{against}, over {counted(pairs, 'pair')} of runs"
        return title, asked.table(), clear_in_words(asked), study_of(self.control).intervention_caveat

    def _repr_html_(self) -> str:
        title, table, clear, caveat = self._parts()
        return card(title, table, clear.replace("`", ""), caveat)

    def __repr__(self) -> str:
        title, table, *notes = self._parts()
        return "\n".join(filter(None, [title, table.round(3).to_string(na_rep=""), *notes]))


def _plain(name: Any) -> Any:
    """So that a file and a script can write it."""
    return name.item() if isinstance(name, np.generic) else name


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
    reference, asked = arms.asked
    return (*asked.arms, reference) if reference is not None and len(arms.arms) == 2 else None
