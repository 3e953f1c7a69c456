"""Several arms against one control."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.intervention import Intervention, as_intervention
from workbench.engine.report import Figure, Report
from workbench.engine.result import Groups
from workbench.engine.run import study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, check_known
from workbench.experiments.effect import Effect, arms_of, effect_rows, effect_table, finding_of, in_words, step_at
from workbench.experiments.intervals import interval
from workbench.experiments.results import Simulated
from workbench.experiments.simulate import Plan, checked, pairs_for, simulate, with_plan
from workbench.files.markup import without_index
from workbench.files.migrations import ROOT
from workbench.metrics.measure import headline, measure_named
from workbench.metrics.personal import side_by_side
from workbench.words import capitalised, counted


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Simulated):
    """Interventions and a control, run with the same random draws. Index it by an arm's name for that arm's effect."""

    control: xr.Dataset
    arms: dict[Any, xr.Dataset]
    dose: str | None = None
    """For a dose-response, the setting whose values name the arms."""
    kind = "comparison"

    def __post_init__(self) -> None:
        control, *arms = side_by_side(self.control, *self.arms.values())
        vars(self).update(control=control, arms=dict(zip(map(_plain, self.arms), arms, strict=True)))

    def __getitem__(self, name: Any) -> Effect:
        check_known("arm", [name], self.arms)
        return self._effects[name]

    @cached_property
    def _effects(self) -> dict[Any, Effect]:
        return {name: Effect(self.control, run) for name, run in self.arms.items()}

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
        rows = {}
        for name, run in self.arms.items():
            differences = self[name].differences([metric]).isel(metric=0, step=step_at(run, at))
            levels = level, 1 - (1 - level) / len(self.arms)
            usual, strict = (interval(differences, each, is_drawn=is_drawn) for each in levels)
            rows[name] = {column: float(value) for column, value in usual.data_vars.items()}
            rows[name]["clear"] = bool(strict["low"] > 0 or strict["high"] < 0)
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(self.dose or "arm")
        return table if self.dose else table.sort_values("mean")

    @cached_property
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

    @property
    def runs(self) -> dict[str, xr.Dataset]:
        """The control and each arm, by name."""
        names = [f"{self.dose} {name}" if self.dose else _arm_label(name) for name in self.arms]
        return {"control": self.control, **dict(zip(names, self.arms.values(), strict=True))}

    def with_runs(self, change: Callable[[xr.Dataset], xr.Dataset]) -> Self:
        return replace(self, control=change(self.control), arms={name: change(run) for name, run in self.arms.items()})

    @property
    def notes(self) -> list[str]:
        count = len(self.asked[1].arms)
        stricter = (
            f"Each interval is a 95% one. The column clear is stricter, since {count} arms give {count} chances of a "
            f"fluke: it needs the {1 - 0.05 / count:.1%} interval to exclude zero (Bonferroni's correction)."
        )
        return [*super().notes, stricter if count > 1 else ""]

    @property
    def audited(self) -> Any:
        """Of unrelated arms, the first."""
        return self if nested_arms(self) else self[next(iter(self.arms))]

    def to_groups(self) -> Groups:
        about = {"kind": self.kind, "arms": json.dumps(list(self.arms)), "dose": self.dose or ""}
        arms = {f"arm_{index}": run for index, run in enumerate(self.arms.values())}
        return {ROOT: xr.Dataset(attrs=about), "control": self.control, **arms}

    @classmethod
    def from_groups(cls, groups: Groups) -> Self:
        about = groups[ROOT].attrs
        arms = {name: groups[f"arm_{index}"] for index, name in enumerate(json.loads(about["arms"]))}
        return cls(groups["control"], arms, about["dose"] or None)

    def script(self) -> str | None:
        arms = "".join(
            f'    {name!r}: wb.study(here / "arms/{number}.yaml").scenario.interventions[shared:],\n'
            for number, name in enumerate(self.arms, 1)
        )
        making = (
            "shared = len(study.scenario.interventions)  # Each arm adds its own to these.\n"
            f"arms = {{\n{arms}}}\nresult = wb.compare(study, arms, replicates=study.simulator.replicates)"
        )
        pairs = "zip([result.control, *result.arms.values()], [saved.control, *saved.arms.values()], strict=True)"
        return self._script(making, pairs)

    @property
    def _tidy_arms(self) -> dict[str, xr.Dataset]:
        return {"control": self.control} | {_arm_label(name): run for name, run in self.arms.items()}

    def _about(self) -> list[str]:
        return [*super()._about(), *(f"The arm “{name}”: {in_words(self[name])}." for name in self.arms)]

    def _with_finding(self, report: Report, metric: str) -> Report:
        reference, asked = self.asked
        ranked, label = asked.table(metric), measure_named(metric, self.control).label
        name = ranked["mean"].abs().fillna(0).idxmax()
        against = "" if reference is None else f"Compared with “{reference}”, "
        if len(asked.arms) == 1:
            finding = finding_of(asked[name], metric, f"{against}“{name}”")
            figures = [Figure("effect", asked[name], metric)]
        else:
            largest = f"{against}of {counted(len(asked.arms), 'arm')}, “{name}” has the largest effect."
            finding = f"{capitalised(largest)} {finding_of(asked[name], metric, 'It')}"
            figures = [Figure("arms", asked, metric)]
        each_arm = {f"The effect of the arm {name}": effect_table(self[name]) for name in self.arms}
        if reference is not None:
            figures.append(Figure("arms", self, metric))
            each_arm |= {f"“{name}”, compared with “{reference}”": effect_table(asked[name]) for name in asked.arms}
        title = f"Effects on the {label}" + ("" if reference is None else f", compared with the arm “{reference}”")
        rows = pd.concat({str(name): effect_rows(asked[name]) for name in asked.arms}, names=["arm", None])
        return replace(
            report,
            finding=finding,
            figures=[*figures, *report.figures],
            tables={title: ranked},
            appendix={**report.tables, **each_arm},
            data={"data": without_index(rows.droplevel(1)), "arms": report.data["data"]},
        )


def _plain(name: Any) -> Any:
    """So that a file and a script can write it."""
    return name.item() if isinstance(name, np.generic) else name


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


def _arm_label(name: Any) -> str:
    """One that is never the control's."""
    return "control (arm)" if name == "control" else str(name)
