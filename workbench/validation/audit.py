"""Run every check on a study, within a share of its compute budget."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import xarray as xr

from workbench.calibration.fit.fit import Fit
from workbench.engine.evaluation import LEVELS
from workbench.engine.report import Report
from workbench.engine.result import Result
from workbench.engine.run import one_replicate, study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.comparison import Comparison, nested_arms
from workbench.experiments.effect import Effect, arms_of
from workbench.experiments.methods import credits_for, how_simulated
from workbench.experiments.simulate import Plan, as_plans, checked, with_plan
from workbench.files.experiments import experiment_credit
from workbench.language.catalogue import card_of, identity_in_words
from workbench.language.sources import NotStored
from workbench.language.store import failed_in_audition
from workbench.metrics.measure import headline_for, measure_named
from workbench.metrics.personal import story_named_in, story_title
from workbench.progress import OutOfTime, deadline, progress
from workbench.validation import audition
from workbench.validation.case import Case
from workbench.validation.checks import CHECKS
from workbench.validation.finding import CANNOT, FAIL, NOT_CHECKED, as_shown, questions_about, tally, to_do
from workbench.validation.tasks import TABLE
from workbench.worlds.base import described

BUDGETS = {"quick": 40.0, "thorough": 480.0}
IN_THE_CONTROL = "in the control, "
_BY_SUBGROUP = ("human proxy", "demographic representation")
_CLAIMS = (
    "names no real phenomenon that it should reproduce",
    "names a real phenomenon to reproduce, but not the real mechanism behind each of its parts",
    "names a real phenomenon and the mechanism behind each of its parts, but lacks evidence for some",
    "names a real phenomenon, the mechanism behind each of its parts, and evidence for each",
)
# These need no run, and these several more. The others come between, so that a short budget buys the most checks.
_FIRST = ("circular evaluation", "temporal validity", "social desirability", "sycophancy", "black box")
_LAST = ("untested choices", "long-horizon stability", "single-model dependence", "prompt sensitivity")


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """The verdicts of `wb.audit`. Print it, or write it out with `wb.export.write`."""

    study: Study
    table: pd.DataFrame
    """A row for each `check`: its `figure`, `verdict` and `remedy`, and its `detail`, `family` and `question`."""
    conclusion: str
    """The result whose robustness was checked."""
    spending: str
    model_sha256: str
    interventions: tuple[str, ...]
    data_credit: str
    audition_failures: tuple[str, ...]
    """From an earlier audition of this model, topic and prompts, if there was one."""
    title: str = ""
    """The story whose spread was checked. Empty if the result is of the study's own topic."""
    source: Any = None
    """The study or result that was checked."""
    history: xr.Dataset | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """The other arguments of `wb.audit` that say what was checked."""
    kind = "audit"

    @property
    def level(self) -> int:
        """How much the study claims: 0 nothing real, 1 a real phenomenon, 2 its mechanisms, 3 evidence for them."""
        return self.study.standing[0]

    @property
    def standing(self) -> str:
        """The level in words, and what the next one needs."""
        return (
            f"By its authors' own statement, this study {_CLAIMS[self.level]}. That is level {self.level} of 3 "
            f"({LEVELS[self.level]}) on the Mechanism Plausibility Scale. {self.study.standing[1]} Higher is not "
            "better for every purpose: a forecast needs only level 1."
        )

    @property
    def cautions(self) -> list[str]:
        """What a reader should know besides the verdicts."""
        failed = (
            "The model failed these checks of its audition (wb.audition) on this topic: "
            f"{', '.join(self.audition_failures)}."
        )
        notes = [self.study.intervention_caveat if self.interventions else "", failed if self.audition_failures else ""]
        return list(filter(None, notes))

    def report(self) -> Report:
        """Every verdict, with the rest of a paper's validation appendix."""
        study, table, claim = self.study, self.table, self.study.evaluation.claim
        stated = {
            part: [claim.mechanisms.get(part, "not stated"), claim.evidence.get(part, "none given")]
            for part in study.environment.components
        }
        parts = pd.DataFrame.from_dict(stated, orient="index", columns=["Stands for", "Evidence"])
        data = [f"Survey: {self.data_credit}"] if self.data_credit else credits_for(study)
        if described(study).opinions and table.loc[table["check"].isin(_BY_SUBGROUP), "figure"].notna().any():
            data.append(f"Answers by subgroup: {experiment_credit(TABLE)}")
        plans = "; ".join(self.interventions)
        plans = f" The intervention, with the same random draws in both arms, was: {plans}." if plans else ""
        methods = f"{how_simulated(study, bool(self.model_sha256))}{plans} {self.conclusion} {self.how_checked}"
        return Report(
            f"Validation appendix: {self.title or described(study).title}",
            f"Of {len(table)} checks: {tally(table)}. {self.conclusion}",
            "Only checks that pass give support, and none shows that people behave so.",
            notes=[self.standing, *self.cautions, self.spending],
            tables={str(family): as_shown(rows) for family, rows in table.groupby("family", sort=False)},
            appendix={
                "The claim": [f"Target: {claim.target or 'not stated.'}"],
                "Its components": parts.rename_axis("Component"),
                "Author's checklist": [f"☐ {item}" for item in to_do(table)],
                "Questions for a reviewer": questions_about(table),
                "Methods paragraph": [methods],
                "Model card": _model_card(study.model.language, self.model_sha256),
            },
            data={"data": table},
            credits=data or ["No data from people were used."],
        )

    @property
    def how_checked(self) -> str:
        """For a paper's methods."""
        failed = ", ".join(self.table.loc[self.table["verdict"] == FAIL, "check"])
        failed = f" It failed on {failed}." if failed else ""
        return (
            f"The study is at level {self.level} of the Mechanism Plausibility Scale (Zhao, Pham and Vincent 2026). "
            f"The "
            f"verdicts of {len(self.table)} automated checks were {tally(self.table)}.{failed}"
        )

    def replay(self) -> "Audit":
        """Those checks again that it had the time and the means for."""
        if self.source is None:
            return super().replay()
        case, rows = _case(self.source, self.history, **self.options), self.table.to_dict("records")
        checks = {check.name: check for check in CHECKS}
        again = [row if row["verdict"] in (NOT_CHECKED, CANNOT) else checks[row["check"]].row(case) for row in rows]
        return replace(self, table=pd.DataFrame(again))

    @property
    def studies(self) -> list[Study]:
        return [self.study]

    @property
    def histories(self) -> list[xr.Dataset]:
        return [*super().histories, *([] if self.history is None else [self.history])]

    @property
    def holds_rows(self) -> bool:
        return bool(self.options.get("texts"))


