"""Run every check on a study, within a share of its compute budget."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import xarray as xr

from workbench.calibration.fit import Fit
from workbench.engine.evaluation import LEVELS
from workbench.engine.run import one_replicate, study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.comparison import Comparison, nested_arms
from workbench.experiments.effect import Effect, arms_of
from workbench.experiments.simulate import Plan, checked, with_plan
from workbench.files.markup import card
from workbench.language.sources import NotStored
from workbench.language.store import failed_in_audition
from workbench.metrics.named import check_names, headline_for
from workbench.metrics.personal import story_named_in, story_title
from workbench.progress import OutOfTime, deadline, progress
from workbench.validation import audition
from workbench.validation.case import Case
from workbench.validation.checks import CHECKS
from workbench.validation.finding import CANNOT, in_lines, tally
from workbench.worlds.base import described

BUDGETS = {"quick": 40.0, "thorough": 480.0}
IN_THE_CONTROL = "in the control, "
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
class Audit:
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
    subject: Mapping[str, Any] | None = None
    """The arguments of `wb.audit` that say what was checked. A file does not hold them."""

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

    def _repr_html_(self) -> str:
        checks, notes = self.table.set_index("check"), [self.standing, *self.cautions, self.spending]
        is_checked = checks["verdict"] != CANNOT
        more = {"What was found, and the remedies": checks.loc[is_checked, ["detail", "remedy"]]}
        more["What cannot be checked here"] = checks.loc[~is_checked, ["detail"]]
        verdicts = checks.loc[is_checked, ["verdict", "question"]]
        return card(f"Audit: {tally(self.table)}", self.conclusion, verdicts, *notes, more=more)

    def __repr__(self) -> str:
        head = [f"Audit: {tally(self.table)}.", self.conclusion, self.standing, *self.cautions, self.spending]
        return "\n".join(head) + f"\n\n{in_lines(self.table)}"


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
    options: dict[str, Any] = {
        "intervention": intervention,
        "metric": metric,
        "history": history,
        "other_model": other_model,
    }
    options |= {"texts": list(texts) or None, "paraphrases": list(paraphrases) or None}
    subject = {"study": study} | {name: value for name, value in options.items() if value is not None}
    given: dict[str, Any] = unpacked(study) | ({} if history is None else {"history": history})
    own = checked(given.pop("study"))
    brought = given.pop("plan", ())
    plan = brought if intervention is None else intervention
    treated = checked(with_plan(own, plan))
    plan = treated.scenario.interventions[len(own.scenario.interventions) :]
    metric = metric or headline_for(treated, plan)[0]
    for paraphrase in paraphrases:
        checked(own.replace(paraphrase))
    if described(own).opinions and own.scenario.topic.history:
        given.setdefault("history", own.scenario.topic.survey())
    posts = [text for text in texts if isinstance(text, str) and text.strip()]
    given |= {"texts": posts, "paraphrases": paraphrases, "other_model": other_model}
    case = Case(own, metric, depth == "thorough", plan, **given)
    check_names([metric], own, case.stories)
    return replace(_audited(case, depth, budget, share), subject=subject)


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
    added, against = ([plan.as_met_in(study).in_words() for plan in arm] for arm in (case.plan, case.against))
    plans, story = (*added, *(IN_THE_CONTROL + words for words in against)), story_named_in(case.metric)
    title = story_title(story, case.stories[story], study) if story in case.stories else ""
    return Audit(study, table, conclusion, spending, digest, plans, credit, tuple(failures), title)
