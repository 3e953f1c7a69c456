"""What a reader of a result should know, and whom to credit."""

from typing import Any

from workbench.api.storage import runs_in
from workbench.calibration.fit import Fit
from workbench.calibration.fitted_effect import FittedEffect
from workbench.engine.run import study_of
from workbench.files.histories import bundled_history


def caveats(result: Any) -> list[str]:
    if isinstance(result, Fit):
        notes = ["A good forecast of one history does not show that the mechanism is right.", *result.warnings]
        return notes + [text for name in ("credit", "cautions") if (text := result.history.attrs.get(name))]
    runs = list(runs_in(result).values())
    study, notes = study_of(runs[0]), ["These are simulated agents. What they do is not evidence about people."]
    if isinstance(result, FittedEffect):
        verdict = result.summary(["group_gap"]).get("verdict", ["not compared with the prior"])
        notes.append(
            f"The parameters come from a fit to survey history. The effect on the gap is {next(iter(verdict))}."
        )
    else:
        notes.append(
            "Its settings are taken as given, so intervals cover luck alone, and not doubt about the settings."
        )
    if runs[0].sizes["replicate"] == 1:
        notes.append("This is one replicate. With other luck it would differ; run several to see by how much.")
    if caveat := runs[0].attrs.get("caveat"):
        notes.append(caveat)
    if history := study.scenario.topic.history:
        notes.append(f"Bundled opinions on this topic: {bundled_history(history).attrs['credit']}")
    return notes