def audit(
    study: Study | xr.Dataset | Effect | Comparison | Fit,
    depth: str = "quick",
    *,
    budget: float | None = None,
    share: float = 0.25,
    intervention: Plan | None = None,
    metric: str | None = None,
    history: xr.Dataset | None = None,
    texts: Sequence[str] = (),
    paraphrases: Sequence[Mapping[str, Any]] = (),
    other_model: str | None = None,
) -> Audit:
    """Check a study against the known ways in which such simulations mislead.

    Parameters
    ----------
    study
        A study; a run, which counts as the one that a paper shows if it has one replicate; an effect; a comparison of
        two arms of which one adds to the other, on their difference; or a fit, which is audited at its posterior median
        and on its held-out waves.
    depth
        "quick", or "thorough" for more replicates, ablations and paraphrases.
    budget, share
        The minutes that the whole project may compute for (by default 40, or 480 if thorough), and the share of them
        that the audit may take. What does not fit is "not checked".
    intervention, metric
        The result that is audited is this intervention's effect on this metric. By default, it is the change over the
        run in the world's main outcome. An intervention's is what it aims at; for a story, the time spent believing it.
    history, texts
        Real answers and real posts to compare with. By default, the topic's bundled history.
    paraphrases
        Overrides that reword the study, one set for each paraphrase. The feed world has its own.
    other_model
        The model to repeat the study with. By default, another bundled one that is on this machine.

    Returns
    -------
    Audit
        Print it for every verdict. `table` has a row for each check, and `wb.export.write` makes an appendix of it.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> audit = wb.audit(study)
    >>> audit.table.set_index("check").loc["reproducibility", "verdict"]
    'pass'
    """
    if depth not in BUDGETS:
        raise WorkbenchError(f"depth={depth!r} is unknown. Choose 'quick' or 'thorough'.")
    budget = BUDGETS[depth] if budget is None else budget
    if not (0 < budget < math.inf and 0 < share <= 1):
        raise WorkbenchError(
            "The budget is in minutes, above 0, and its share is above 0 and at most 1. Write 25% as 0.25."
        )
    if isinstance(texts, str) or not all(isinstance(paraphrase, Mapping) for paraphrase in paraphrases):
        raise WorkbenchError(
            'Give `texts` as a list of posts, and `paraphrases` as a list such as [{"environment.goal": "..."}].'
        )
    if history is not None and "share" not in getattr(history, "data_vars", ()):
        raise WorkbenchError("`history` is not a survey history. Make one with wb.history.")
    plans = None if intervention is None else [plan.model_dump(mode="json") for plan in as_plans(intervention)]
    given: dict[str, Any] = {"depth": depth, "intervention": plans, "metric": metric, "other_model": other_model}
    given |= {"texts": [text for text in texts if isinstance(text, str) and text.strip()] or None}
    given |= {"paraphrases": [dict(each) for each in paraphrases] or None}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    found = _audited(_case(study, history, **options), depth, budget, share)
    return replace(found, source=study, history=history, options=options)


