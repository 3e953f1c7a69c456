"""Run the audit, read its verdicts, and download its appendix."""

import io
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import panel as pn
from markupsafe import Markup

import workbench as wb
from widgets.parts import text
from widgets.parts.form import Field, Form, Grid, choices
from widgets.parts.job import Job
from widgets.parts.source import call, script, source_of
from widgets.parts.visit import KEPT_AGENT_STEPS, MAX_SECONDS
from widgets.view import View
from workbench.errors import WorkbenchError
from workbench.experiments.comparison import Comparison
from workbench.language.sources import stored_only
from workbench.reports.appendix import appendix
from workbench.validation.audit import BUDGETS, Audit
from workbench.validation.finding import CANNOT, tally

_VISITORS_MINUTES = (MAX_SECONDS - 30) / 60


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

    def __init__(self, source: Any = "partisan-sorting") -> None:
        super().__init__()
        self._audit = source if isinstance(source, Audit) else None
        self._source = source_of(source.study if isinstance(source, Audit) else source)
        fields = {
            "depth": Field(
                "Depth", "Thorough has more replicates, ablations and paraphrases.", choices(list(BUDGETS)), "quick"
            ),
            "budget": Field(
                "Budget", "The project's minutes of computing. Blank is 40, or 480 if thorough.", float, None, True
            ),
            "share": Field("Share", "The part of that which the audit may take.", float, 0.25, bounds=(0.05, 1)),
        }
        self._form = Form(fields, lambda: None)
        self._console.starters = [self._console.button("Audit", self.start, color="primary")]
        self._findings = text.pane()
        self._appendices = [
            pn.widgets.FileDownload(
                label=label,
                filename=f"appendix{suffix}",
                callback=lambda suffix=suffix: io.BytesIO(appendix(self.wait(), suffix).encode()),
                width=190,
                align="center",
            )
            for label, suffix in (("Appendix as HTML", ".html"), ("Appendix as Markdown", ".md"))
        ]
        self._layout = self._framed(
            "Should you believe it?",
            "Each check reruns the study or questions its model. What does not fit in the time is not checked.",
            Grid([] if self._console.visit else self._form.boxes(list(fields))),
            pn.Row(*self._console.starters, self._console.stop_button, *self._appendices, self._console.bar),
            self._console.status,
            self._findings,
        )
        self._console.do(self._draw)

    @property
    def audit(self) -> Audit | None:
        """The latest audit, or None before there is one."""
        return self._audit

    @property
    def code(self) -> str:
        arm = ".control" if isinstance(self._source.value, Comparison) else ""
        audit = call("wb.audit", f"source{arm}", **self._form.changes)
        return script(self._source.defining("source"), f"audit = {audit}", "print(audit)")

    def start(self) -> None:
        """Press Audit."""
        given, options = self._source.value, dict(self._form.values)
        source = given.control if isinstance(given, Comparison) else given
        if self._console.visit:
            self._console.visit.check(self._source.recipe.study(), 5, KEPT_AGENT_STEPS)
            options = {"budget": _VISITORS_MINUTES, "share": 1}

        def work(job: Job) -> Audit:
            # A visitor gets the answers that the host has stored, and cannot have models downloaded.
            with stored_only() if self._console.visit else nullcontext():
                return wb.audit(source, **options)

        self._console.start(work, self._finished)

    def wait(self) -> Audit:
        """The finished audit. If there is none and none was started, this presses Audit first."""
        if self._console.job is None and self._audit is None:
            self.start()
        self._console.wait()
        if self._audit is None:
            raise WorkbenchError("The audit was stopped. Press Audit again.")
        return self._audit

    def _finished(self, job: Job) -> None:
        self._console.say("" if job.result else "Stopped. The model's answers so far are kept, so Audit carries on.")
        self._audit = job.result or self._audit
        self._draw()

    def _draw(self) -> None:
        for download in self._appendices:
            download.visible = self._audit is not None
        if (audit := self._audit) is None:
            return
        shown = (
            text.tag("h3", f"{tally(audit.table)}.") + text.tag("p", audit.conclusion) + text.tag("p", audit.standing)
        )
        rows = Markup("")
        for family, checks in audit.table.groupby("family", sort=False):
            rows += text.tag("tr", text.tag("td", text.tag("h3", family)))
            rows += Markup("").join(self._row(row) for row in checks.to_dict("records"))
        self._findings.object = str(
            shown + text.cautions(audit.cautions) + text.quiet(audit.spending) + text.tag("table", rows)
        )

    def _row(self, row: dict[Any, Any]) -> Markup:
        detail = self._console.visit.without_paths(row["detail"]) if self._console.visit else row["detail"]
        remedy = text.tag("p", f"Remedy: {row['remedy']}") if row["remedy"] and row["verdict"] != CANNOT else ""
        return text.tag(
            "tr",
            text.tag("td", row["check"], "short")
            + text.tag("td", text.tag("span", row["verdict"], f"verdict {row['verdict']}"), "short")
            + text.tag("td", f"{row['figure']:z.2f}".replace("nan", ""), "short")
            + text.tag("td", text.tag("div", row["question"]) + text.quiet(detail) + remedy),
        )

    def _address(self) -> dict[str, str]:
        return {}

    def _go_to(self, address: Mapping[str, str]) -> None:
        """An audit has nothing to put in a link."""
