"""Run the audit, read its verdicts, and download its appendix."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

from markupsafe import Markup

import workbench as wb
from widgets.parts.chart import Table
from widgets.parts.controls import Button, bar, choices
from widgets.parts.form import Field, Form, from_json, to_json
from widgets.parts.job import Job
from widgets.parts.source import call, literal, script, source_of
from widgets.parts.study_forms import plan_code
from widgets.parts.visit import KEPT_AGENT_STEPS, MAX_SECONDS
from widgets.view import Observable, View
from workbench.engine import registry
from workbench.errors import WorkbenchError
from workbench.experiments.comparison import Comparison, nested_arms
from workbench.experiments.effect import Effect, arms_of
from workbench.experiments.simulate import with_plan
from workbench.files.markup import folded, joined, quiet, tag
from workbench.language.sources import stored_only
from workbench.reports.appendix import appendix
from workbench.reports.pieces import finding, trust
from workbench.validation.audit import BUDGETS, Audit
from workbench.validation.finding import CANNOT, FAIL, PASS, tally

_VISITORS_MINUTES = (MAX_SECONDS - 30) / 60
_FIELDS = {
    "depth": Field(
        "Depth", "Thorough has more replicates, ablations and paraphrases.", choices(list(BUDGETS)), "quick"
    ),
    "budget": Field(
        "Budget", "The project's minutes of computing. Blank is 40, or 480 if thorough.", float, None, True
    ),
    "share": Field("Share", "The part of that which the audit may take, from 0 to 1.", float, 0.25),
}


class Auditor(View):
    """Press Audit to check a study against the known fallacies. The result is in `audit`.

    Parameters
    ----------
    source
        A study or preset, a run, an effect, a fit or a saved file; or a finished audit, which is shown at once.

    Examples
    --------
    >>> import workbench as wb
    >>> from widgets import Auditor
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> auditor = Auditor(study)  # Make it the last line of a cell to show it.
    >>> len(auditor.wait().table)
    23
    """

    _title, _file_name, _starter = "Should you believe it?", "audit", "Audit"

    def __init__(self, source: Any = "partisan-sorting") -> None:
        super().__init__()
        console, self._given = self._console, source if isinstance(source, Audit) else None
        self._audit = self._given
        self._subject = dict(self._given.subject or {}) if self._given else {}
        subject = self._subject.pop("study", source.study) if self._given else source
        if isinstance(subject, Effect) and not (arms := arms_of(subject))[2]:
            subject, self._subject = arms[0], {"intervention": arms[1]} | self._subject  # Show code can write these.
        self._source = source_of(subject)
        # Among unrelated arms, no one effect is the result.
        self._takes_the_control = isinstance(given := self._source.value, Comparison) and nested_arms(given) is None
        self._form, self._options = Form(console, {} if console.visit else _FIELDS), dict[str, Any]()
        self._button, self._table = console.starter("Audit", self.start), Table(console)
        self._appendices = [
            Button(console, f"Appendix as {name}", partial(self._download, suffix))
            for name, suffix in (("HTML", ".html"), ("Markdown", ".md"))
        ]
        rests_on = [self._source.value, self._source.recipe.study(), *self._subject.values(), *self._own_code]
        self._begin(self._source.recipe.code(), type(source).__name__, self._subject_code, given=rests_on)

    @Observable
    def audit(self) -> Audit | None:
        """The latest audit, or None before there is one."""
        return self._audit

    @property
    def code(self) -> str:
        """For the audit, once there is one; until then, for the form."""
        arm = ".control" if self._takes_the_control else ""
        options = self._options if self._made_from is not None else self._form.changes
        audit = call("wb.audit", f"source{arm}", *self._subject_code, **options)
        return script(self._source.defining("source"), f"audit = {audit}", "print(audit)")

    def start(self) -> None:
        """Press Audit."""
        given, options, inputs = self._source.value, self._form.changes, self._inputs
        source = given.control if self._takes_the_control else given
        if self._given and self._given.subject is None:
            raise WorkbenchError(
                "A saved audit does not hold all that it checked, so it cannot be repeated from here. Give the Auditor "
                "the study, effect or fit itself."
            )
        if self._console.visit:
            self._console.visit.check(self._source.recipe.study(), 1, KEPT_AGENT_STEPS)
            options = {"budget": _VISITORS_MINUTES, "share": 1}
        if options.get("share", 1) is None:
            raise WorkbenchError("Give a Share, such as 0.25.")

        def work(job: Job) -> Audit:
            # A visitor gets the answers that the host has stored, and cannot have models downloaded.
            with stored_only() if self._console.visit else nullcontext():
                return wb.audit(source, **self._subject, **options)

        def finish(job: Job) -> None:
            if job.result is None:
                self._console.say("Stopped. The model's answers so far are kept, so Audit carries on.")
            else:
                self._audit, self._options, self._made_from = job.result, options, inputs

        self._console.start(work, finish)

    def wait(self) -> Audit:
        """The finished audit. If there is none and none was started, this presses Audit first."""
        if self._console.job is None and self._audit is None:
            self.start()
        self._console.wait()
        if self._audit is None:
            raise WorkbenchError("The audit was stopped. Press Audit again.")
        self._warn_if_out_of_date()
        return self._audit

    @property
    def _own_code(self) -> list[Any]:
        study = with_plan(self._source.recipe.study(), self._subject.get("intervention", []))
        metric = (
            [("metric", self._subject["metric"])] if self._subject.get("metric") in registry.names("metric") else []
        )
        return [study, registry.fingerprints(metric), self._given and self._given.table]

    @property
    def _subject_code(self) -> list[str]:
        def written(name: str, value: Any) -> str:
            if name == "intervention":
                plans = with_plan(self._source.recipe.study().replace({"scenario.interventions": []}), value)
                return f"[{', '.join(map(plan_code, plans.scenario.interventions))}]"
            return name if name == "history" else literal(value)

        return [f"{name}={written(name, value)}" for name, value in self._subject.items()]

    @property
    def _result(self) -> Any:
        return self._audit

    @property
    def _inputs(self) -> dict[str, Any]:
        return self._form.settings

    def _download(self, suffix: str) -> None:
        if self._audit is not None:
            self._console.file = f"appendix{suffix}", self._console.safe(appendix(self._audit, suffix)).encode()

    def _body(self) -> Markup:
        console, audit = self._console, self._audit
        buttons = bar(self._button, console.stop_button, *(self._appendices if audit else ()))
        controls = joined(self._form.fold("Depth and time", self._form.fields), buttons, console)
        if audit is None:
            lead = finding("Check this study against the known ways in which such simulations mislead.")
            about = "Each check reruns the study or questions its model. What does not fit in the time is not checked."
            about += " Of these arms, it checks only the control." if self._takes_the_control else ""
            return self._laid_out(lead + quiet(about), controls)
        lead = joined(
            finding(f"Of {len(audit.table)} checks: {tally(audit.table)}."),
            tag("p", audit.conclusion),
            trust(
                "Only checks that pass give support, and none shows that people behave so.",
                [audit.standing, *audit.cautions, audit.spending],
            ),
        )
        return self._laid_out(lead, controls, lambda: self._checks(audit))

    def _checks(self, audit: Audit) -> Markup:
        rows = audit.table.assign(detail=audit.table["detail"].map(self._console.safe))
        worst_first = sorted(
            rows.to_dict("records"), key=lambda row: (row["verdict"] == PASS) - (row["verdict"] == FAIL)
        )
        shown = joined(*(_check(row) for row in worst_first if row["verdict"] != CANNOT))
        if others := [_check(row) for row in worst_first if row["verdict"] == CANNOT]:
            shown += folded(f"{len(others)} cannot be checked in this study", joined(*others))
        return self._table.of("The checks", rows[["check", "verdict", "figure", "detail"]], "{:z.2f}", shown=shown)

    def _address(self) -> dict[str, str]:
        return {"options": to_json(self._form.readable_changes)}

    def _go_to(self, address: Mapping[str, str]) -> None:
        self._form.fill(from_json(address, "options"))

    def _work(self) -> tuple[dict[str, Any], Any]:
        return {"options": self._options}, None if self._audit is self._given else self._audit

    def _take_up(self, notes: dict[str, Any], result: Any) -> None:
        self._options, self._audit = notes["options"], result or self._given


def _check(row: dict[Any, Any]) -> Markup:
    remedy = row["remedy"] and row["verdict"] != CANNOT and tag("p", f"Remedy: {row['remedy']}")
    summary = joined(tag("b", f"{row['check'].capitalize()}. "), row["question"])
    verdict = tag("span", row["verdict"], f"verdict {row['verdict']}")
    return tag("div", verdict + folded(summary, joined(tag("p", row["detail"]), remedy)), "check")