def _case(
    source: Any, history: xr.Dataset | None, depth: str, intervention: Any = None, metric: str = "", **options: Any
) -> Case:
    given: dict[str, Any] = unpacked(source) | ({} if history is None else {"history": history})
    own, brought = checked(given.pop("study")), given.pop("plan", ())
    plan = as_plans(brought if intervention is None else intervention)
    metric = metric or headline_for(checked(with_plan(own, plan)), plan)[0]
    for paraphrase in options.get("paraphrases", ()):
        checked(own.replace(paraphrase))
    if described(own).opinions and own.scenario.topic.history:
        given.setdefault("history", own.scenario.topic.survey())
    case = Case(own, metric, depth == "thorough", plan, **given, **options)
    measure_named(metric, own, case.stories)
    return case


def unpacked(source: Any) -> dict[str, Any]:
    """The `study` that an audit of this reruns, and what else it brings."""
    if isinstance(source, Fit):
        about = {
            "study": source.median_study,
            "train_until": source.train_until,
            "reveals": source.reveals,
            "fit": source,
        }
        return about | ({"history": source.history} if "share" in source.history else {})
    if isinstance(source, Comparison):
        if (pair := nested_arms(source)) is None:
            raise WorkbenchError(
                "An audit examines one effect, so choose it: arms[NAME] for an arm against the control, or "
                f"arms.contrast(NAME, OTHER) for one against another. The arms are {', '.join(map(str, source.arms))}."
            )
        source = source.contrast(*pair)
    if isinstance(source, Effect):
        return dict(zip(("study", "plan", "against"), arms_of(source), strict=True))
    if isinstance(source, xr.Dataset):
        # A run that was cut short is audited as it is shown.
        study = study_of(source).replace({"simulator.steps": max(int(source["step"].max()), 1)})
        first = int(source["replicate"].values.flat[0])
        shown = first if source["replicate"].size == 1 else None
        return {"study": study, "shown": shown, "given_run": one_replicate(source, first)}
    return {"study": source}


def _audited(case: Case, depth: str, budget: float, share: float) -> Audit:
    study, started, rows = case.study, time.monotonic(), {}
    allowed, conclusion, digest = 60 * budget * share, "The time ran out before the result itself was reached.", ""
    with suppress(NotStored):
        digest = study.model.loaded().digest if study.evaluation.probes or case.asks_model else ""
    with progress("Checks done", len(CHECKS)) as advance:
        for check in sorted(CHECKS, key=lambda check: (check.name in _LAST) - (check.name in _FIRST)):
            with deadline(started + allowed):
                rows[check.name] = check.row(case)
            advance(1)
    with suppress(OutOfTime, NotStored, WorkbenchError), deadline(started + allowed):
        conclusion = case.conclusion
    spending = (
        f"This {depth} audit took {(time.monotonic() - started) / 60:.1f} minutes of the {allowed / 60:.1f} allowed, "
        f"which are {share:.0%} of a {budget:g}-minute budget."
    )
    table = pd.DataFrame([rows[check.name] for check in CHECKS])
    auditioned = [check.name for check in audition.CHECKS] if case.world.opinions else []
    failures = failed_in_audition(digest, study.subject_for(study.model.loaded()), auditioned) if digest else []
    credit = case.history.attrs.get("credit", "the authors' own survey") if case.history is not None else ""
    if case.fit and not credit:
        credit = f"the authors' own {case.fit.history.attrs['name']}"
    added, against = ([plan.in_words(study) for plan in arm] for arm in (case.plan, case.against))
    plans, story = (*added, *(IN_THE_CONTROL + words for words in against)), story_named_in(case.metric)
    title = story_title(story, case.stories[story], study) if story in case.stories else ""
    return Audit(study, table, conclusion, spending, digest, plans, credit, tuple(failures), title)


def _model_card(name: str, digest: str) -> list[str]:
    if not digest:
        return ["No language model was used."]
    card, (kind, identity) = card_of(name), identity_in_words(name, digest)
    return [
        f"Model: {card.source}",
        f"{kind}: {identity}",
        f"Licence: {card.licence}",
        f"Training data: {card.training}",
    ]
